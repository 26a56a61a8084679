workflow:
  - task_description: One clear rupture among faint ones halts the line.
    input_payload: {min_id: 6, max_id: 12}
    expected_outcome:
      - {target: response, property: ticket.priority, expected: HIGH}
      - {target: response, property: ticket.recommended_action, expected: HALT_PIPELINE}
      - {target: response, property: errors, expected: []}
