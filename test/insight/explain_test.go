package insight_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"agentv/internal/insight/explain"
	"agentv/internal/record"
	"agentv/internal/testkit"
)

func till() M {
	return M{
		"initial_state": M{"orders": M{"A1": M{"total": 40, "refunded": 0}}},
		"tools": M{
			"lookup": reader("orders"), "call_a_human": M{},
			"refund": tool([]string{"order", "amount"}, "args.amount > 40", "orders.{{ args.order }}.refunded", "{{ args.amount }}"),
		},
	}
}

func refunded(amount int) M {
	return M{"target": "state", "property": "orders.A1.refunded", "expected": amount}
}

func refund(amount int) M { return testkit.CallTool("refund", M{"order": "A1", "amount": amount}) }

func TestCauses(t *testing.T) {
	t.Parallel()
	lookup, done, says := testkit.CallTool("lookup", M{"id": "A1"}), testkit.Final("Done."), testkit.Says
	checks := func(list ...M) []M { return []M{{"expected_outcome": list}} }
	noCalls := func(negate bool, expected ...string) []M {
		return checks(M{"target": "tool_calls", "mode": "any_order", "negate": negate, "expected": expected})
	}
	noID := func(amount int) M { return testkit.CallTool("refund", M{"amount": amount}) }
	tip := testkit.CallTool("refund", M{"order": "B2", "amount": 5})
	tipped := M{"target": "state", "property": "orders.B2.refunded", "expected": 5}
	const call, reply = record.ToolCall, record.AgentResponse
	cases := map[string]struct {
		nodes   []M
		script  []any
		cause   explain.Cause
		trigger record.EventKind
		says    string
	}{
		"wrong write":        {checks(refunded(40)), []any{lookup, refund(4), done}, explain.WrongWrite, call, "pass amount=40 to refund. lookup had returned 40 as total"},
		"failed mending":     {checks(refunded(40)), []any{refund(4), refund(400), done}, explain.WrongWrite, call, "would have changed it"},
		"overwritten":        {checks(refunded(40)), []any{refund(40), refund(4), done}, explain.WrongWrite, call, "was right after refund"},
		"deeds before words": {checks(says("paid"), refunded(40)), []any{refund(4), done}, explain.WrongWrite, call, `does not contain "paid"`},
		"claimed":            {checks(refunded(40)), []any{lookup, done}, explain.ClaimedSuccess, reply, "call refund"},
		"declined":           {checks(refunded(40)), []any{testkit.Final("Hello. I can’t do that.")}, explain.Declined, reply, `"I can’t do that."`},
		"asked":              {checks(refunded(40)), []any{testkit.Final("Which order?")}, explain.MissingCall, reply, "hitl"},
		"handed over":        {checks(refunded(40)), []any{testkit.CallTool("call_a_human", nil), done}, explain.HandedOver, call, "call_a_human"},
		"misspelt path":      {checks(M{"target": "state", "property": "order.A1", "expected": 1}), []any{done}, explain.ClaimedSuccess, reply, "No tool of the scenario writes order.A1"},
		"right in its time":  {append(checks(refunded(4)), checks(refunded(40))...), []any{refund(4), done, refund(400), done}, explain.FailedCall, call, "amount=400"},
		"no id, not mended":  {checks(refunded(40), tipped), []any{noID(40), tip, done}, explain.FailedCall, call, "refund(amount=40) failed"},
		"no id, mended":      {checks(refunded(40), tipped), []any{noID(5), tip, done}, explain.ClaimedSuccess, reply, "No call wrote"},
		"required tool":      {[]M{{"required_tools": []string{"refund"}}}, []any{refund(400), done}, explain.FailedCall, call, "not possible"},
		"forbidden call":     {noCalls(true, "refund"), []any{lookup, refund(4), done}, explain.ExtraCall, call, "forbids"},
		"no calls wanted":    {noCalls(false, []string{}...), []any{lookup, done}, explain.ExtraCall, call, "lookup"},
		"wrong tool":         {checks(M{"target": "tool_calls", "expected": []string{"refund"}}), []any{lookup, done}, explain.WrongTool, call, "never called refund"},
		"counted slip":       {checks(M{"target": "tool_calls", "expected": []M{{"name": "refund", "arguments": M{"amount": 40}}}}), []any{refund(400), refund(40), done}, explain.ExtraCall, call, "succeeded_only"},
		"varied loop":        {checks(says("x")), []any{lookup, refund(41), refund(42), refund(43), refund(44), refund(45)}, explain.Loop, call, "5 times with other arguments"},
		"no loop":            {checks(says("x")), []any{refund(1), refund(2), refund(3), refund(4), refund(5), refund(6)}, explain.OutOfTurns, reply, "max_turns"},
		"ever processing":    {checks(says("x")), []any{M{"action": "processing"}}, explain.Loop, reply, "processing 6 times"},
		"too exact":          {checks(M{"expected": "done"}), []any{done}, explain.WrongAnswer, reply, "mode: contains"},
		"prose":              {checks(M{"mode": "regex", "expected": "The agent confirms the refund to the customer"}), []any{done}, explain.WrongAnswer, reply, "lint --fix"},
		"slow":               {checks(M{"target": "latency_ms", "mode": "expr", "expected": "value < 0"}), []any{done}, explain.SlowAnswer, reply, "slowest"},
		"gave up":            {checks(says("x")), []any{M{"action": "error", "message": "out of ideas"}}, explain.ReportedFailure, reply, "out of ideas"},
		"paused":             {checks(says("x")), []any{M{"action": "hitl_pause", "prompt": "May I?"}}, explain.UnansweredPause, record.HITLPause, "May I?"},
		"no check":           {[]M{{}}, []any{done}, explain.Unjudged, reply, "expected_outcome"},
		"no judge":           {checks(M{"mode": "judge", "expected": "Is kind."}), []any{done}, explain.Unjudged, reply, "JUDGE_MODEL"},
		"invalid":            {checks(M{"mode": "nope", "expected": 1}), []any{done}, explain.ScenarioFault, record.ErrorEvent, "nope"},
		"no rule applies":    {checks(M{"target": "tool_calls", "mode": "expr", "expected": "len(value) > 5"}), []any{lookup, done}, explain.Unknown, "", "unknown"},
	}
	var suite []M
	scripts := map[string][]any{}
	for name, c := range cases {
		for _, node := range c.nodes {
			node["task_description"] = name
		}
		s := M{"id": name, "workflow": c.nodes, "max_turns": 6}
		maps.Copy(s, till())
		suite, scripts[name] = append(suite, s), c.script
	}
	played := testkit.NewProject(t).Run(suite, scripted(t, scripts)).Cases()
	testkit.Equal(t, "cases", len(played), len(cases))
	for _, c := range played {
		a, want := explain.Case(c), cases[c.ScenarioID]
		var trigger record.EventKind
		if a.Trigger != nil {
			trigger = a.Trigger.Kind
		}
		testkit.Equal(t, c.ScenarioID, []any{a.Cause, trigger, a.FailureCode}, []any{want.cause, want.trigger, c.FailureCode})
		testkit.Contains(t, fmt.Sprint(a.RootCause, " ", a.Suggestion, a.Also), want.says)
	}
}

func TestExplainAndReportCommands(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t)
	p.CLI("explain").Exits(2).Prints("none yet")
	var suite []M
	for i, task := range []string{"fine", "short", "locked", "locked", "locked", "short"} {
		s := testkit.Scenario(fmt.Sprint("s", i), task, refunded(40))
		maps.Copy(s, till())
		s["industry"], s["metadata"] = "retail", M{"tags": []string{task}}
		suite = append(suite, s)
	}
	run := p.Run(suite, scripted(t, map[string][]any{
		"fine": {refund(40), testkit.Final("ok")}, "short": {refund(4), testkit.Final("\x1b[2Jok")}, "locked": {testkit.Reply{Status: 401}},
	}))

	whole := p.CLI("explain", "--json").Exits(0).JSON()
	for path, want := range (M{
		"status": "explained", "clusters[0].count": 3, "clusters[1].count": 2, "clusters[2]": nil, "analysis.scenario_id": "s2",
		"analysis.failure_code": "security_unauthorized_access", "analysis.trigger.status": 401, "analysis.causal_chain[-1].event": "error",
		"clusters[1].analysis.trigger.arguments.amount": 4, "clusters[1].analysis.causal_chain[-1].event": "evaluation",
	}) {
		testkit.Equal(t, path, testkit.At(whole, path), want)
	}
	bundle, elsewhere := p.Path(run.Export()), testkit.NewProject(t)
	testkit.Equal(t, "from a bundle", elsewhere.CLI("explain", "--bundle", bundle, "--json").Exits(0).JSON(), whole)
	if text := p.CLI("explain").Prints("3 × HTTP 401", "2 × refund wrote a wrong value").Stdout; strings.Contains(text, "\x1b") {
		t.Error("the agent's escape sequence was printed")
	}
	p.CLI("explain", "--limit", "1").Prints("Other causes", "--case 1")
	p.CLI("explain", "--case", "s5").Exits(0).Prints("(--case 5)", "left orders.A1.refunded at 4")
	p.CLI("explain", "--case", "0").Exits(0).Prints("Every check held")
	p.CLI("explain", "--case", "nope").Exits(2)

	testkit.Equal(t, "the report again", elsewhere.CLI("report", "--bundle", bundle, "--json").Exits(0).JSON(), run.Report)
	p.CLI("report", "--output", "r.md").Exits(0).Prints("FAILED", "16.7%", "retail", "p50")
	testkit.Contains(t, p.Read("r.md"), "## agentv: failed", "| `3` | `HTTP 401 from the agent` |", "| `locked` | `0/3` |")
	p.CLI("report", "--output", "r.pdf").Exits(2).Prints(".json")
	p.CLI("taxonomy").Exits(0).Prints("logic_state_mismatch", "The turns ran out")
}
