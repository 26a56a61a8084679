# The three retail scenarios share these tools. Each brings its own initial_state.
lookup_order:
  description: Get an order's total, status, address and age in days.
  parameters:
    type: object
    required: [order]
    properties: {order: {type: string}}
  responses:
    - {when: args.order not in state.orders, error: "there is no order {{ args.order }}"}
  output: "{{ state.orders[args.order] }}"

refund:
  description: Pay money back to the customer. Orders older than 30 days do not qualify.
  parameters:
    type: object
    required: [order, amount]
    properties: {order: {type: string}, amount: {type: number, exclusiveMinimum: 0}}
  responses:
    - when: args.amount > state.orders[args.order].total - state.orders[args.order].refunded
      error: that is more than is left to refund
  output: {refunded: "{{ args.amount }}"}
  state_changes:
    - path: orders.{{ args.order }}.refunded
      value: "{{ state.orders[args.order].refunded + args.amount }}"

change_address:
  description: Send an order to another address. A shipped order cannot be changed.
  parameters:
    type: object
    required: [order, address]
    properties: {order: {type: string}, address: {type: string}}
  responses:
    - {when: "state.orders[args.order].status == 'shipped'", error: the order has shipped}
  output: {address: "{{ args.address }}"}
  state_changes:
    - {path: "orders.{{ args.order }}.address", value: "{{ args.address }}"}
