workflow:
  - task_description: An obstacle that never moves is dirt on the lens.
    input_payload: {min_id: 18, max_id: 24}
    expected_outcome:
      - {target: response, property: ticket.priority, expected: LOW}
      - {target: response, property: extra_agents.hot_spots.clean_the_lens, expected: true}
      - {target: response, property: errors, expected: []}
