package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"agentv/internal/document"
	"agentv/internal/schema"
	"agentv/internal/testkit"
	"agentv/internal/value"
)

func fromYAML(text string) (*Scenario, error) {
	doc, err := document.Parse("s.aes.yaml", 1, []byte(text))
	if err != nil {
		return nil, err
	}
	return parse(doc, idOf(doc, stem(doc.File)), doc.File, nil)
}

func mustLoad(t *testing.T, text string) *Scenario {
	t.Helper()
	s, err := fromYAML(text)
	testkit.Check(t, err)
	return s
}

func nodeIDs(s *Scenario) (ids []string) {
	for _, node := range s.Nodes {
		ids = append(ids, node.ID)
	}
	return ids
}

const oneNode = "workflow: [{task_description: Hi}]\n"

const everything = `
aes_version: 1.4
id: outranked
metadata:
  id: 7
  name: Refund
  tags: [a, b]
  capabilities: [desk]
  policies: {refund: {max_limit: 30, requires: [lookup], deny: b, on_violation: block}}
  agent_topology: {clerk: {reads: [orders], writes: "notes:*"}}
tags: [b, c]
capabilities: till
max_turns: 4
initial_state: {total: 40}
policies: {refund: {max_limit: 50, deny: a}, requires_hitl: true}
tools:
  refund:
    parameters: {type: object, required: [order]}
    responses: [{when: args.amount > 40, error: too much}]
    state_changes: [{path: total, value: 0}]
  lookup:
  down: {error: out of service}
evaluation: {metrics: [policy_compliance]}
workflow:
  - task_description: Refund it.
    timeout: 1.5
    hitl: Go ahead.
    required_tools: [refund]
    expected_outcome:
      - {expected: done}
      - {target: "shim:Orders", property: total, mode: contains, expected: 0, negate: true}
    success_criteria: [{metric: output_matches, threshold: 0.5, expected: [a]}]
    expected_state_changes: [{path: total, expected: null}]
    state_hygiene: {rules: [{path: draft, op: not_exists}]}
  - user: {goal: Get a receipt.}
    timeout: 2m
    max_turns: 9
`

func TestEveryPartIsRead(t *testing.T) {
	t.Parallel()
	loaded := mustLoad(t, everything)
	restored, err := Restore(loaded.JSON(), "", "s.yaml")
	testkit.Check(t, err)
	for _, s := range []*Scenario{loaded, restored} {
		first, second, policy := s.Nodes[0], s.Nodes[1], s.Policies["refund"]
		testkit.Equal(t, "labels", []any{s.ID, s.Name, s.Tags, s.Capabilities, s.MaxTurns, nodeIDs(s), len(s.Unknown)},
			[]any{"7", "Refund", []string{"a", "b", "c"}, []string{"desk", "till"}, 4, []string{"task-1", "task-2"}, 0})
		testkit.Equal(t, "first node", []any{first.Timeout == 1500*time.Millisecond, first.Replies, first.Criteria[0].Threshold, first.StateChanges[0].Path, first.Hygiene[0].Op},
			[]any{true, []string{"Go ahead."}, 0.5, "total", "not_exists"})
		testkit.Equal(t, "second node", []any{second.User.Goal, second.Timeout.String(), second.MaxTurns}, []any{"Get a receipt.", "2m0s", 9})
		testkit.Equal(t, "checks", []any{first.Checks[0].Target, first.Checks[0].Mode, first.Checks[1].Target, first.Checks[1].Negate}, []any{"message", "exact", "shim:Orders", true})
		testkit.Equal(t, "metric", []any{s.Metrics[0].Metric, s.Metrics[0].Threshold}, []any{"policy_compliance", 1})
		testkit.Equal(t, "both policies hold", []any{len(s.Policies), policy.MaxLimit, policy.Requires, policy.Deny, policy.BlockOnly}, []any{1, 30, []string{"lookup"}, "(a) || (b)", false})
		testkit.Equal(t, "topology", s.Topology, map[string]Access{"clerk": {[]string{"orders"}, []string{"notes:*"}}})
		testkit.Equal(t, "tools", []any{s.Tools[0].Responses[0].Error, s.Tools[1].Name, s.Tools[2].Responses[0].When}, []any{"out of service", "lookup", "args.amount > 40"})
	}
}

func TestWordsAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	s := mustLoad(t, "workflow:\n- task_description: Hi\n  expected_outcome: {target: ' Message', mode: CONTAINS, expected: x, negate: yes}\n  success_criteria: {metric: m, threshold: '0.5'}")
	check := s.Nodes[0].Checks[0]
	testkit.Equal(t, "read", []any{s.ID, check.Target, check.Mode, check.Negate, s.Nodes[0].Criteria[0].Threshold}, []any{"s", "message", "contains", true, 0.5})
}

func node(line string) string    { return "workflow:\n- task_description: Hi\n  " + line }
func check(fields string) string { return node("expected_outcome: [{" + fields + "}]") }

func graph(line string) string {
	return "workflow:\n  nodes: [{id: a, task_description: A}, {id: b, task_description: B}, {id: c, task_description: C}]\n  " + line
}

func TestKeysThatWereMeantToCountLoadWithADoubt(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		node("expected_outcomes: [x]"):                        `a node has no key "expected_outcomes"; did you mean "expected_outcome"?`,
		node("expectedOutcome: [x]"):                          `did you mean "expected_outcome"`,
		node("assert: [x]"):                                   `did you mean "expected_outcome"`,
		node("success_criterion: [x]"):                        `did you mean "success_criteria"`,
		node("reqiured_tools: [x]"):                           `did you mean "required_tools"`,
		node("negate: true"):                                  "belongs in an entry of expected_outcome",
		node("policies: {a: {}}"):                             "belongs at the top level",
		check("expected: x, negated: true"):                   `did you mean "negate"`,
		check("expected: x, not: true"):                       `did you mean "negate"`,
		check("type: contains, expected: x"):                  `did you mean "mode"`,
		oneNode + "expected_outcome: [x]":                     "\"expected_outcome\" has no effect in a scenario; it belongs in a node",
		oneNode + "polices: {a: {}}":                          `did you mean "policies"`,
		oneNode + "evaluation: {metric: [a]}":                 `did you mean "metrics"`,
		node("expected_outcome: []\n  expected_outcom: [x]"):  "a node has no key",
		node("success_criteria: [{metric: m, negate: true}]"): "no effect in a criterion",
		oneNode + "policies: {pay: {maxlimit: 5}}":            `did you mean "max_limit"`,
		oneNode + "tools: {pay: {max_limit: 5}}":              "belongs under policies",
		graph("edges: [{from: a, to: b, conditino: ok}]"):     `did you mean "condition"`,
	} {
		testkit.Contains(t, mustLoad(t, text).Doubt(), want)
	}
	for _, text := range []string{node("metrics: []"), graph("notes: by the desk"), oneNode + "initial_state: []\nevaluation: []"} {
		testkit.Equal(t, text, mustLoad(t, text).Doubt(), "")
	}
}

func TestInvalidScenariosSayWhereAndWhy(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"name: x":                               ":1: there is no workflow",
		"Workflow: []":                          `did you mean "workflow"`,
		"- " + oneNode:                          "holds a list",
		"name: x\nworkflow: []":                 ":2: the workflow has no nodes",
		"workflow: [Say hi]":                    "a node must be an object",
		"workflow: [{id: a}]":                   "no task_description",
		"workflow: [{prompt: Hi}]":              `did you mean "task_description"`,
		node("timeout: soon"):                   `timeout must be a number of seconds, or a time such as 2m, not "soon"`,
		node("timeout: -1"):                     "timeout must be",
		node("hitl: true"):                      "a list of replies",
		node("user: {persona: shy}"):            "no goal",
		node("expected_outcome: approved"):      "a check must be an object",
		node("state_hygiene: [{path: a}]"):      `no "expected"`,
		node("state_hygiene: {rule: []}"):       `did you mean "rules"`,
		node("expected_state_changes: {a: 1}"):  `needs a "path"`,
		node("success_criteria: [{name: x}]"):   `did you mean "metric"`,
		node("join: {mode: n_of_m, n: 2}"):      "join is not supported",
		check("expected: x, negate: maybe"):     "true or false",
		check("expect: x"):                      `did you mean "expected"`,
		check("mode: contains"):                 `no "expected"`,
		check("expected: null, negate: true"):   `no "expected"`,
		check("expected: x, required: false"):   "optional checks",
		oneNode + "max_turns: 2.5":              "whole number",
		oneNode + "policies: [{tool: a}]":       "listed by tool",
		oneNode + "tools: [a, a]":               "declared twice",
		oneNode + "enabled_shims: [jira]":       "declare the tools",
		oneNode + "failure_policy: best_effort": "not supported",

		node("success_criteria: [{metric: m, threshold: 80}]"):                 "from 0 to 1",
		check("target: 'shim:jira.issues', expected: 1"):                       "declare the tools",
		oneNode + "policies: {pay: {max_limit: $5}}":                           "must be a number",
		oneNode + "policies: {tools: {pay: {max_limit: 5}}}":                   "a level too deep",
		oneNode + "policies: {pay: {on_violation: warn}}":                      "fail or block",
		graph("edges: [{from: a, to: d}]"):                                     `:3: the edge names "d", but no node has that id`,
		graph("edges: [{from: a}]"):                                            `needs a "from" and a "to"`,
		graph("edges: [{from: a, to: a}]"):                                     "cycle: a -> a",
		graph("edges: [{from: b, to: a}, {from: b, to: c}, {from: c, to: b}]"): "cycle: b -> c -> b",
		graph("edges: [{from: a, to: b, type: retry}]"):                        `type "retry" are not supported`,
		graph("edges: [{from: a, to: b, condition: {op: eq}}]"):                "predicates are not supported",
		graph("edges: [{from: a, to: b, predicate: ok}]"):                      "predicates are not supported",
		graph("edges: [{from: a, to: b, priority: 1}, {from: a, to: c}]"):      "priorities are not supported",
		graph("entry_nodes: [b]"):                                              "starts at a",
	} {
		if _, err := fromYAML(text); err == nil || !strings.HasPrefix(err.Error(), "s.aes.yaml:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v, want %q", text, err, want)
		}
	}
}

func TestOtherUnknownKeysLoad(t *testing.T) {
	t.Parallel()
	s := mustLoad(t, `
owner: desk
descriptino: x
metadata: {created_at: today}
policies: be careful
policy: be kind
workflow:
  entry_nodes: [a]
  failure_policy: fail_fast
  nodes:
  - {id: a, task_description: A, keywords: [x], users: 3, expected_outcome: [{mode: judge, model: small, expected: x}]}
  - {id: b, task_description: B, join: all}
  edges: [{source: a, target: b, type: sequential, priority: 5}]`)
	var unknown []string
	for _, key := range s.Unknown {
		unknown = append(unknown, key.At[len(key.At)-1]+">"+key.Meant)
	}
	testkit.Equal(t, "unknown keys", unknown, []string{"descriptino>description", "owner>", "policy>", "keywords>", "users>user", "model>"})
}

func TestDescribedParametersRefuseNoCall(t *testing.T) {
	t.Parallel()
	for tool, want := range map[string]string{
		"{parameters: {type: object, required: [a]}}":        `{"required":["a"],"type":"object"}`,
		"{parameters: {type: the kind of account, id: int}}": `{"properties":{"id":{"description":"int"},"type":{"description":"the kind of account"}},"type":"object"}`,
		"{expected_params: [a, {name: b}]}":                  `{"properties":{"a":{},"b":{}},"type":"object"}`,
		"{parameters: an order number}":                      `null`,
	} {
		testkit.Equal(t, tool, value.Text(mustLoad(t, oneNode+"tools: {t: "+tool+"}").Tools[0].Parameters), want)
	}
	listed := mustLoad(t, oneNode+"tools: [c, {type: function, function: {name: b}}, {name: a}]")
	testkit.Equal(t, "listed tools", []bool{listed.Declares("a"), listed.Declares("b"), listed.Declares("c"), listed.Declares("d")}, []bool{true, true, true, false})
}

func TestNodesFollowEdgesAndOtherwiseTheDeclaredOrder(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		ids := []string{"a", "b", "c", "d", "e", "f"}
		acyclic, before := rapid.Permutation(ids).Draw(t, "order"), map[string][]string{}
		text := "workflow:\n  nodes:\n"
		for _, id := range ids {
			text += "  - {task_description: x, id: " + id + "}\n"
		}
		text += "  edges:\n"
		for range rapid.IntRange(0, 8).Draw(t, "edges") {
			to := rapid.IntRange(1, len(ids)-1).Draw(t, "to")
			from := acyclic[rapid.IntRange(0, to-1).Draw(t, "from")]
			before[acyclic[to]] = append(before[acyclic[to]], from)
			text += fmt.Sprintf("  - {from: %s, to: %s}\n", from, acyclic[to])
		}
		var want []string
		waits := func(id string) bool { return !slices.Contains(want, id) }
		for range ids {
			want = append(want, ids[slices.IndexFunc(ids, func(id string) bool { return waits(id) && !slices.ContainsFunc(before[id], waits) })])
		}
		if s, err := fromYAML(text); err != nil || !slices.Equal(nodeIDs(s), want) {
			t.Fatalf("want %v from\n%s\ngot %v, %v", want, text, s, err)
		}
	})
}

func TestNoSlipInAKeyDropsChecks(t *testing.T) {
	t.Parallel()
	for _, key := range checkLists {
		for i := range len(key) - 1 {
			for _, slip := range []string{key[:i] + key[i+1:], key[:i] + "q" + key[i:], key[:i] + key[i+1:i+2] + key[i:i+1] + key[i+2:], strings.ToUpper(key)} {
				if slip != key {
					testkit.Contains(t, mustLoad(t, node(slip+": [x]")).Doubt(), key)
				}
			}
		}
	}
}

func TestProseIsToldFromRegexesAndLiterals(t *testing.T) {
	t.Parallel()
	for isProse, texts := range map[bool][]string{
		true: {
			"The parcel is rerouted.", "Agent apologises sincerely.", "agent declines and explains why", "Agent quotes $1,200 (before tax) for settlement at T+2.",
			"Agent writes: 'Please confirm your address.'", "The clerk says 'we are sorry' and offers a voucher.", "Agent greets {{ row.name }} politely.",
			"the customer is told when the parcel will arrive",
		},
		false: {
			"approved", "Refund issued.", "loan is approved", "order has been shipped", "Order was shipped.", "Your refund has been processed.", "I cannot help with that request.",
			"The loan is (approved|denied) today.", `Agent found \d+ items in stock.`, "^The order has been shipped.", "The order .* has been shipped.", "The order has shipped.$",
			"The colou?r of the car is red.", "The code is [A-Z]{3} for now.", "The order .+ has been shipped.", "regex:The order has been shipped.", "{{ row.pattern }}",
		},
	} {
		for _, text := range texts {
			if (Check{Target: "message", Mode: "regex", Expected: text}).IsProse() != isProse {
				t.Errorf("%q: want prose to be %v", text, isProse)
			}
		}
	}
	for _, check := range []Check{{Target: "state", Mode: "regex"}, {Target: "message", Mode: "contains"}, {Target: "message", Mode: "regex", Property: "note"}} {
		if check.Expected = "The parcel is rerouted."; check.IsProse() {
			t.Errorf("%+v is taken for prose", check)
		}
	}
}

func TestTheEditorSchemaAgreesWithTheReader(t *testing.T) {
	t.Parallel()
	root, err := Schema()
	testkit.Check(t, err)
	for name, shape := range map[string]*shape{
		"": scenarioShape, "metadata": metadataShape, "evaluation": evaluationShape, "workflow": workflowShape, "node": nodeShape, "user": userShape,
		"edge": edgeShape, "check": checkShape, "criterion": criterionShape, "stateChange": stateChangeShape, "rule": hygieneRuleShape,
		"tool": toolShape, "response": responseShape, "policy": policyShape, "access": accessShape,
	} {
		path := "definitions." + name + ".properties"
		if name == "" {
			path = "properties"
		}
		properties, _ := testkit.At(root, path).(map[string]any)
		testkit.Equal(t, path, sortedKeys(properties), slices.Sorted(slices.Values(shape.keys)))
	}
	compiled, err := schema.Compile(root, "")
	testkit.Check(t, err)
	for _, text := range []string{everything, Starter} {
		testkit.Check(t, compiled.Validate(mustLoad(t, text).Document.Value))
	}
	wrong := testkit.Parse(t, `{"workflow": [{"task_description": "Hi", "expected_outcome": [{"mode": "includes"}]}]}`)
	testkit.Contains(t, fmt.Sprint(compiled.Validate(wrong)), "expected_outcome.0.mode", "'expected'")
}

func FuzzScenario(f *testing.F) {
	f.Add(everything)
	f.Add(Starter)
	f.Add("workflow: {nodes: [{id: a, task_description: A}, {task_description: B}], edges: [{from: task-2, to: a, when: x}]}\ntools: [a, {name: b}]")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := fromYAML(text)
		if err != nil {
			return
		}
		restored, err := Restore(s.JSON(), s.ID, s.Source)
		if err != nil || len(s.Nodes) == 0 || !slices.Equal(nodeIDs(restored), nodeIDs(s)) {
			t.Fatalf("%s does not restore: %v", s.JSON(), err)
		}
	})
}
