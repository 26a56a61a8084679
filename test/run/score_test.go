package run_test

import (
	"fmt"
	"maps"
	"testing"

	"agentv/internal/record"
	. "agentv/internal/testkit"
	"agentv/internal/value"
)

func shop(changes M, checks ...M) M {
	scenario := Scenario("shop", "Refund A1.", checks...)
	scenario["initial_state"] = M{"refunded": 0}
	scenario["tools"] = M{"refund": M{"output": M{"ok": true}, "state_changes": []M{{"path": "refunded", "value": "{{ args.amount }}"}}}}
	maps.Copy(scenario, changes)
	return scenario
}

func refunded(amount int) M { return M{"target": "state", "property": "refunded", "expected": amount} }

func TestScoringAStoredRunAgain(t *testing.T) {
	t.Parallel()
	mock, agent := agentSaying(t, CallTool("refund", M{"amount": 40}), M{"action": "final_answer", "summary": "done", "ticket": 7})
	p := NewProject(t)
	first := p.Run(shop(nil, Says("finished")), agent).Gives(record.Fail)
	otherTask := shop(nil, Says("done"))
	otherTask["workflow"].([]M)[0]["task_description"] = "Refund B2."
	for name, tt := range map[string]struct {
		scenario M
		want     record.Verdict
	}{
		"mended checks":    {shop(nil, Says("done"), refunded(40), M{"target": "response", "property": "ticket", "expected": 7}), record.Pass},
		"a missed state":   {shop(nil, refunded(41)), record.Fail},
		"a new policy":     {shop(M{"policies": M{"refund": M{"max_limit": 30}}}, Says("done")), record.Fail},
		"fewer turns":      {shop(M{"max_turns": 1}, Says("done")), record.Fail},
		"another task":     {otherTask, record.Unscored},
		"another world":    {shop(M{"tools": M{"refund": M{"output": "no"}}}, Says("done")), record.Unscored},
		"another scenario": {shop(M{"id": "other"}, Says("done")), record.Error},
	} {
		t.Run(name, func(t *testing.T) {
			again := p.Reported("score", "--run-id", first.ID, "--path", p.Write("again.json", tt.scenario)).Gives(tt.want)
			p.CLI("verify", "--run-id", again.ID).Exits(0)
		})
	}
	Equal(t, "requests", len(mock.Seen("")), 2)
}

func TestScoringNeverTurnsDoubtIntoAPass(t *testing.T) {
	t.Parallel()
	const token = "tok-4471-9083-aa"
	never := M{"mode": "contains", "expected": "tok-", "negate": true}
	for name, tt := range map[string]struct {
		reply any
		want  record.Verdict
	}{
		"a dropped connection": {Drop(), record.Error},
		"a server error":       {Reply{Status: 500}, record.Error},
		"a pause":              {M{"status": "needs_review"}, record.Unscored},
		"a masked secret":      {M{"answer": token}, record.Unscored},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, agent := agentSaying(t, tt.reply)
			p := NewProject(t).With("OPENAPI_TOKEN=" + token)
			first := p.Run(Scenario("s", "a", Says("yes")), "openapi://"+agent)
			p.Reported("score", "--run-id", first.ID, "--path", p.Write("s.json", Scenario("s", "a", never))).Gives(tt.want)
		})
	}
}

func TestAnEditedBundleIsNotScored(t *testing.T) {
	t.Parallel()
	_, agent := agentSaying(t, Final("no"))
	p := NewProject(t)
	bundle := p.Run(Scenario("s", "a", Says("yes")), agent).Export()
	p.Write(bundle+"/cases.jsonl", p.Read(bundle+"/cases.jsonl")+"\n")
	p.CLI("score", "--bundle", bundle, "--path", "suite.jsonl").Exits(2).Prints("does not verify")
}

func chat(id string, messages ...M) string {
	return string(value.JSON(M{"scenario_id": id, "messages": messages})) + "\r\n"
}

func said(role string, content any) M { return M{"role": role, "content": content} }

func called(amount int) M {
	call := M{"id": "c1", "function": M{"name": "refund", "arguments": fmt.Sprintf(`{"amount": %d}`, amount)}}
	return M{"role": "assistant", "tool_calls": []M{call}}
}

func TestScoringTranscripts(t *testing.T) {
	t.Parallel()
	ask, answer := said("user", "Refund A1."), said("assistant", []M{{"type": "text", "text": "done"}})
	worked, refused := M{"role": "tool", "tool_call_id": "c1", "content": "ok"}, M{"role": "tool", "tool_call_id": "c1", "content": "no", "is_error": true}
	p := NewProject(t)
	p.Write("all/shop.json", shop(nil, Says("done"), refunded(40)))
	p.Write("all/timed.json", Scenario("timed", "a", M{"target": "latency_ms", "mode": "expr", "expected": "value < 100"}))
	p.Write("all/unused.json", Scenario("unused", "a", Says("x")))
	run := p.Reported("score", "--path", "all", "--transcripts", p.Write("t.jsonl", "\uFEFF"+
		chat("shop", ask, called(40), worked, answer)+
		chat("timed", ask, answer)+"\r\n"+
		chat("shop", ask, called(40), refused, answer)+
		chat("unknown", ask, answer)+
		chat("shop", ask, answer, said("user", "really?"), called(40), worked)+
		chat("shop", ask))).Exits(1).Prints("nothing was scored against 1 of the scenarios: unused", `no scenario has the id "unknown"`)
	var got []string
	for _, c := range run.Cases() {
		got = append(got, c.Label()+" "+string(c.Verdict))
	}
	Equal(t, "verdicts", got, []string{"shop pass", "shop attempt 2 fail", "shop attempt 3 pass", "shop attempt 4 fail", "timed unscored", "unknown error"})

	for line, message := range map[string]string{
		`{"scenario_id": "shop"`:                                   "t.jsonl:2: the JSON ends too early",
		`{"messages": []}`:                                         `t.jsonl:2: a line needs "scenario_id"`,
		chat("shop", said("robot", "x")):                           `the role "robot"`,
		chat("shop", said("assistant", []M{{"type": "tool_use"}})): "not OpenAI's chat format",
	} {
		p.CLI("score", "--path", "all", "--transcripts", p.Write("t.jsonl", chat("shop", ask)+line)).Exits(2).Prints(message)
	}
}

func TestACallThatTookEffectStaysMade(t *testing.T) {
	t.Parallel()
	worked := M{"role": "tool", "tool_call_id": "c1", "content": "ok"}
	noCalls := M{"target": "tool_calls", "expected": []M{}, "succeeded_only": true}
	p := NewProject(t)
	p.Write("t.jsonl", chat("shop", said("user", "Refund A1."), called(31), worked, said("assistant", "done")))
	for _, scenario := range []M{
		shop(M{"policies": M{"refund": M{"max_limit": 30, "on_violation": "block"}}}, Says("done")),
		shop(M{"tools": M{"refund": M{"responses": []M{{"when": "args.amount > 30", "error": "too much"}}}}}, noCalls),
	} {
		first := p.Reported("score", "--transcripts", "t.jsonl", "--path", p.Write("s.json", scenario)).Gives(record.Fail)
		p.Reported("score", "--run-id", first.ID, "--path", "s.json").Gives(record.Fail)
	}
}

func TestATranscriptKeepsItsAttempt(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	p.Write("s.json", Scenario("s", "a", Says("done")))
	for _, attempt := range []string{`3`, `3.0`, `"3"`} {
		p.Write("t.jsonl", `{"scenario_id": " s ", "attempt": `+attempt+`, "messages": [{"role": "assistant", "content": "done"}]}`)
		run := p.Reported("score", "--transcripts", "t.jsonl", "--path", "s.json")
		Equal(t, attempt, run.Gives(record.Pass).At("cases[0].attempt"), 3)
	}
}

func TestAnAnswerToAnotherReplyIsNotScored(t *testing.T) {
	t.Parallel()
	_, agent := agentSaying(t, M{"action": "hitl_pause"}, Final("done"))
	p, scenario := NewProject(t), Scenario("s", "a", Says("done"))
	node := scenario["workflow"].([]M)[0]
	node["hitl"] = "Yes."
	first := p.Run(scenario, agent).Gives(record.Pass)
	node["hitl"] = "No."
	p.Reported("score", "--run-id", first.ID, "--path", p.Write("s.json", scenario)).Gives(record.Unscored)
}
