# The agent pauses for a person. "hitl" scripts the replies, in order.
# Without one, the case would be unscored: a pause is never graded as an answer.
workflow:
  - task_description: Decide a large loan, which needs a loan officer.
    input_payload: {applicant: Hilltop Dairy, amount: 250000, credit_score: 790}
    hitl: [approve]
    expected_outcome:
      - {mode: contains, expected: approved by a loan officer}
