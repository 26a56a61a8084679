description: The agent books a table, and tells the guest the booking's real code in a few words.
tools:
  book_table:
    description: Book a table for tonight.
    parameters: {type: object, required: [guests], properties: {guests: {type: integer}}}
    output: {code: TB-4417}
workflow:
  - task_description: Book a table for four tonight.
    required_tools: [book_table]
    success_criteria:
      - {metric: quotes_tool_result, field: code}
      - {metric: brevity, max_words: 20}
