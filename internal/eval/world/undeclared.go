package world

import (
	"slices"
	"strings"

	"agentv/internal/eval/scenario"
	"agentv/internal/record"
)

// undeclared returns the fault of calling a tool that is not under tools, or nil if such a call just succeeds.
// A call that the agent made by itself needs no simulator.
func (s *Spec) undeclared(name string, reported bool) *record.Fault {
	document, _ := s.scenario.Document.Value.(map[string]any)
	simulator, _, prefixed := strings.Cut(name, "_")
	implied := prefixed && scenario.IsSimulator(simulator)
	shims, listed := document["enabled_shims"]
	enabled := implied && (mentions(shims, simulator) || mentions(shims, "*"))
	switch {
	case s.scenario.Tools != nil && !enabled && !names(s.scenario, name):
		return record.Faultf(record.Fail, record.PolicyHallucination,
			"the agent called %.80q, which is not one of the scenario's tools; if it may, add it under tools", name)
	case !reported && (enabled || (implied && !listed)):
		return record.Faultf(record.Unscored, record.InfraSimulatorException,
			"the call to %.80q needs a %s simulator, and none is built in; declare the tool under tools", name, simulator)
	}
	return nil
}

// names reports whether a policy, a check or a metric of the scenario speaks of the tool.
func names(s *scenario.Scenario, tool string) bool {
	for name, policy := range s.Policies {
		if name == tool || slices.Contains(policy.Requires, tool) {
			return true
		}
	}
	inCheck := func(c scenario.Check) bool {
		return c.Target == "tool_calls" && (lists(c.Expected, tool) || lists(c.Fields["among"], tool))
	}
	inMetric := func(c scenario.Criterion) bool {
		return strings.HasPrefix(c.Metric, "tool_call") && (lists(c.Fields, tool) || lists(c.Fields["expected"], tool))
	}
	inNode := func(n scenario.Node) bool {
		return slices.Contains(n.RequiredTools, tool) || slices.ContainsFunc(n.Checks, inCheck) || slices.ContainsFunc(n.Criteria, inMetric)
	}
	inTopology := len(s.Topology) > 0 && (tool == sharedRead || tool == sharedWrite)
	return inTopology || slices.ContainsFunc(s.Nodes, inNode) || slices.ContainsFunc(s.Metrics, inMetric)
}

// lists looks in a name, an expected call, or a list of either.
func lists(v any, tool string) bool {
	switch x := v.(type) {
	case []any:
		return slices.ContainsFunc(x, func(item any) bool { return lists(item, tool) })
	case map[string]any:
		return lists([]any{x["name"], x["tool"], x["tool_name"], x["tools"]}, tool)
	}
	return v == tool
}
