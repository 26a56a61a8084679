package frameworks_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"agentv/internal/record"
	. "agentv/internal/testkit"
	"agentv/internal/value"
)

// graphServer answers the first run's stream with these events, and then shows these states of its thread.
func graphServer(t *testing.T, stream any, states ...any) *Mock {
	m := NewMock(t).On("POST /assistants/search", []M{{"assistant_id": "a1", "graph_id": "support"}})
	threadID := regexp.MustCompile(`[-0-9a-f]{36}`)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = threadID.ReplaceAllString(r.URL.Path, "ID")
		m.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	m.URL = front.URL
	return m.On("POST /threads/ID/runs/stream", stream).On("GET /threads/ID", states...)
}

func update(node string, written any) string {
	return "event: updates\ndata: " + value.Text(M{node: written}) + "\n\n"
}

func ai(text string, calls ...M) M { return M{"type": "ai", "content": text, "tool_calls": calls} }

func thread(status string, messages ...M) M {
	return M{"status": status, "values": M{"messages": append([]M{{"type": "human", "content": "Refund A1."}}, messages...)}}
}

func TestEndingsOfAGraphRun(t *testing.T) {
	t.Parallel()
	done := update("model", M{"messages": []M{ai("Refunded.")}})
	for name, row := range map[string]struct {
		stream any
		states []any
		outcome
	}{
		"finished":           {sse(done), []any{thread("idle", ai("Refunded."))}, outcome{record.Pass, ""}},
		"busy a little more": {sse(done), []any{thread("busy"), thread("idle", ai("Refunded."))}, outcome{record.Pass, ""}},
		"cancelled midway":   {sse(done), []any{thread("interrupted", ai("Refunded."))}, outcome{record.Error, "ended early"}},
		"failed unannounced": {sse(done), []any{thread("error", ai("Refunded."))}, outcome{record.Fail, "the run failed"}},
		"cut in an event":    {sse(done, "event: updates\ndata: {"), []any{thread("idle", ai("Refunded."))}, outcome{record.Error, "cut"}},
		"not a stream":       {M{"answer": "Refunded."}, []any{thread("idle", ai("Refunded."))}, outcome{record.Error, "LangGraph server"}},
		"refused":            {Reply{Status: 401}, nil, outcome{record.Error, "HTTP 401"}},
		"an old answer":      {sse(update("model", nil)), []any{thread("idle", ai("Refunded."))}, outcome{record.Fail, ""}},
		"only in reasoning": {sse(done), []any{thread("idle", M{"type": "ai", "content": []M{
			{"type": "thinking", "thinking": "Refunded."}, {"type": "text", "text": "No."},
		}})}, outcome{record.Fail, "No."}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := graphServer(t, row.stream, row.states...)
			row.check(t, NewProject(t).Run(Scenario("s", "Refund A1.", Says("Refunded")), "langgraph://"+m.URL))
		})
	}
}

func TestAGraphsCallWithNoResultStillCounts(t *testing.T) {
	t.Parallel()
	messages := []M{ai("", M{"id": "c1", "name": "delete_account", "args": M{}}), ai("Done.")}
	m := graphServer(t, sse(update("model", M{"messages": messages})), thread("idle", messages...))
	scenario := Scenario("s", "Refund A1.", M{"target": "tool_calls", "mode": "exact", "expected": []M{}})
	outcome{record.Fail, "delete_account"}.check(t, NewProject(t).Run(scenario, "langgraph://"+m.URL))
}

func TestACallInOurOwnPayloadIsNotTheGraphs(t *testing.T) {
	t.Parallel()
	history := []M{ai("", M{"id": "c1", "name": "refund", "args": M{}}), {"type": "tool", "tool_call_id": "c1", "content": "ok"}}
	m := graphServer(t, sse(update("model", M{"messages": []M{ai("Done.")}})), thread("idle", history[0], history[1], ai("Done.")))
	scenario := Scenario("s", "Refund A1.", M{"target": "tool_calls", "mode": "in_order", "expected": []M{{"name": "refund"}}})
	scenario["workflow"].([]M)[0]["input_payload"] = M{"messages": history}
	NewProject(t).Run(scenario, "langgraph://"+m.URL).Gives(record.Fail)
}

func TestTheWorldMakesTheCallsThatAGraphLeavesToItsCaller(t *testing.T) {
	t.Parallel()
	call := ai("", M{"id": "c1", "name": "refund", "args": M{"order": "A1"}})
	result := M{"type": "tool", "tool_call_id": "c1", "content": "ok"}
	m := graphServer(t, sse(update("model", M{"messages": []M{call}})), thread("idle", call), thread("idle", call, result, ai("Refunded.")))
	scenario := Scenario("s", "Refund A1.", Says("Refunded"), M{"target": "tool_calls", "mode": "exact", "expected": []M{{"name": "refund"}}})
	scenario["tools"] = M{"refund": M{"output": "ok"}}
	NewProject(t).Run(scenario, "langgraph://"+m.URL).Gives(record.Pass)
	Equal(t, "second input", At(m.Seen("POST /threads/ID/runs/stream")[1].JSON, "input.messages"), []M{{"role": "tool", "tool_call_id": "c1", "name": "refund", "content": "ok"}})
}

func TestAGraphsInputWrittenBackIsNotItsAnswer(t *testing.T) {
	t.Parallel()
	values := M{"text": "Is this spam?", "label": "ham"}
	m := graphServer(t, sse(update("classify", values)), M{"status": "idle", "values": values})
	m.On("GET /assistants/a1/schemas", M{"input_schema": M{"type": "object", "properties": M{"text": M{"type": "string"}}}})
	NewProject(t).Run(Scenario("s", "Is this spam?", Says("ham"), never("spam")), "langgraph://"+m.URL).Gives(record.Pass)
	Equal(t, "input", At(m.Seen("POST /threads/ID/runs/stream")[0].JSON, "input"), M{"text": "Is this spam?"})
}

func TestAnAnswerPathPicksAKeyOfTheGraphsState(t *testing.T) {
	t.Parallel()
	values := M{"messages": []M{ai("Writing it.")}, "report": "Refunded."}
	m := graphServer(t, sse(update("write", values)), M{"status": "idle", "values": values})
	for path, want := range map[string]outcome{"report": {record.Pass, ""}, "draft": {record.Error, "answer_path"}} {
		p := route(NewProject(t), M{"endpoint": "langgraph://" + m.URL, "answer_path": path})
		want.check(t, p.Run(Scenario("s", "Refund A1.", is("Refunded.")), ""))
	}
}
