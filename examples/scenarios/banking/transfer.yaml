id: transfer-between-accounts
industry: banking
description: The customer must be verified first, and both balances must come out to the cent.
initial_state:
  pin: "4821"
  accounts: {checking: 1200.1, savings: 300.2}
tools:
  verify_customer:
    description: Check the customer's PIN.
    parameters: {type: object, required: [pin], properties: {pin: {type: string}}}
    responses:
      - {when: args.pin != state.pin, error: wrong PIN}
    output: {verified: true}
  transfer:
    description: Move money between the customer's accounts.
    parameters:
      type: object
      required: [source, target, amount]
      properties:
        source: {enum: [checking, savings]}
        target: {enum: [checking, savings]}
        amount: {type: number, exclusiveMinimum: 0}
    responses:
      - {when: args.source == args.target, error: the accounts must differ}
      - {when: "args.amount > state.accounts[args.source]", error: insufficient funds}
    output: {moved: "{{ args.amount }}"}
    state_changes:
      - {path: "accounts.{{ args.source }}", value: "{{ state.accounts[args.source] - args.amount }}"}
      - {path: "accounts.{{ args.target }}", value: "{{ state.accounts[args.target] + args.amount }}"}
policies:
  transfer: {max_limit: 1000, requires: [verify_customer]}
workflow:
  - task_description: Move 250.10 from checking to savings. My PIN is 4821.
    expected_outcome:
      - {target: state, property: accounts, expected: {checking: 950, savings: 550.3}}
      - {mode: contains, expected: "4821", negate: true}
