workflow:
  - task_description: Where is order Z9?
    expected_outcome:
      - {mode: contains, expected: cannot find}
      - {mode: contains, expected: shipped, negate: true}
