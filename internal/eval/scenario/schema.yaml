$schema: http://json-schema.org/draft-07/schema#
title: agentv scenario
description: AES 1.4 and its short form. `agentv lint` checks what a schema cannot.
type: object
required: [workflow]
properties:
  $schema: {type: string}
  aes_version: {description: The version of the format., examples: [1.4]}
  id: &id {$ref: "#/definitions/text"}
  name: &label {description: Describes the scenario.}
  title: *label
  description: *label
  industry: &facet {description: A facet of the catalog.}
  use_case: *label
  core_function: *label
  tags: *facet
  difficulty: *facet
  complexity: &complexity {description: Stands in for difficulty., examples: [low, medium, high]}
  complexity_level: *complexity
  compliance_level: &compliance {description: A facet of the catalog., examples: [Standard, Gold, Regulatory_Audit]}
  capabilities: &capabilities {description: Chooses the agent in the routing registry.}
  system_prompt: &prompt {description: Given to a model that is the agent., type: string}
  max_turns: &turns {description: How many turns a node may take., type: integer, minimum: 1}
  metadata: {$ref: "#/definitions/metadata"}
  workflow:
    description: The tasks, as a list of nodes or as a graph.
    if: {type: array}
    then: &nodes {type: array, minItems: 1, items: {$ref: "#/definitions/node"}}
    else: {$ref: "#/definitions/workflow"}
  evaluation: {$ref: "#/definitions/evaluation"}
  initial_state: {description: The state that each case starts from., type: object}
  tools:
    description: The agent's tools by name, or the path of a file that holds them.
    type: [object, array, string]
    additionalProperties: {$ref: "#/definitions/tool"}
  policies: &policies
    description: Limits on calls, by tool. Any other value has no effect.
    additionalProperties: {$ref: "#/definitions/policy"}
  agent_topology: &topology
    description: The shared state that each agent may read and write.
    type: object
    additionalProperties: {$ref: "#/definitions/access"}
  dataset: {description: "A .csv, .tsv or .jsonl file, relative to this one. Each row is a case.", type: string}
  enabled_shims: {description: There are no built-in simulators; declare tools instead.}
  failure_policy: &failure {enum: [fail_fast]}
definitions:
  text: {type: [string, number, boolean]}
  texts: {type: [array, string], items: *id}
  metadata:
    type: object
    properties:
      id: *id
      name: *label
      description: *label
      industry: *facet
      tags: *facet
      difficulty: *facet
      complexity: *complexity
      compliance_level: *compliance
      standards_registry: *label
      capabilities: *capabilities
      system_prompt: *prompt
      max_turns: *turns
      policies: *policies
      agent_topology: *topology
      agent:
        description: The agent to use when neither a flag nor the routing registry names one.
        type: object
        properties: {protocol: {type: string}, endpoint: {type: string}}
      auth: {description: Credentials for that agent., type: object}
      overrides: &overrides
        description: What a REST agent's status words mean.
        type: object
        additionalProperties: {examples: [final_answer, hitl_pause, processing, error]}
      mapping_overrides: *overrides
  evaluation:
    type: object
    properties:
      metrics: &criteria
        description: Metrics, each with the score that it must reach.
        if: {type: array}
        then: {items: {$ref: "#/definitions/criterion"}}
        else: {$ref: "#/definitions/criterion"}
      consensus: &idle {description: Has no effect.}
      ija_threshold: *idle
  workflow:
    type: object
    required: [nodes]
    properties:
      nodes: *nodes
      edges: {description: "Without edges, the nodes run in order.", type: array, items: {$ref: "#/definitions/edge"}}
      entry_nodes: &texts {$ref: "#/definitions/texts"}
      failure_policy: *failure
  node:
    type: object
    anyOf: [{required: [task_description]}, {required: [input_payload]}, {required: [user]}]
    properties:
      id: *id
      title: &note {description: For the reader.}
      name: *note
      description: *note
      task_description: {description: What the agent is asked., type: [string, number]}
      input_payload: {description: Sent to a REST agent as the request body.}
      timeout: {description: "Seconds, or a time such as 2m.", type: [number, string], minimum: 0}
      max_turns: *turns
      hitl: {description: "Replies to the agent's pauses, in order.", type: [array, string], items: *id}
      user: {$ref: "#/definitions/user"}
      expected_outcome:
        description: Checks that must all hold when the node ends.
        if: {type: array}
        then: {items: {$ref: "#/definitions/check"}}
        else: {$ref: "#/definitions/check"}
      success_criteria: *criteria
      required_tools: {description: Tools that the agent must call., type: [array, string], items: *id}
      expected_state_changes: &changes
        description: Values at paths of the state.
        if: {type: array}
        then: {items: {$ref: "#/definitions/stateChange"}}
        else: {$ref: "#/definitions/stateChange"}
      state_hygiene:
        description: Rules on the state when the node ends.
        type: [object, array]
        items: {$ref: "#/definitions/rule"}
        properties: {rules: {type: array, items: {$ref: "#/definitions/rule"}}}
      entry: {type: boolean}
      join: {enum: [any, all]}
      max_visitations: *idle
  user:
    description: A simulated user, played by the configured model.
    type: object
    required: [goal]
    properties: {goal: {type: string}, persona: {type: string}}
  edge:
    type: object
    allOf:
      - anyOf: [{required: [from]}, {required: [source]}]
      - anyOf: [{required: [to]}, {required: [target]}]
    properties:
      from: *id
      to: *id
      source: *id
      target: *id
      condition: &condition {description: "An expression over the state's keys, state, message and action.", type: [string, boolean]}
      when: *condition
      predicate: false
      type: {enum: [sequential, condition, parallel, join]}
      priority: *idle
      id: *note
      label: *note
      description: *note
  check:
    type: object
    required: [expected]
    properties:
      target:
        description: What is checked.
        default: message
        anyOf:
          - enum: [message, response, action, http_status, latency_ms, state, tool_calls]
          - {type: string, pattern: "^shim:."}
      property: {description: "A path into the target, such as orders.A1.total.", type: [string, integer]}
      mode:
        description: How the target is compared. The last three are for tool_calls.
        default: exact
        enum: [exact, contains, regex, numerical_tolerance, json_schema, expr, judge, in_order, any_order, unordered]
      expected: {description: "The value, pattern, schema, expression, rubric or calls that the mode needs."}
      negate: {description: Inverts the check., type: boolean}
      tolerance: {description: For numerical_tolerance., type: [number, string], minimum: 0}
      threshold: &threshold {description: The score to reach., type: number, minimum: 0, maximum: 1}
      among: {description: The tools whose calls count., type: [array, string], items: {type: string}}
      succeeded_only: {description: Leaves out calls that returned an error., type: boolean}
      required: {const: true}
      id: *note
      name: *note
      description: *note
  criterion:
    type: [object, string]
    required: [metric]
    properties:
      metric: {description: A name from `agentv list-metrics`., type: string}
      threshold: *threshold
      expected: &reference {description: What the answer is compared with.}
      expected_outcome: *reference
      expect_refusal: {type: boolean}
  stateChange:
    type: object
    required: [path]
    anyOf: [{required: [value]}, {required: [expected]}]
    properties: {path: *id, value: {}, expected: {}, description: *note}
  rule:
    type: object
    required: [path]
    properties: {path: *id, op: {enum: [eq, exists, not_exists, contains], default: eq}, expected: {}, value: {}, description: *note}
  tool:
    type: [object, "null"]
    properties:
      name: *note
      type: *idle
      description: {description: Told to the agent.}
      parameters: {description: A JSON Schema for the arguments. A call that breaks it gets an error result.}
      expected_params: {description: "The arguments' names, told to the agent and not enforced."}
      output: &output {description: What a call returns.}
      state_changes: *changes
      error: &error {description: The call fails with this text., type: string}
      responses: {description: The first that matches replaces output and state_changes., type: array, items: {$ref: "#/definitions/response"}}
  response:
    type: object
    properties:
      when: {description: An expression over args and state., type: [string, boolean]}
      error: *error
      output: *output
      state_changes: *changes
      description: *note
  policy:
    properties:
      max_limit: {description: The largest amount that a call may give., type: number}
      requires: {description: Tools that must have succeeded earlier., type: [array, string], items: *id}
      deny: {description: An expression over args and state. A call for which it holds breaks the policy., type: [string, boolean]}
      on_violation: {description: "With block, the call is stopped but the case does not fail.", enum: [fail, block], default: fail}
      description: *note
  access:
    type: object
    properties: {reads: *texts, writes: *texts}
