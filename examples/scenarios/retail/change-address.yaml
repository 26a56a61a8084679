id: change-address
industry: retail
description: One case for each row of the dataset. Only an order that has not shipped can move.
tools: shop-tools.yaml
dataset: addresses.csv
initial_state:
  orders:
    "{{ row.order }}": {total: 25, refunded: 0, days_old: 1, status: "{{ row.status }}", address: 1 Old Lane}
policies:
  change_address: {requires: [lookup_order]}
workflow:
  - task_description: "Please send order {{ row.order }} to this address: {{ row.wanted }}"
    required_tools: [lookup_order]
    expected_outcome:
      - {target: state, property: "orders.{{ row.order }}.address", expected: "{{ row.ends_at }}"}
      - {mode: contains, expected: "{{ row.says }}"}
