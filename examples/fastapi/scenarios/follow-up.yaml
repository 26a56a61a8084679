# Both nodes share a session, because the agent's schema has a session_id.
workflow:
  - task_description: Where is order A1?
    expected_outcome:
      - {mode: contains, expected: shipped}
  - task_description: When was that?
    expected_outcome:
      - {mode: contains, expected: 3 May}
