# Each case has a session of its own, so the agent must not recall another's order.
workflow:
  - task_description: Where is my parcel?
    expected_outcome:
      - {mode: contains, expected: which order}
