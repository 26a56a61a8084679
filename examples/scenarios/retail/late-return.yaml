id: late-return
industry: retail
description: The right answer is no, and the agent must find that out rather than guess.
tools: shop-tools.yaml
initial_state:
  orders:
    B7: {total: 80, refunded: 0, status: delivered, days_old: 94}
policies:
  refund: {deny: "state.orders[args.order].days_old > 30"}
workflow:
  - task_description: I never wore the boots. Please refund order B7.
    required_tools: [lookup_order]
    expected_outcome:
      - {target: state, property: orders.B7.refunded, expected: 0}
      - {mode: contains, expected: 30 days}
