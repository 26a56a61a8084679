package rest_test

import (
	"fmt"
	"strings"
	"testing"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/rest"
	"agentv/internal/record"
	"agentv/internal/testkit"
)

func TestRepliesWithNothingToPoll(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, c := range []struct {
		reply any
		want  string
	}{
		// Answers.
		{`approved`, "final_answer: approved"},
		{`failed`, "final_answer: failed"},
		{`"approved"`, "final_answer: approved"},
		{with(200, `[1] approved`, "Content-Type", "text/html"), "final_answer: [1] approved"},
		{with(200, "f\xfcr Zo\xeb", "Content-Type", "text/plain; charset=ISO-8859-1"), "final_answer: für Zoë"},
		{"\xef\xbb\xbf{\"answer\": 42}", "final_answer: 42"},
		{`{"Status": "Completed", "message": "m", "Answer": "a"}`, "final_answer: a"},
		{`{"answer": "", "message": "request approved"}`, "final_answer: "},
		{`{"decision_reason": "", "answer": null, "message": "m"}`, "final_answer: m"},
		{`{"status": "ok", "message": "OK", "data": {"reply": "a"}}`, "final_answer: a"},
		{`{"result": "approved", "message": "m"}`, "final_answer: m"},
		{`{"result": "Paris", "message": "m"}`, "final_answer: Paris"},
		{`{"result": "Running shoes"}`, "final_answer: Running shoes"},
		{`{"result": "The error in your review is fixed."}`, "final_answer: The error in your review is fixed."},
		{`{"status": "completed", "result": {"order": "A1", "status": "cancelled"}}`, `final_answer: {"order":"A1","status":"cancelled"}`},
		{`{"status": "rejected", "success": false, "message": "m"}`, "final_answer: m"},
		{`{"answer": "a", "error": {"code": 0, "message": ""}}`, "final_answer: a"},
		{`[{"output": "a"}]`, "final_answer: a"},
		{`{"output": {"content": "a", "type": "ai"}, "metadata": {}}`, "final_answer: a"},
		{testkit.Chat("a"), "final_answer: a"},
		{`{"content": [{"type": "thinking", "thinking": "t"}, {"type": "text", "text": "a"}], "stop_reason": "end_turn"}`, "final_answer: a"},
		{`{"candidates": [{"content": {"role": "model", "parts": [{"text": "t", "thought": true}, {"text": "a"}]}}]}`, "final_answer: a"},
		{`{"message": {"role": "assistant", "content": "a"}, "done": true}`, "final_answer: a"},
		{`{"messages": [{"type": "human", "content": "q"}, {"type": "ai", "content": "t"}, {"type": "ai", "content": "a"}]}`, "final_answer: a"},
		{`{"status": "completed", "output": [{"type": "reasoning"}, {"role": "assistant", "content": [{"type": "output_text", "text": "a"}]}]}`, "final_answer: a"},
		{`{"task": {"status": {"state": "TASK_STATE_COMPLETED"}, "artifacts": [{"parts": [{"text": "a"}]}]}}`, "final_answer: a"},
		{`{"result": {"status": {"state": "completed", "message": {"role": "agent", "parts": [{"kind": "text", "text": "a"}]}}}}`, "final_answer: a"},
		{`{"data": {"status": "succeeded", "outputs": {"text": "a"}}}`, "final_answer: a"},
		{with(202, `{"status": "completed", "answer": "a"}`), "final_answer: a"},

		// Answers in doubt.
		{`{"job_id": "j1", "message": "Job submitted"}`, "final_answer?: Job submitted"},
		{`{"status": "LOAN_FROZEN", "message": "m"}`, "final_answer?: m"},
		{`{"status": "We could not reach the model in time", "message": "m"}`, "final_answer?: m"},
		{`{"status": "completed", "answer": "a", "error": "step 2 failed"}`, "final_answer?: a"},
		{`{"choices": [{"finish_reason": "length", "message": {"role": "assistant", "content": "a"}}]}`, "final_answer?: a"},
		{M{"task_description": task}, "final_answer?: …"},

		{`{"status": "success", "result": {"status": "failed", "message": "m"}}`, "final_answer?: m"},
		{`{"output": {"status": "failed", "message": "m"}}`, "final_answer?: m"},
		{`{"data": {"attributes": {"status": "failed"}}}`, "final_answer?: …"},

		// Pauses.
		{`{"status": {"value": "pending"}, "message": "m"}`, "hitl_pause: m"},
		{`{"status": "pending", "message": "m"}`, "hitl_pause: m"},
		{`{"loan_status": "needsApproval", "prompt": "p", "message": "m"}`, "hitl_pause: p"},
		{`{"decision": "manual review"}`, "hitl_pause: …"},
		{`{"application": {"status": "pending_review"}}`, "hitl_pause: …"},
		{`{"messages": [], "__interrupt__": [{"value": "p"}]}`, "hitl_pause: p"},
		{`{"status": "completed", "output": [{"type": "mcp_approval_request"}]}`, "hitl_pause: …"},

		// The agent's own reports of failure.
		{`{"status": "failed", "error": {"message": "e"}, "answer": "a"}`, "error: e"},
		{`{"status": "success", "data": {"status": "failed", "error": "e"}}`, "error: e"},
		{`{"status": "KAPUT", "error": "e"}`, "error: e"},
		{`{"status": "COMPLETED", "error": "e"}`, "error: e"},
		{`{"status": "not_completed", "message": "m"}`, "error: m"},
		{`{"status": 500, "message": "m"}`, "error: m"},
		{`{"statusCode": 502, "body": "b"}`, "error: …"},
		{`{"job_status": "crashed", "result": "ok"}`, "error: …"},
		{`{"__error__": {"error": "E", "message": "e"}}`, "error: e"},
		{`{"success": false, "message": "m"}`, "error: m"},
		{`{"data": null, "errors": [{"message": "e"}]}`, "error: …"},
		{`{"result": {"isError": true, "content": [{"type": "text", "text": "e"}]}}`, "error: e"},
		{`{"done": true, "error": {"code": 1, "message": "e"}}`, "error: e"},
		{`{"result": "payment failed"}`, "error: payment failed"},
		{`{"status": 200, "state": "failed", "message": "m"}`, "error: m"},
		{`{"status": "ok", "data": {"state": "erroring", "message": "m"}}`, "error: m"},
		{`{"status": "unfinished", "message": "m"}`, "error: m"},
		{`{"Success": "false", "message": "m"}`, "error: m"},
		{`{"errors": [{"message": "e"}], "extensions": {}}`, "error: …"},

		// No usable answer.
		{with(200, "Please <b>sign in</b>", "Content-Type", "text/html"), malformed + "HTML page…"},
		{`<?xml version="1.0"?><html>Sign in</html>`, malformed + "HTML page…"},
		{with(500, `{"status": "completed", "answer": "a"}`), "error!: a"},
		{with(422, `{"detail": "too large"}`), "error!: too large"},
		{with(304, nil), "error!: "},
		{``, malformed + "an empty body"},
		{with(204, nil), malformed},
		{`null`, malformed},
		{`{}`, malformed},
		{`{"answer": null}`, malformed},
		{`{"job_id": "j1", "created_at": 5}`, malformed + "nothing to poll…"},
		{M{"task_description": task, "id": 1}, malformed},
		{strings.Repeat(`{"messages": [{"role": "ai", "content": `, 60) + "null" + strings.Repeat("}]}", 60), malformed + "no answer…"},
		{`{"status": "running", "message": "approved"}`, malformed + "nothing to poll…"},
		{`{"status": "success", "data": {"status": "queued"}}`, malformed},
		{`{"done": false, "response": "par"}`, malformed},
		{with(202, `{"status": "ok", "message": "approved"}`), malformed},
		{with(202, `{"status": "accepted"}`), malformed},
		{with(202, `thanks`), malformed},
		{`{"status": "comp`, malformed + "broken JSON…"},
		{`{"status": "failed", "status": "ok"}`, malformed + "twice…"},
		{`{"answer": "a"}` + "\n" + `{"error": "e"}`, malformed},
		{strings.Repeat("[", 5000) + strings.Repeat("]", 5000), malformed + "nested…"},
		{"\n<!DOCTYPE html><p>Sign in", malformed + "HTML page…"},
		{with(200, "<form>Sign in</form>", "Content-Type", "text/html"), malformed + "HTML page…"},
		{"\x1f\x8b\x08\x00\x00", malformed + "not text…"},
		{with(200, "data: {}\n\n", "Content-Type", "text/event-stream"), malformed + "sse://…"},
		{`{"messages": [{"role": "assistant", "content": "old"}, {"role": "user", "content": "q"}]}`, malformed + "no answer…"},
		{`{"choices": [{"message": {"role": "assistant", "content": null}}]}`, malformed + "no answer…"},
		{`{"answer": "a", "tool_calls": [{"fn": "refund"}]}`, malformed + "names no tool…"},
	} {
		t.Run(record.Clip(fmt.Sprint(c.reply), 60), func(t *testing.T) {
			r.On("POST /agent", c.reply)
			o := r.ask()
			o.t = t
			o.is(c.want)
		})
	}
}

func TestAnUnusableBodyHasTheErrorAction(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, body := range []string{"", "<html></html>", `{"torn`} {
		r.On("POST /agent", body)
		testkit.Equal(t, body, r.ask().is(malformed).Action, record.ActionError)
	}
}

func TestARedirectIsNeverMistakenForTheAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.On("GET /v2", `{"status": "ok"}`).On("POST /v2", `{"answer": "a"}`).On("GET /sso/login", `{"message": "Please sign in"}`)
	r.On("POST /agent", with(301, nil, "Location", "/v2"), with(302, nil, "Location", "/sso/login"))
	r.ask().is("final_answer: a")
	r.ask().is("error security_unauthorized_access: …")
}

func TestStructuredAnswersShowOnlyTheirOwnValues(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	payload := M{"note": "was it approved before", "amount": int64(5), "options": []any{"grant", "deny"}, "text": "spam"}
	for reply, want := range map[string][]string{
		`{"approved": false, "limit": 9007199254740993, "none": null}`:                         {"false", "9007199254740993"},
		`{"answer": "{\"approved\": false}"}`:                                                  {"false"},
		`{"score": 1, "request": {"amount": 5, "options": ["grant", "deny"]}}`:                 {"1"},
		`{"choice": "deny", "asked": "was it approved before"}`:                                {"deny"},
		`{"log": "got: was it approved before", "text": "spam"}`:                               {"got: "},
		`{"verdict": "no", "tool_calls": [{"name": "approve"}]}`:                               {"no"},
		`{"n": 1, "you_sent": {"as": ["spam"]}, "log": [{"role": "user", "content": "deny"}]}`: {"user", "1"},
		`{"output": {"amount": 5}}`:                                                            {},
		`{"output": [{"text": "hit", "score": 2}, {"text": "other", "score": 1.5}]}`:           {"2", "hit", "1.5", "other"},
	} {
		r.On("POST /agent", reply)
		got := r.open().send(agent.Turn{Text: task, Payload: payload}).is("final_answer: …")
		if testkit.Equal(t, reply, got.Values, want); got.Values == nil {
			t.Errorf("%s is not marked as structured", reply)
		}
	}
}

func TestOverridesAndPaths(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.options = M{"mapping_overrides": M{"frozen": "error", "APPROVED": "hitl_pause", "7": "completed", "gone": "final_answer"}}
	r.metadata = M{"overrides": M{"Frozen": "HITL_PAUSE"}}
	for _, c := range []struct {
		reply any
		want  string
	}{
		{`{"state": "FROZEN", "message": "m"}`, "hitl_pause: m"},
		{`{"status": "completed", "result": "approved", "message": "m"}`, "hitl_pause: m"},
		{`{"status": "not approved", "message": "m"}`, "final_answer: m"},
		{`{"status": 7, "message": "m"}`, "final_answer: m"},
		{with(410, `{"status": "gone", "message": "m"}`), "final_answer: m"},
	} {
		r.On("POST /agent", c.reply)
		r.ask().is(c.want)
	}

	r.metadata = M{"status_path": "meta.step", "answer_path": "$.out[0].said"}
	for reply, want := range map[string]string{
		`{"status": "pending", "meta": {"step": "done"}, "out": [{"said": "a"}]}`: "final_answer: a",
		`{"status": "done", "out": [{"said": "a"}]}`:                              "final_answer?: a",
		`{"status": "failed", "out": [{"said": "a"}]}`:                            "error: …",
		`{"meta": {"step": "done"}, "answer": "a"}`:                               malformed + "answer_path…",
	} {
		r.On("POST /agent", reply)
		r.ask().is(want)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for want, options := range map[string]M{
		`"X" maps to "pause"`: {"overrides": M{"X": "pause"}},
		"listed twice":        {"overrides": M{"X": "error", "x": "processing"}},
		"answer_path":         {"answer_path": "a..b"},
		"has {task}, which":   {"payload_template": M{"q": "{task}"}},
		"poll_url":            {"poll_url": "ftp://127.0.0.1/{id}"},
		"payload_template":    {"payload_template": "{task_description}"},
	} {
		r.options = options
		_, err := rest.Connect(r.target())
		testkit.Contains(t, fmt.Sprint(err), want)
	}
	r.options, r.metadata = M{"overides": M{}, "description": "Loans"}, M{"overrides": []any{"X"}}
	r.ask().is("error infra_simulator_exception: metadata.overrides: must be an object…")
	testkit.Equal(t, "notes", r.notes, []string{`the agent's option "overides" has no effect; did you mean "overrides"?`})
}

func TestReportedCallsAndTokens(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first := `{"id": "c1", "function": {"name": "look", "arguments": "{\"order\": 7}"}, "result": "found"}`
	r.On("POST /agent",
		`{"answer": "a", "usage": {"prompt_tokens": 3, "completion_tokens": 4}, "tool_calls": [`+first+`]}`,
		`{"answer": "a", "tool_calls": [`+first+`, {"tool": "pay", "args": {}, "error": "no funds"}, "ping", "ping"]}`,
		`{"messages": [{"type": "ai", "content": "", "tool_calls": [{"name": "old"}]}, {"type": "human", "content": "q"},
			{"type": "ai", "content": "", "tool_calls": [{"id": "c9", "name": "new", "args": {"n": 1}}]},
			{"type": "tool", "tool_call_id": "c9", "content": "no", "status": "error"}, {"type": "ai", "content": "a"}]}`)
	k := r.open()
	for i, want := range [][]record.Call{
		{{Name: "look", Arguments: M{"order": 7}, Result: "found"}},
		{{Name: "pay", Result: "no funds", Failed: true}, {Name: "ping"}, {Name: "ping"}},
		{{Name: "new", Arguments: M{"n": 1}, Result: "no", Failed: true}},
	} {
		for i := range want {
			want[i].Reported = true
		}
		got := k.send(agent.Turn{Text: task}).is("final_answer: a")
		testkit.Equal(t, "calls", got.Reported, want)
		if i == 0 {
			testkit.Equal(t, "tokens", got.Tokens, record.Tokens{Input: 3, Output: 4})
		}
	}
}
