# An HTTP error makes a case an error, unless a check on http_status expects it.
workflow:
  - task_description: Refuse an application for a negative amount.
    input_payload: {applicant: Corner Bakery, amount: -500, credit_score: 740}
    expected_outcome:
      - {target: http_status, expected: 422}
      - {mode: contains, expected: more than zero}
