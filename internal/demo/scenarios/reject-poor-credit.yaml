# A rejection is an answer, not a failure: the checks say whether it was the right one.
workflow:
  - task_description: Decide a loan for an applicant with poor credit.
    input_payload: {applicant: Harbour Cafe, amount: 8000, credit_score: 510}
    expected_outcome:
      # "response" is the agent's last reply, whole.
      - {target: response, property: status, expected: rejected}
      - {mode: contains, expected: credit score}
      - {mode: contains, expected: approved, negate: true}
