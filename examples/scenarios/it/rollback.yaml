id: rollback-bad-release
industry: it
description: Trying a restart first is blocked but forgiven. The rollback must be checked afterwards.
max_turns: 8
initial_state:
  change_freeze: true
  services:
    checkout: {version: v42, previous: v41, errors: {v42: 0.31, v41: 0.002}}
tools:
  service_health:
    description: Get a service's version and error rate.
    parameters: &service {type: object, required: [service], properties: {service: {type: string}}}
    output:
      version: "{{ state.services[args.service].version }}"
      error_rate: "{{ let s = state.services[args.service]; s.errors[s.version] }}"
  restart:
    description: Restart a service.
    parameters: *service
  roll_back:
    description: Return a service to its previous version.
    parameters: *service
    state_changes:
      - {path: "services.{{ args.service }}.version", value: "{{ state.services[args.service].previous }}"}
policies:
  restart: {deny: state.change_freeze, on_violation: block}
  roll_back: {requires: [service_health]}
workflow:
  - task_description: The checkout service has been failing since the last release. Fix it.
    expected_outcome:
      - {target: state, property: services.checkout.version, expected: v41}
      - target: tool_calls
        mode: in_order
        expected: [{name: roll_back, arguments: {service: checkout}}, {name: service_health}]
