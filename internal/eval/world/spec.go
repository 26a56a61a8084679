// Package world plays a scenario's tools: it keeps each case's state, enforces the policies
// and the topology, and records every call.
package world

import (
	"maps"
	"slices"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/expression"
	"agentv/internal/eval/scenario"
	"agentv/internal/record"
	"agentv/internal/value"
)

// Spec is a scenario's world, compiled. All the scenario's cases share it.
type Spec struct {
	scenario *scenario.Scenario
	initial  expression.Template
	offered  []agent.Tool
	tools    map[string]*tool
	policies map[string]*policy
}

// Compile checks the scenario's initial state, tools and policies. Errors name the file and line.
func Compile(s *scenario.Scenario, c *expression.Compiler) (*Spec, error) {
	spec := &Spec{scenario: s}
	var err error
	if spec.initial, err = c.Template(s.InitialState); err != nil {
		return nil, s.Errorf(value.Path{"initial_state"}, "initial_state: %w", err)
	}
	if len(s.Tools) == 0 && len(s.Policies) == 0 {
		return spec, nil
	}
	spec.tools, spec.policies = make(map[string]*tool, len(s.Tools)), make(map[string]*policy, len(s.Policies))
	for _, declared := range s.Tools {
		if spec.tools[declared.Name], err = compileTool(s, c, declared); err != nil {
			return nil, err
		}
		spec.offered = append(spec.offered, agent.Tool{Name: declared.Name, Description: declared.Description, Parameters: declared.Parameters})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Policies)) {
		if spec.policies[name], err = compilePolicy(s, c, name); err != nil {
			return nil, err
		}
	}
	return spec, nil
}

// Tools describes the declared tools, without their behaviour.
func (s *Spec) Tools() []agent.Tool { return s.offered }

// New starts a case's world. row is nil without a dataset. An error is a *record.Fault.
func (s *Spec) New(row map[string]any, trace *record.Trace) (*World, error) {
	w := &World{spec: s, row: row, trace: trace}
	w.state.root = s.scenario.InitialState
	if !s.initial.IsLiteral() {
		initial, err := s.initial.Render(w.withRow(map[string]any{}))
		if err != nil {
			return nil, record.Faultf(record.Unscored, record.InfraSimulatorException, "initial_state: %v", err)
		}
		w.state.root, _ = initial.(map[string]any)
	}
	return w, nil
}
