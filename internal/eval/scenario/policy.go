package scenario

import (
	"math"
	"slices"

	"agentv/internal/value"
)

// readPolicies adds to those already read: where a tool has two, both hold. Scalars have no effect.
func (s *Scenario) readPolicies(parent object) {
	declared, byTool := parent.fields["policies"].(map[string]any)
	if !byTool {
		parent.each("policies", func(at value.Path, item any) {
			if _, isObject := item.(map[string]any); isObject {
				parent.failf(at, "policies must be listed by tool, such as {refund: {max_limit: 50}}")
			}
		})
	}
	if len(declared) == 0 {
		return
	}
	policies := object{reader: parent.reader, at: parent.at.Key("policies"), fields: declared}
	for _, tool := range sortedKeys(declared) {
		policies.each(tool, func(at value.Path, item any) {
			if _, isObject := item.(map[string]any); isObject {
				s.addPolicy(tool, readPolicy(parent.object(at, item, policyShape)))
			}
		})
	}
}

func (s *Scenario) addPolicy(tool string, policy Policy) {
	if earlier, twice := s.Policies[tool]; twice {
		policy = earlier.and(policy)
	}
	if s.Policies == nil {
		s.Policies = map[string]Policy{}
	}
	s.Policies[tool] = policy
}

func readPolicy(o object) Policy {
	policy := Policy{At: o.at, Requires: o.texts("requires"), Deny: o.name("deny"), BlockOnly: o.word("on_violation") == "block"}
	if limit, given := o.number("max_limit", -math.MaxFloat64, math.MaxFloat64, "a number"); given {
		policy.MaxLimit = &limit
	}
	if !slices.Contains([]string{"", "block", "fail"}, o.word("on_violation")) {
		o.wrong("on_violation", "fail or block")
	}
	for _, key := range sortedKeys(o.fields) {
		if inner, _ := o.fields[key].(map[string]any); inner["max_limit"] != nil || inner["requires"] != nil || inner["deny"] != nil {
			o.failf(o.at.Key(key), "%q is a level too deep: a tool's name goes directly under policies, and its limits directly under that", key)
		}
	}
	return policy
}

func (p Policy) and(other Policy) Policy {
	if p.MaxLimit == nil || (other.MaxLimit != nil && *other.MaxLimit < *p.MaxLimit) {
		p.MaxLimit = other.MaxLimit
	}
	if p.Deny == "" {
		p.Deny = other.Deny
	} else if other.Deny != "" && other.Deny != p.Deny {
		p.Deny = "(" + p.Deny + ") || (" + other.Deny + ")"
	}
	p.Requires, p.BlockOnly = union(p.Requires, other.Requires), p.BlockOnly && other.BlockOnly
	return p
}

// readTopology keeps an agent's access if it has already been read.
func (s *Scenario) readTopology(parent object) {
	declared := parent.mapping("agent_topology")
	for _, agent := range sortedKeys(declared) {
		o := parent.object(parent.at.Key("agent_topology").Key(agent), declared[agent], accessShape)
		if s.Topology == nil {
			s.Topology = map[string]Access{}
		}
		if _, read := s.Topology[agent]; !read {
			s.Topology[agent] = Access{Reads: o.texts("reads"), Writes: o.texts("writes")}
		}
	}
}
