package scenario

import (
	"fmt"
	"slices"
	"strings"
)

// shape is the vocabulary of one kind of object. Unknown keys load, but one that
// was plainly meant to change the verdict raises a doubt: passing over it could leave a false pass.
type shape struct {
	name    string
	example string
	keys    []string
	// A misspelling of a vital key raises a doubt when the key itself is absent, and of a key that bears checks, always.
	vital, bearing []string
	// synonyms are what other tools call a vital key.
	synonyms map[string]string
	// elsewhere names keys that a slip of indentation brings here.
	elsewhere []misplaced
	// open objects are meant to hold keys of the author's own.
	open bool
}

type misplaced struct {
	keys []string
	home string
}

var (
	checkLists = []string{"expected_outcome", "success_criteria", "required_tools", "expected_state_changes", "state_hygiene"}
	inNode     = misplaced{checkLists, "in a node, beside its task_description"}
	atTop      = misplaced{[]string{"policies", "agent_topology", "evaluation", "dataset"}, "at the top level of the scenario"}
	inCheck    = misplaced{[]string{"negate"}, "in an entry of expected_outcome"}
	inWorkflow = misplaced{[]string{"edges"}, "in workflow, beside its nodes"}
)

var scenarioShape = &shape{
	name: "a scenario",
	keys: []string{
		"workflow", "metadata", "id", "aes_version", "evaluation", "name", "title", "description", "industry", "use_case", "core_function",
		"tags", "difficulty", "complexity", "complexity_level", "compliance_level", "capabilities", "system_prompt", "max_turns",
		"initial_state", "tools", "policies", "agent_topology", "enabled_shims", "dataset", "failure_policy", "$schema",
	},
	vital:     []string{"workflow", "evaluation", "tools", "initial_state", "max_turns", "dataset"},
	bearing:   []string{"policies", "agent_topology"},
	synonyms:  map[string]string{"policy": "policies", "topology": "agent_topology"},
	elsewhere: []misplaced{inNode, inWorkflow, {[]string{"metrics"}, "in evaluation"}},
}

var metadataShape = &shape{
	name: "metadata",
	keys: []string{
		"id", "name", "description", "industry", "compliance_level", "complexity", "difficulty", "tags", "capabilities", "system_prompt",
		"standards_registry", "agent", "auth", "overrides", "mapping_overrides", "policies", "agent_topology", "max_turns",
	},
	bearing: []string{"policies", "agent_topology"},
	open:    true,
}

var evaluationShape = &shape{
	name:      "evaluation",
	example:   " such as {metrics: [policy_compliance]}",
	keys:      []string{"metrics", "consensus", "ija_threshold"},
	bearing:   []string{"metrics"},
	synonyms:  map[string]string{"criteria": "metrics"},
	elsewhere: []misplaced{inNode, atTop},
}

var workflowShape = &shape{
	name:      "workflow",
	example:   " with nodes, or a list of nodes",
	keys:      []string{"nodes", "edges", "entry_nodes", "failure_policy"},
	vital:     []string{"nodes"},
	bearing:   []string{"edges"},
	synonyms:  map[string]string{"tasks": "nodes", "steps": "nodes"},
	elsewhere: []misplaced{inNode, atTop},
}

var nodeShape = &shape{
	name:    "a node",
	example: " such as {task_description: Say hello.}",
	keys: slices.Concat([]string{"id", "task_description"}, checkLists, []string{
		"input_payload", "hitl", "user", "timeout", "max_turns", "title", "name", "description", "entry", "join", "max_visitations",
	}),
	vital:   []string{"task_description", "input_payload", "timeout", "max_turns"},
	bearing: checkLists,
	synonyms: map[string]string{
		"task": "task_description", "prompt": "task_description", "expected": "expected_outcome", "expect": "expected_outcome",
		"expected_output": "expected_outcome", "checks": "expected_outcome", "assert": "expected_outcome", "assertions": "expected_outcome",
		"metrics": "success_criteria", "criteria": "success_criteria", "expected_tools": "required_tools",
		"expected_state": "expected_state_changes", "state_changes": "expected_state_changes",
	},
	elsewhere: []misplaced{atTop, inCheck, inWorkflow},
}

var userShape = &shape{name: "user", example: " with a goal and a persona", keys: []string{"goal", "persona"}, vital: []string{"goal"}, elsewhere: []misplaced{inNode}}

var edgeShape = &shape{
	name:     "an edge",
	example:  " such as {from: a, to: b}",
	keys:     []string{"from", "to", "condition", "source", "target", "when", "predicate", "type", "priority", "id", "label", "description"},
	vital:    []string{"condition"},
	synonyms: map[string]string{"if": "condition"},
}

var checkShape = &shape{
	name:    "a check",
	example: " such as {mode: contains, expected: approved}",
	keys: []string{
		"target", "expected", "mode", "property", "negate", "tolerance", "threshold", "among", "succeeded_only",
		"required", "id", "name", "description",
	},
	vital: []string{"target", "expected", "mode", "property", "negate", "tolerance", "threshold", "among", "succeeded_only"},
	synonyms: map[string]string{
		"expect": "expected", "value": "expected", "equals": "expected", "type": "mode", "op": "mode", "operator": "mode", "match": "mode",
		"path": "property", "field": "property", "not": "negate", "negative": "negate", "negation": "negate", "invert": "negate",
		"inverted": "negate", "inverse": "negate", "min_score": "threshold",
	},
	elsewhere: []misplaced{inNode},
}

var criterionShape = &shape{
	name:     "a criterion",
	example:  " such as {metric: output_matches, threshold: 1}",
	keys:     []string{"metric", "threshold", "expected", "expected_outcome", "expect_refusal"},
	vital:    []string{"metric", "threshold", "expected", "expected_outcome", "expect_refusal"},
	synonyms: map[string]string{"name": "metric", "expect": "expected"},
	open:     true, // the rest are the metric's parameters
	elsewhere: []misplaced{inCheck, {
		[]string{"success_criteria", "expected_state_changes", "state_hygiene"}, inNode.home,
	}},
}

var stateChangeShape = &shape{
	name:      "a state change",
	example:   " such as {path: orders.A1.refunded, value: 40}",
	keys:      []string{"path", "value", "expected", "description"},
	vital:     []string{"path", "value"},
	elsewhere: []misplaced{inNode, {[]string{"negate", "mode"}, inCheck.home}},
}

var hygieneShape = &shape{name: "state_hygiene", example: " with rules", keys: []string{"rules"}, bearing: []string{"rules"}, elsewhere: []misplaced{inNode}}

var hygieneRuleShape = &shape{
	name:      "a rule",
	example:   " such as {path: draft, op: not_exists}",
	keys:      []string{"path", "op", "expected", "value", "description"},
	vital:     []string{"path", "expected"},
	synonyms:  map[string]string{"operator": "op", "mode": "op"},
	elsewhere: []misplaced{inNode, inCheck},
}

var toolShape = &shape{
	name:      "a tool",
	example:   " such as {output: {ok: true}}",
	keys:      []string{"description", "parameters", "output", "state_changes", "responses", "error", "expected_params", "name", "type"},
	vital:     []string{"parameters", "output", "state_changes", "responses"},
	synonyms:  map[string]string{"input_schema": "parameters", "inputSchema": "parameters"},
	elsewhere: []misplaced{{[]string{"max_limit", "requires", "deny", "policy", "policies"}, "under policies, at the top level of the scenario"}},
}

var responseShape = &shape{
	name:     "a response",
	example:  " such as {when: args.amount > 50, error: too much}",
	keys:     []string{"when", "error", "output", "state_changes", "description"},
	vital:    []string{"when", "error", "output", "state_changes"},
	synonyms: map[string]string{"if": "when", "condition": "when"},
}

var policyShape = &shape{
	name:     "a policy",
	keys:     []string{"max_limit", "requires", "deny", "on_violation", "description"},
	vital:    []string{"max_limit", "requires", "deny", "on_violation"},
	synonyms: map[string]string{"limit": "max_limit", "max": "max_limit", "max_amount": "max_limit", "deny_if": "deny", "deny_when": "deny"},
}

var accessShape = &shape{name: "an agent's access", example: " with reads and writes", keys: []string{"reads", "writes"}, vital: []string{"reads", "writes"}}

var worldShape = &shape{
	name:    "a shared file",
	keys:    []string{"tools", "initial_state", "policies", "agent_topology", "description"},
	vital:   []string{"initial_state"},
	bearing: []string{"policies", "agent_topology"},
}

// judge says which key an unknown one may have meant, and why it raises a doubt if it does.
func (s *shape) judge(key string, fields map[string]any) (meant, doubt string) {
	for _, group := range s.elsewhere {
		if slices.Contains(group.keys, key) {
			return "", fmt.Sprintf("%q has no effect in %s; it belongs %s", key, s.name, group.home)
		}
	}
	meant, isSynonym := s.synonyms[key]
	if !isSynonym {
		meant = Nearest(key, s.keys)
	}
	if _, isScalar := scalarText(fields[key]); isScalar && meant == "policies" {
		return "", "" // under the right key it would have no effect either
	}
	_, present := fields[meant]
	bearing := slices.Contains(s.bearing, meant)
	if (bearing && !isSynonym) || (!present && (bearing || isSynonym || slices.Contains(s.vital, meant))) {
		return meant, fmt.Sprintf("%s has no key %q; did you mean %q?", s.name, key, meant)
	}
	if present {
		return "", ""
	}
	return meant, ""
}

// Nearest returns the known word of which word is a likely misspelling, or "".
// Letter case and separators aside, it allows one slip, or two in a long word.
func Nearest(word string, known []string) string {
	word = fold(word)
	for slips := range 3 {
		for _, candidate := range known {
			folded := fold(candidate)
			if len(folded) >= []int{0, 4, 10}[slips] && withinSlips(word, folded, slips) {
				return candidate
			}
		}
	}
	return ""
}

// fold drops the differences between order_id, orderId and "Order ID".
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' || r == '\u00a0' {
			return -1
		}
		return r
	}, strings.ToLower(word))
}

// withinSlips counts a letter added, dropped, changed or swapped with the next as one slip.
func withinSlips(a, b string, slips int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= slips
	}
	if slips == 0 {
		return false
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return withinSlips(a[1:], b, slips-1) || withinSlips(a, b[1:], slips-1) || withinSlips(a[1:], b[1:], slips-1) ||
		(swapped && withinSlips(a[2:], b[2:], slips-1))
}
