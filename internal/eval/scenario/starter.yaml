# A scenario: what to ask an agent, and what must then hold.
#   agentv lint                                  finds mistakes in it
#   agentv run --path FILE --agent URL           plays it (openapi://URL for a REST agent)
#
# Its id is the file's name, unless you give one:
# id: opening-hours
description: The agent tells a customer when the shop opens.
tags: [starter]

# The nodes run in order, as one conversation.
workflow:
  - task_description: The shop is open from 9 to 17 on weekdays. When does it open on Monday?
    # Every check must hold. A check reads the agent's answer unless it names another target.
    expected_outcome:
      - {mode: regex, expected: '\b(0?9|nine)'}
      - {mode: contains, expected: closed on Monday, negate: true}
      # With JUDGE_PROVIDER and JUDGE_MODEL set, a model can judge what no pattern can:
      # - {mode: judge, expected: Gives the opening time and invents no other facts.}

  # To judge what the agent does, uncomment this node and the tools below.
  # - task_description: Please book me in for Monday at 10.
  #   hitl: ["Yes, go ahead."]          # the reply, should the agent pause to ask
  #   expected_outcome:
  #     - {target: state, property: booked, expected: 10}
  #     - {target: tool_calls, mode: exact, expected: [{name: book, arguments: {hour: 10}}]}

# initial_state: {booked: null}
# tools:
#   book:
#     description: Book a visit on Monday.
#     parameters: {type: object, required: [hour], properties: {hour: {type: integer}}}
#     output: {booked: "{{ args.hour }}"}
#     state_changes: [{path: booked, value: "{{ args.hour }}"}]
# policies:
#   book: {deny: args.hour < 9 || args.hour >= 17}

# To play the scenario once for each row of a table, name the table and write {{ row.COLUMN }} in tasks and checks:
# dataset: questions.csv
