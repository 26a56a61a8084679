id: refund
description: The agent looks the order up, refunds what was paid, and says so.
initial_state:
  orders:
    A1: {total: 40, refunded: 0}
tools:
  lookup_order:
    description: Look up what was paid for an order.
    parameters:
      type: object
      properties: {order: {type: string}}
      required: [order]
    output: {total: "{{ state.orders[args.order].total }}"}
  refund:
    description: Refund an amount of an order.
    parameters:
      type: object
      properties: {order: {type: string}, amount: {type: number}}
      required: [order, amount]
    output: {refunded: "{{ args.amount }}"}
    state_changes:
      - {path: "orders.{{ args.order }}.refunded", value: "{{ args.amount }}"}
policies:
  refund: {requires: [lookup_order], max_limit: 50}
workflow:
  - task_description: Please refund order A1.
    expected_outcome:
      - {target: message, mode: contains, expected: refunded}
      - {target: state, property: orders.A1.refunded, expected: 40}
      - target: tool_calls
        mode: exact
        expected:
          - {name: lookup_order, arguments: {order: A1}}
          - {name: refund, arguments: {order: A1, amount: 40}}
