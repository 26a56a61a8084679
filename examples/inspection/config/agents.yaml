use_case_id: pipes
analysis:
  min_confidence: 0.3
policy:
  critical_classes: [Rupture]
  non_actionable_classes: [Good]

agent_registry:
  - {name: policy, module: src.agents.policy_agent}
  - {name: analysis, module: src.agents.analysis_agent}
  - {name: evidence, module: src.agents.evidence_agent}
  - {name: ticketing, module: src.agents.ticketing_agent, depends_on: [policy, analysis]}
  - {name: hot_spots, module: plant.hot_spots}
  - {name: shift_note, module: src.agents.generic_prompt_agent, depends_on: [policy], severities: [HIGH, CRITICAL]}

hot_spots:
  cell_pixels: 100
  at_least: 4
