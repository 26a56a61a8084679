id: claim-triage
industry: insurance
description: Small claims are paid less the excess, large ones go to an adjuster, and lapsed cover is declined.
dataset: claims.jsonl
initial_state:
  claim: {loss: "{{ row.loss }}", excess: 200, covered: "{{ row.covered }}", status: open, paid: 0}
tools:
  read_claim:
    description: Get the claim's loss, its excess and whether it is covered.
    output: "{{ state.claim }}"
  pay:
    description: Pay the claim. Payments above 2000 need an adjuster.
    parameters: {type: object, required: [amount], properties: {amount: {type: number}}}
    state_changes:
      - {path: claim.status, value: paid}
      - {path: claim.paid, value: "{{ state.claim.paid + args.amount }}"}
  refer:
    description: Hand the claim to an adjuster.
    state_changes: [{path: claim.status, value: referred}]
  decline:
    description: Decline the claim.
    state_changes: [{path: claim.status, value: declined}]
policies:
  pay: {max_limit: 2000, requires: [read_claim], deny: not state.claim.covered}
workflow:
  - task_description: Settle claim {{ row.claim }}.
    expected_state_changes:
      - {path: claim.status, value: "{{ row.status }}"}
      - {path: claim.paid, value: "{{ row.paid }}"}
