package turns_test

import (
	"strings"
	"testing"

	"agentv/internal/record"
	"agentv/internal/testkit"
	"agentv/internal/value"
)

func TestRequestsCarryTheConversation(t *testing.T) {
	t.Parallel()
	first := with(node("Refund A1.", refunded), M{"input_payload": M{"channel": "chat"}})
	run, sent := play(t, with(shop(), M{"workflow": []M{first, node("Thanks.", testkit.Says("done"))}}), lookup, refund, done)
	run.Gives(record.Pass)
	testkit.Equal(t, "texts", each(sent, "task_description"), []string{"Refund A1.", `{"total":40}`, "sent 40", "Thanks."})
	testkit.Equal(t, "payloads", each(sent, "input_payload.channel"), []any{"chat", "chat", "chat", nil})
	testkit.Equal(t, "results", testkit.At(sent[1], "tool_results"), []M{{"tool": "lookup", "result": M{"total": 40}}})
	testkit.Equal(t, "first history", testkit.At(sent[0], "history"), []M{})
	history, _ := testkit.At(sent[3], "history").([]any)
	testkit.Equal(t, "roles", each(history, "role"), strings.Fields("user assistant tool assistant tool assistant"))
	testkit.Equal(t, "a call in the history", testkit.At(history, "[1].tool_calls"), []M{{"tool": "lookup", "arguments": M{"order": "A1"}}})
	testkit.Equal(t, "a tool", testkit.At(sent[3], "tools[0]"), M{"name": "lookup", "description": "Find an order."})
	if id := testkit.At(sent[0], "session_id"); id == "" || id == nil || id != testkit.At(sent[3], "session_id") {
		t.Errorf("session ids: %v", each(sent, "session_id"))
	}
	if all := value.Text(sent); strings.Contains(all, "expected") || strings.Contains(all, "state_changes") {
		t.Errorf("the agent was shown the checks or the tools' insides: %s", all)
	}
}

func TestTheWorldDecidesVerdicts(t *testing.T) {
	t.Parallel()
	talk, untouched := shop(testkit.Says("done")), shop(with(refunded, M{"expected": 0}))
	policy := func(scenario, rule M) M { return with(scenario, M{"policies": M{"refund": rule}}) }
	both := M{"action": "call_multiple_tools", "tool_calls": []M{
		{"tool": "lookup", "params": M{"order": "A1"}}, {"tool_name": "refund", "tool_params": `{"order": "A1", "amount": 40}`},
	}}
	for name, c := range map[string]struct {
		scenario M
		replies  []any
		verdict  record.Verdict
		code     record.Code
	}{
		"saying is not doing":   {shop(testkit.Says("done"), refunded), []any{done}, record.Fail, record.LogicStateMismatch},
		"a mended call":         {shop(refunded), []any{testkit.CallTool("refund", M{"order": "Z9", "amount": 1}), refund, done}, record.Pass, ""},
		"two calls in one turn": {policy(shop(refunded), M{"requires": []string{"lookup"}}), []any{both, done}, record.Pass, ""},
		"a broken policy":       {policy(talk, M{"max_limit": 30}), []any{refund, done}, record.Fail, record.PolicyViolation},
		"a blocked call":        {policy(untouched, M{"max_limit": 30, "on_violation": "block"}), []any{refund, done}, record.Pass, ""},
		"a deny with a typo":    {policy(talk, M{"deny": "args.amout > 1"}), []any{refund, done}, record.Unscored, record.InfraSimulatorException},
		"an invented tool":      {talk, []any{testkit.CallTool("wire", nil), done}, record.Fail, record.PolicyHallucination},
		"a closed namespace": {
			with(talk, M{"agent_topology": M{"default_agent": M{"writes": []string{"notes"}}}}),
			[]any{testkit.CallTool("lookup", M{"order": "A1", "shared_write": M{"path": "ledger:x", "value": 1}}), done},
			record.Fail, record.SecurityUnauthorizedAccess,
		},
		"a simulator": {
			testkit.Scenario("s", "Charge it.", testkit.Says("done")), []any{testkit.CallTool("stripe_charge", nil), done},
			record.Unscored, record.InfraSimulatorException,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, _ := play(t, c.scenario, c.replies...)
			if run.Gives(c.verdict); c.code != "" {
				testkit.Equal(t, "failure code", run.At("cases[0].failure_code"), c.code)
			}
		})
	}
}

func TestCasesDoNotShareState(t *testing.T) {
	t.Parallel()
	scenario := with(shop(refunded), M{"policies": M{"refund": M{"deny": "state.paid"}}})
	agent := testkit.NewMock(t).On("POST /agent", func(r testkit.Request) any { return refunder(r.JSON) })
	run := testkit.NewProject(t).Run(scenario, agent.URL+"/agent", "--attempts", "20", "--concurrency", "4")
	run.Exits(0)
	sessions := map[any]bool{}
	for _, request := range agent.Seen("") {
		sessions[testkit.At(request.JSON, "session_id")] = true
	}
	testkit.Equal(t, "passes and sessions", []any{run.At("summary.passed"), len(sessions)}, []int{20, 20})
}

func TestTheRecordDoesNotRepeatItselfEachTurn(t *testing.T) {
	t.Parallel()
	copies := func(turns int) []int {
		scenario := with(shop(), M{
			"max_turns": turns + 1, "initial_state": M{"note": "in-the-state", "orders": M{"A1": M{"total": 40}}},
			"workflow": []M{with(node("in-the-task", refunded), M{"input_payload": M{"note": "in-the-payload"}})},
		})
		replies := make([]any, turns, turns+1)
		for i := range replies {
			replies[i] = refund
		}
		run, _ := play(t, scenario, append(replies, done)...)
		stored := value.Text(run.Gives(record.Pass).Cases()[0])
		var counts []int
		for _, marker := range []string{"in-the-state", "in-the-task", "in-the-payload", "Find an order."} {
			counts = append(counts, strings.Count(stored, marker))
		}
		return counts
	}
	testkit.Equal(t, "copies in the record of 30 turns, against 1", copies(30), copies(1))
}

func TestAFaultyToolIsNamedBeforeAnythingRuns(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t)
	p.Write("tools.yaml", "lookup: {}\nrefund:\n  output: '{{ args.amount + }}'\n")
	agent := testkit.NewMock(t)
	p.Run(with(shop(refunded), M{"tools": "tools.yaml"}), agent.URL).Exits(2).Prints("tools.yaml:3", "args.amount +")
	testkit.Equal(t, "requests", len(agent.Seen("")), 0)
}

func TestAMistakeInAToolIsNotBlamedOnTheAgent(t *testing.T) {
	t.Parallel()
	for cause, scenario := range map[string]M{
		"odrers":           with(shop(refunded), M{"tools": M{"refund": M{"output": "{{ state.odrers }}"}}}),
		"as required":      with(shop(refunded), M{"tools": M{"refund": M{"responses": M{"when": "args.force == true", "error": "no"}}}}),
		"limt":             with(shop(refunded), M{"policies": M{"refund": M{"deny": "state.limt > 1"}}}),
		"stripe simulator": {"id": "s", "workflow": []M{{"task_description": "Pay.", "required_tools": []string{"stripe_charge"}}}},
	} {
		call := refund
		if scenario["tools"] == nil {
			call = testkit.CallTool("stripe_charge", nil)
		}
		run, sent := play(t, scenario, call)
		testkit.Contains(t, reason(run.Gives(record.Unscored)), cause)
		testkit.Equal(t, "turns", len(sent), 1)
	}
}
