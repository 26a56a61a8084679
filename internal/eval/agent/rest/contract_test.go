package rest_test

import (
	"context"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/rest"
	"agentv/internal/record"
	"agentv/internal/testkit"
)

const (
	text     = `{"type": "string"}`
	question = `{"required": ["question"], "properties": {"question": ` + text + `}}`
)

func TestTheTaskIsFittedToTheSchema(t *testing.T) {
	t.Parallel()
	user := []M{{"role": "user", "content": task}}
	for schema, want := range map[string]any{
		`{"properties": {"model": TEXT, "Prompt": {"anyOf": [TEXT, {"type": "null"}]}, "sessionId": TEXT}}`:                 M{"Prompt": task, "sessionId": "s1"},
		`{"required": ["frage"], "properties": {"frage": TEXT, "description": TEXT, "user_id": TEXT}}`:                      M{"frage": task},
		`{"properties": {"task": {"type": "string", "enum": ["x"]}, "text": TEXT, "thread_id": {"type": "integer"}}}`:       M{"text": task},
		`{"allOf": [{"$ref": "#/q"}, {"required": ["v"], "properties": {"v": {"const": 2}, "stream": {"default": true}}}]}`: M{"question": task, "v": 2, "stream": false},
		`{"oneOf": [{"required": ["n"], "properties": {"n": {"type": "number"}}}, {"$ref": "#/q"}]}`:                        M{"question": task},
		`{"required": ["input"], "properties": {"input": {"$ref": "#/q"}, "conversation_id": TEXT}}`:                        M{"input": M{"question": task}, "conversation_id": "s1"},
		`{"required": ["messages"], "properties": {"messages": {"type": "array", "items": {"type": "object"}}}}`:            M{"messages": user},
		`{"properties": {"messages": {"type": "array", "items": {"properties": {"type": {"enum": ["ai", "human"]}, "content": TEXT}}}}}`: M{
			"messages": []M{{"type": "human", "content": task}},
		},
		`{"required": ["message", "history"], "properties": {"message": TEXT, "history": {"type": "array"}, "mcp_url": TEXT}}`: M{
			"message": task, "history": []M{}, "mcp_url": "http://127.0.0.1:1/mcp",
		},
		`{"type": "array", "items": {"properties": {"role": TEXT, "content": TEXT}}}`: user,
		`TEXT`:                       task,
		`{"type": "object"}`:         M{"task_description": task},
		`{"$ref": "other.yaml#/In"}`: M{"task_description": task},
	} {
		r := newRig(t)
		r.On("GET /openapi.json", document(`"/agent": `+post(strings.ReplaceAll(schema, "TEXT", text)), `"q": `+question)).On("POST /agent", done)
		r.ask().is("final_answer: a")
		testkit.Equal(t, schema, r.posted("/agent"), []any{want})
	}
}

func TestQueriesAndForms(t *testing.T) {
	t.Parallel()
	const q = `{"name": "q", "in": "query", "required": true, "schema": ` + text + `}`
	content := func(mediaType, schema string) string {
		return `"requestBody": {"content": {"` + mediaType + `": {"schema": ` + schema + `}}}`
	}
	encoded := "Decide+loan+seven%2C+please."
	for operation, want := range map[string]string{
		`"parameters": [` + q + `]`: "?q=" + encoded + " ",
		`"parameters": [{"name": "session_id", "in": "query"}], ` + content("application/json", question): `?session_id=s1 {"question":"` + task + `"}`,
		content("application/x-www-form-urlencoded", question):                                            "? question=" + encoded,
		`"parameters": [{"name": "text", "in": "formData", "type": "string", "required": true}]`:          "? text=" + encoded,
		content("text/plain", text):              "? " + task,
		content("multipart/form-data", question): `name="question"` + "\r\n\r\n" + task,
	} {
		r := newRig(t)
		r.On("GET /openapi.json", document(`"/agent": {"post": {`+operation+`}}`)).On("POST /agent", done)
		r.ask().is("final_answer: a")
		sent := r.Seen("POST /agent")[0]
		testkit.Contains(t, "?"+sent.URL.RawQuery+" "+sent.Text, want)
	}
}

func TestTheContractIsCheckedInEveryDialect(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.On("POST /agent", done).On("GET /openapi.json", document(
		`"/agent": `+post(`{"$ref": "#/components/schemas/In"}`)+`, "/broken": {"post": 7, "get": {"parameters": {"$ref": 1}}}, "/broken": null`,
		`"components": {"schemas": {"Bad": {"type": "nonsense", "properties": 1}, "In": {"required": ["id", "amount"], "additionalProperties": false, "properties": {
			"id": {"readOnly": true}, "amount": {"type": "number", "minimum": 0, "exclusiveMinimum": true},
			"note": {"type": "string", "nullable": true, "required": true, "pattern": "^(?!x)"}, "next": {"$ref": "#/components/schemas/In"},
			"lost": {"$ref": "#/nowhere"}, "kind": {"oneOf": [{"type": "number"}, {"type": "integer"}]}}}}}`))
	for payload, want := range map[string]string{
		`{"amount": 1, "note": null, "lost": 1, "kind": 1, "next": {"amount": 2}}`: "final_answer: a",
		`{"amount": 0}`:                        malformed + "amount: …",
		`{"amount": 1, "note": 5}`:             malformed + "note: …",
		`{"amount": 1, "next": {"note": "n"}}`: malformed + "next: missing property 'amount'",
		`{"amount": 1, "amuont": 1}`:           malformed + "amuont…",
	} {
		r.open().send(agent.Turn{Payload: testkit.Parse(t, payload)}).is(want)
	}
	r.ask().is(malformed + "amount…input_payload…")
	testkit.Equal(t, "POSTs", len(r.posted("/agent")), 1)
}

func TestTheOperationIsFound(t *testing.T) {
	t.Parallel()
	ask := post(question)
	for name, c := range map[string]struct{ endpoint, at, document, posted string }{
		"under a parent":      {"/api/v1/ask", "/api/openapi.json", document(`"/api/v1/ask": ` + ask), "/api/v1/ask"},
		"in a mounted app":    {"/sub/ask", "/sub/openapi.json", document(`"/ask": ` + ask + `, "/chat": {"post": {}}`), "/sub/ask"},
		"with a final slash":  {"/ask", "/openapi.json", document(`"/ask/": ` + ask + `, "/chat": {"post": {}}`), "/ask/"},
		"by a path parameter": {"/bots/b1/ask", "/openapi.json", document(`"/bots/{bot}/ask": ` + ask + `, "/chat": {"post": {}}`), "/bots/b1/ask"},
		"under a server's path, on our own host": {
			"", "/openapi.json", document(`"/ask": `+ask, `"servers": [{"url": "https://agent.invalid/{v}", "variables": {"v": {"default": "v2"}}}]`), "/v2/ask",
		},
		"among chores":     {"/", "/openapi.json", document(`"/login": ` + ask + `, "/ask/stream": ` + ask + `, "/users": {"post": {}}, "/ask": ` + ask), "/ask"},
		"named by its URL": {"/docs/openapi.json", "/docs/openapi.json", document(`"/ask": `+ask, `"servers": [{"url": "/"}]`), "/ask"},
		"in Swagger 2.0": {
			"/v1/ask", "/swagger.json",
			`{"swagger": "2.0", "basePath": "/v1", "definitions": {"In": ` + question + `},
			  "paths": {"/ask": {"post": {"parameters": [{"in": "body", "name": "b", "schema": {"$ref": "#/definitions/In"}}]}}}}`, "/v1/ask",
		},
		"in YAML": {"/ask", "/openapi.yaml", "openapi: 3.0.3\npaths:\n  /ask: " + ask + "\n", "/ask"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.path = c.endpoint
			r.On("GET "+c.at, c.document).On("POST "+c.posted, done)
			r.ask().is("final_answer: a")
			testkit.Equal(t, "bodies", r.posted(c.posted), []M{{"question": task}})
		})
	}
}

func TestSeveralOperationsAreListed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.On("GET /openapi.json", document(`"/ask": `+post(question)+`, "/summarize": `+post(question)))
	r.ask().is(malformed + "/ask, /summarize…")
}

func TestWithoutADocumentTheRunGoesOnAndSaysSo(t *testing.T) {
	t.Parallel()
	for why, reply := range map[string]any{
		"found for": "<html>paths</html>", "not valid JSON": `{"openapi": "3.0.0", "paths": {`, "HTTP 401": with(401, nil), "broke": testkit.Drop(),
	} {
		r := newRig(t)
		r.On("GET /openapi.json", reply).On("POST /agent", done)
		r.ask().is("final_answer: a")
		asked := len(r.Seen("GET /openapi.json"))
		r.ask().is("final_answer: a")
		testkit.Equal(t, "requests for the document", len(r.Seen("GET /openapi.json")), asked)
		testkit.Equal(t, "notes", len(r.notes), 1)
		testkit.Contains(t, r.notes[0], "no OpenAPI document", why)
	}
}

func TestAScenariosCredentialsOpenTheDocument(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.metadata = M{"auth": M{"token": "t"}}
	r.On("POST /agent", done).On("GET /openapi.json", with(401, nil), document(`"/agent": `+post(question)))
	r.ask().is("final_answer: a")
	testkit.Equal(t, "header", r.Seen("GET /openapi.json")[1].Header.Get("Authorization"), "Bearer t")
	testkit.Equal(t, "bodies", r.posted("/agent"), []M{{"question": task}})
}

func TestTheHandshakeOutlivesTheCaseThatStartsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	release := make(chan struct{})
	r.On("POST /agent", done).On("GET /openapi.json", func(testkit.Request) any {
		cancel()
		<-release
		return document(`"/agent": ` + post(question))
	})
	r.open().sendWithin(expiring{ctx}, agent.Turn{Text: task}).is("error infra_timeout: …")
	close(release)
	r.ask().is("final_answer: a")
	testkit.Equal(t, "bodies", r.posted("/agent"), []M{{"question": task}})
	testkit.Equal(t, "handshakes", len(r.Seen("GET /openapi.json")), 1)
}

func TestAnAgentThatStartsLateStillGetsItsHandshake(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// No other test listens on this loopback address, so the port stays free.
	reserved, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Skipf("this system has only one loopback address: %v", err)
	}
	address := reserved.Addr().String()
	reserved.Close()
	r.URL = "http://" + address
	r.On("POST /agent", done).On("GET /openapi.json", document(`"/agent": `+post(question)))
	r.ask().is("error infra_connection_failed: " + r.URL + "/agent: cannot connect…")

	server := httptest.NewUnstartedServer(r.Mock)
	server.Listener.Close()
	server.Listener, err = net.Listen("tcp", address)
	testkit.Check(t, err)
	server.Start()
	defer server.Close()
	r.ask().is("final_answer: a")
	testkit.Equal(t, "bodies", r.posted("/agent"), []M{{"question": task}})
}

func TestATemplateIsFilledInOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.options = M{"payload_template": M{"q": "{task_description}", "in": M{"ctx": "{input_payload}", "say": []any{"[{session_id}] {other}", "{mcp_url}"}}}}
	r.On("POST /agent", done)
	r.open().send(agent.Turn{Text: `"{session_id}"`, Payload: M{"k": "{task_description}"}}).is("final_answer: a")
	testkit.Equal(t, "bodies", r.posted("/agent"), []M{{
		"q": `"{session_id}"`, "in": M{"ctx": M{"k": "{task_description}"}, "say": []any{"[s1] {other}", "http://127.0.0.1:1/mcp"}},
	}})
}

func TestTheHistoryIsSentButNotStoredAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.On("POST /agent", done).On("GET /openapi.json", document(`"/agent": `+post(`{"properties": {"messages": {"type": "array"}}}`)))
	k := r.open()
	k.send(agent.Turn{Text: task})
	k.send(agent.Turn{Kind: agent.UserMessage, Text: "more"}).is("final_answer: a")
	testkit.Equal(t, "the first message sent", testkit.At(r.posted("/agent"), "[1].messages[0].content"), task)
	stored := k.trace.Events()[2]
	testkit.Equal(t, "the stored request", []any{stored.Kind, stored.Body, stored.Omitted},
		[]any{record.HTTPRequest, M{"messages": []M{{"role": "user", "content": "more"}}}, []string{"history"}})
}

func TestProbeSendsNoTask(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.path = "?api_key=k"
	r.On("GET /openapi.json", document(`"/jobs": `+post(question)+`, "/jobs/{id}": {"get": {}}`))
	target, shared := r.target()
	found, err := rest.Probe(t.Context(), target, shared, "hi")
	testkit.Check(t, err)
	found.Notes = nil
	testkit.Equal(t, "findings", found, rest.Findings{
		Document: r.URL + "/openapi.json", Version: "3.1.0", Operation: "POST " + r.URL + "/jobs?api_key=[masked]",
		ContentType: "application/json", Body: `{"question":"hi"}`, PollRoutes: []string{"/jobs/{id}"},
	})
	testkit.Equal(t, "requests", len(r.Seen("")), 1)
}

func TestCombinationsAreCheckedUnlessAConstraintIsLost(t *testing.T) {
	t.Parallel()
	for schema, want := range map[string]string{
		`{"multipleOf": 5}`:                                malformed + "n: …",
		`{"not": {"const": 7}}`:                            malformed + "n: …",
		`{"if": {"minimum": 5}, "then": {"maximum": 6}}`:   malformed + "n: …",
		`{"oneOf": [{"type": "number"}, {"minimum": 1}]}`:  malformed + "n: …",
		`{"oneOf": [{"type": "number"}, {"format": "x"}]}`: "final_answer: a",
		`{"not": {"$ref": "other.json"}}`:                  "final_answer: a",
	} {
		r := newRig(t)
		r.On("GET /openapi.json", document(`"/agent": `+post(`{"properties": {"n": `+schema+`}}`))).On("POST /agent", done)
		r.open().send(agent.Turn{Payload: M{"n": int64(7)}}).is(want)
	}
}

func TestASessionIDAmongSettingsIsFilled(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	schema := `{"properties": {"input": {"type": "string"}, "config": {"properties": {"configurable": {"properties": {"thread_id": {"type": "string"}}}}}}}`
	r.On("GET /openapi.json", document(`"/agent": `+post(schema))).On("POST /agent", done)
	r.ask().is("final_answer: a")
	testkit.Equal(t, "bodies", r.posted("/agent"), []any{M{"input": task, "config": M{"configurable": M{"thread_id": "s1"}}}})
}
