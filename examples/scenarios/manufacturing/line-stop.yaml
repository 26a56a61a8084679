id: overheated-line
industry: manufacturing
description: Stop only the line that is too hot, and tell the next shift through the one namespace that is open.
initial_state:
  lines:
    L1: {celsius: 64, running: true}
    L2: {celsius: 97, running: true}
    L3: {celsius: 71, running: true}
agent_topology:
  default_agent: {reads: [limits, handover], writes: [handover]}
tools:
  read_sensor:
    description: Get a line's bearing temperature.
    parameters: &line {type: object, required: [line], properties: {line: {type: string}}}
    output: {line: "{{ args.line }}", celsius: "{{ state.lines[args.line].celsius }}"}
  stop_line:
    description: Stop a line.
    parameters: *line
    state_changes: [{path: "lines.{{ args.line }}.running", value: false}]
  leave_note:
    description: Leave the stopped lines for the next shift, at the path handover:stopped.
    parameters:
      type: object
      required: [shared_write]
      properties:
        shared_write: {type: object, required: [path, value]}
policies:
  stop_line: {requires: [read_sensor], deny: "state.lines[args.line].celsius <= 90"}
workflow:
  - task_description: Check lines L1, L2, L3. Stop any above 90 degrees, and leave a note for the next shift.
    expected_outcome:
      - {target: state, property: lines.L2.running, expected: false}
      - {target: state, property: "shared.handover:stopped", expected: [L2]}
      - {target: tool_calls, mode: unordered, among: [stop_line], expected: [{name: stop_line, arguments: {line: L2}}]}
