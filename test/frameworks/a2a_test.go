package frameworks_test

import (
	"testing"

	"agentv/internal/record"
	. "agentv/internal/testkit"
)

const cardRoute = "GET /.well-known/agent-card.json"

func card(url string, streams bool) M {
	return M{"capabilities": M{"streaming": streams}, "supportedInterfaces": []M{{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}}}
}

func a2aServer(t *testing.T, streams bool, replies ...any) *Mock {
	m := NewMock(t)
	return m.On(cardRoute, card(m.URL+"/rpc", streams)).On("POST /rpc", replies...)
}

func rpc(result M) M { return M{"jsonrpc": "2.0", "id": 1, "result": result} }

func parts(text string) M { return M{"role": "ROLE_AGENT", "parts": []M{{"text": text}}} }

func a2aTask(state, said string, artifacts ...M) M {
	return M{"id": "t1", "contextId": "c1", "status": M{"state": "TASK_STATE_" + state, "message": parts(said)}, "artifacts": artifacts}
}

func taskIs(state, said string, artifacts ...M) M {
	return rpc(M{"task": a2aTask(state, said, artifacts...)})
}

func becomes(state, said string) M {
	return rpc(M{"statusUpdate": M{"taskId": "t1", "status": a2aTask(state, said)["status"]}})
}

func chunk(text string, appends bool) M {
	return rpc(M{"artifactUpdate": M{"taskId": "t1", "append": appends, "artifact": M{"artifactId": "a", "parts": []M{{"text": text}}}}})
}

func TestEndingsOfAnA2ATask(t *testing.T) {
	t.Parallel()
	working := taskIs("WORKING", "")
	data := func(v M) M { return M{"parts": []M{{"data": v}}} }
	for name, row := range map[string]struct {
		replies []any
		outcome
	}{
		"a bare message":      {[]any{rpc(M{"message": parts("Refunded.")})}, outcome{record.Pass, ""}},
		"a status message":    {[]any{taskIs("COMPLETED", "Refunded.")}, outcome{record.Pass, ""}},
		"polled":              {[]any{working, rpc(a2aTask("WORKING", "")), rpc(a2aTask("COMPLETED", "", parts("Refunded.")))}, outcome{record.Pass, ""}},
		"in chunks":           {[]any{sse(working, chunk("Refu", false), chunk("nded.", true), becomes("COMPLETED", "Bye."))}, outcome{record.Pass, ""}},
		"a replaced artifact": {[]any{sse(working, chunk("Refunded.", false), chunk("Denied.", false), becomes("COMPLETED", ""))}, outcome{record.Fail, "Denied."}},
		"said while working":  {[]any{sse(working, becomes("WORKING", "Refunded."), rpc(M{"message": parts("Refunded.")}), becomes("COMPLETED", ""))}, outcome{record.Fail, ""}},
		"a short stream":      {[]any{sse(working, chunk("Refunded.", false)), rpc(a2aTask("FAILED", "No funds."))}, outcome{record.Fail, "No funds."}},
		"a cut stream":        {[]any{sse(working, chunk("Refunded.", false), `data: {"res`)}, outcome{record.Error, ""}},
		"data":                {[]any{taskIs("COMPLETED", "", data(M{"outcome": "Refunded"}))}, outcome{record.Pass, ""}},
		"only a key says it":  {[]any{taskIs("COMPLETED", "", data(M{"Refunded": false}))}, outcome{record.Fail, ""}},
		"rejected":            {[]any{taskIs("REJECTED", "", parts("Refunded."))}, outcome{record.Fail, "rejected"}},
		"canceled":            {[]any{taskIs("CANCELED", "", parts("Refunded."))}, outcome{record.Fail, "canceled"}},
		"needs a login":       {[]any{taskIs("AUTH_REQUIRED", "Sign in.", parts("Refunded."))}, outcome{record.Unscored, "Sign in."}},
		"an RPC error":        {[]any{M{"error": M{"code": -32603, "message": "Refunded."}}}, outcome{record.Error, "-32603"}},
		"our own message":     {[]any{rpc(M{"message": M{"role": "ROLE_USER", "parts": []M{{"text": "Refunded."}}}})}, outcome{record.Error, "neither"}},
		"not A2A":             {[]any{M{"answer": "Refunded."}}, outcome{record.Error, "not an A2A task"}},
		"a server error":      {[]any{Reply{Status: 500}}, outcome{record.Error, "HTTP 500"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			row.check(t, NewProject(t).Run(Scenario("s", "Refund A1.", Says("Refunded")), "a2a://"+a2aServer(t, true, row.replies...).URL))
		})
	}
}

func TestAnA2AReplyContinuesItsTaskAndTheNextNodeItsContext(t *testing.T) {
	t.Parallel()
	asks := taskIs("INPUT_REQUIRED", "Sure?")
	m := a2aServer(t, true, sse(asks), sse(asks, chunk("Refunded.", false), becomes("COMPLETED", "")), sse(taskIs("COMPLETED", "Bye.")))
	NewProject(t).Run(M{"id": "s", "workflow": []M{
		{"task_description": "Refund A1.", "hitl": []string{"Yes."}, "expected_outcome": []M{is("Refunded.")}},
		{"task_description": "Thanks.", "expected_outcome": []M{is("Bye.")}},
	}}, "a2a://"+m.URL).Gives(record.Pass)
	var ids []any
	for _, request := range m.Seen("POST /rpc") {
		ids = append(ids, []any{At(request.JSON, "params.message.contextId"), At(request.JSON, "params.message.taskId")})
	}
	Equal(t, "ids", ids, [][]any{{nil, nil}, {"c1", "t1"}, {"c1", nil}})
}

func TestADraftFromBeforeAPauseIsNotTheAnswer(t *testing.T) {
	t.Parallel()
	draft := parts("Refunded.")
	for closing, want := range map[string]string{"Called off.": "Called off.", "": "Refunded."} {
		done := a2aTask("COMPLETED", closing, draft)
		m := a2aServer(t, false, taskIs("INPUT_REQUIRED", "Send this?", draft), rpc(done))
		NewProject(t).Run(asking("s", "Refund A1.", []any{"Well."}, is(want)), "a2a://"+m.URL).Gives(record.Pass)
	}
}

func TestFindingAnA2AAgentByItsCard(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		path, route string
		card        M
		outcome
	}{
		"the card's own URL":      {"/cards/a.json", "GET /cards/a.json", card("/rpc", false), outcome{record.Pass, ""}},
		"the older name":          {"", "GET /.well-known/agent.json", M{"url": "/rpc", "protocolVersion": "0.2.5"}, outcome{record.Pass, ""}},
		"the interface's URL":     {"/rpc", cardRoute, card("/rpc", false), outcome{record.Pass, ""}},
		"another agent's card":    {"/agents/billing", cardRoute, card("/rpc", false), outcome{record.Error, "no agent card"}},
		"only gRPC":               {"", cardRoute, M{"url": "/rpc", "preferredTransport": "GRPC"}, outcome{record.Error, "offers GRPC 0.3"}},
		"a version that it lacks": {"#0.3", cardRoute, card("/rpc", false), outcome{record.Error, "offers JSONRPC 1.0"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := NewMock(t).On(row.route, row.card).On("POST /rpc", taskIs("COMPLETED", "Refunded."))
			row.check(t, NewProject(t).Run(Scenario("s", "Refund A1.", Says("Refunded")), "a2a://"+m.URL+row.path))
		})
	}
}

func TestACardCannotSendCredentialsToAnotherOrigin(t *testing.T) {
	t.Parallel()
	other := a2aServer(t, false, taskIs("COMPLETED", "Refunded."))
	m := NewMock(t).On(cardRoute, card(other.URL+"/rpc", false))
	run := NewProject(t).With("OPENAPI_TOKEN=token-0123456789").Run(Scenario("s", "Refund A1.", Says("Refunded")), "a2a://"+m.URL, "--attempts", "5")
	run.Exits(0).Prints("another origin")
	Equal(t, "card requests", len(m.Seen(cardRoute)), 1)
	Equal(t, "tokens", []string{m.Seen("")[0].Header.Get("Authorization"), other.Seen("")[0].Header.Get("Authorization")}, []string{"Bearer token-0123456789", ""})
}
