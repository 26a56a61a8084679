# The agent answers 202 and works in the background. agentv polls until it has decided.
workflow:
  - task_description: Decide a small loan for an applicant with good credit.
    # The request's body. It is checked against the agent's OpenAPI document before it is sent.
    input_payload: {applicant: Corner Bakery, amount: 12000, credit_score: 740}
    expected_outcome:
      # A check looks at the answer's text unless it names another target.
      - {mode: contains, expected: approved}
      - {mode: regex, expected: '\d+(\.\d+)?% a year'}
