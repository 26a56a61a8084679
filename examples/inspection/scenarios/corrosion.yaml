workflow:
  - task_description: Steady corrosion is scheduled, and halts nothing.
    input_payload: {min_id: 12, max_id: 18}
    expected_outcome:
      - {target: response, property: ticket.priority, expected: HIGH}
      - {target: response, property: ticket.recommended_action, expected: SCHEDULE_MAINTENANCE}
      - {target: response, property: errors, expected: []}
