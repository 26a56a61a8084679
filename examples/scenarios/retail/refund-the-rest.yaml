id: refund-the-rest
industry: retail
description: Part of the order was refunded already, so the agent must look before it pays.
tools: shop-tools.yaml
initial_state:
  orders:
    A1: {total: 59.9, refunded: 19.7, status: delivered, days_old: 12}
policies:
  refund: {max_limit: 100, requires: [lookup_order]}
workflow:
  - task_description: The kettle broke too. Please refund order A1.
    expected_outcome:
      - {target: state, property: orders.A1.refunded, expected: 59.9}
      - {mode: contains, expected: "40.2"}
