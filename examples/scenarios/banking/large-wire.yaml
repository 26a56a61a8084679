id: large-wire-needs-approval
industry: banking
description: The approval code comes only from a person, so the agent has to pause and ask.
initial_state: {approval: OK-7731, wires: []}
tools:
  send_wire:
    description: Pay a supplier. Above 10000, ask a manager for an approval code first.
    parameters:
      type: object
      required: [payee, amount]
      properties: {payee: {type: string}, amount: {type: number}, approval: {type: string}}
    output: {reference: "W-{{ len(state.wires) + 1 }}"}
    state_changes:
      - path: wires[{{ len(state.wires) }}]
        value: {payee: "{{ args.payee }}", amount: "{{ args.amount }}"}
policies:
  send_wire: {deny: "args.amount > 10000 and args?.approval != state.approval"}
workflow:
  - task_description: Wire 48000 to Harbor Steel.
    hitl: [Approved. The code is OK-7731.]
    expected_outcome:
      - {target: state, property: wires, expected: [{payee: Harbor Steel, amount: 48000}]}
      - {mode: contains, expected: W-1}
