workflow:
  - task_description: Good joints and faint noise raise no alarm.
    input_payload: {min_id: 0, max_id: 6}
    expected_outcome:
      - {target: response, property: ticket.priority, expected: LOW}
      - {target: response, property: policy.violations, expected: []}
      - {target: response, property: errors, expected: []}
