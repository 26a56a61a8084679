package rest_test

import (
	"context"
	"testing"
	"time"

	"agentv/internal/eval/agent"
	"agentv/internal/testkit"
)

const done = `{"status": "completed", "answer": "a"}`

type script = map[string][]any

func gets(paths ...string) string {
	members := `"/agent": {"post": {}}`
	for _, path := range paths {
		members += `, "` + path + `": {"get": {}}`
	}
	return document(members)
}

func TestPolling(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		first   any
		gets    script
		options M
		want    string // a final answer of "a" if empty
	}{
		"Location, through a hiccup": {first: accepted("/j"), gets: script{"/j": {with(404, nil), `{"status": "pending"}`, with(503, "busy"), testkit.Drop(), done}}},
		"a relative status_url that is repeated": {
			first: with(202, `{"status_url": "jobs/1"}`), gets: script{"/jobs/1": {`{"status": "running", "status_url": "jobs/1"}`, done}},
		},
		"a link":                       {first: `{"_links": {"status": {"href": "/j"}}}`, gets: script{"/j": {done}}},
		"a list of links":              {first: with(202, `{"links": [{"rel": "status", "href": "/j"}]}`), gets: script{"/j": {done}}},
		"a link to itself":             {first: with(202, `{"links": {"self": "/j"}}`), gets: script{"/j": {done}}},
		"a thing that links to itself": {first: `{"status": "pending", "message": "m", "links": {"self": "/j"}}`, gets: script{"/j": {done}}, want: "hitl_pause: m"},
		"a location that is a place":   {first: with(202, `{"location": "j"}`), gets: script{"/j": {done}}, want: malformed},
		"work inside an envelope":      {first: accepted("/j"), gets: script{"/j": {`{"status": "ok", "result": {"status": "running"}}`, `{"status": "ok", "data": {"state": "queued"}}`, done}}},
		"progress with no status":      {first: accepted("/j"), gets: script{"/j": {`{"progress": 40, "message": "Reading the file"}`, `{"name": "op1", "metadata": {"n": 1}}`, `{"progress": 100, "message": "a"}`}}},
		"progress beside the answer":   {first: accepted("/j"), gets: script{"/j": {`{"progress": 40, "answer": "a"}`}}},
		"a poll URL that moves":        {first: accepted("/j"), gets: script{"/j": {accepted("/k")}, "/k": {done}}},
		"polls that say little":        {first: accepted("/j"), gets: script{"/j": {with(204, nil), `{"id": 1, "result": null, "progress": 40}`, `{"ready": false}`, "RUNNING", `{"message": "Still processing..."}`, `{"answer": "a"}`}}},
		"an unknown word":              {first: accepted("/j"), gets: script{"/j": {`{"status": "THINKING_HARD", "answer": "early"}`, done}}},
		"an acknowledgement":           {first: `{"status": "success", "message": "Job queued", "status_url": "/j"}`, gets: script{"/j": {done}}},
		"an answer with a link":        {first: with(201, `{"answer": "a"}`, "Location", "/j")},
		"a job that has not moved":     {first: with(202, `{"n": 1}`, "Location", "/j"), gets: script{"/j": {`{"n": 1}`, done}}},
		"a result out of reach":        {first: `{"status": "done", "result_url": "s3://bucket/out"}`, want: malformed},
		"a message with a link":        {first: with(201, `{"status": "ok", "message": "a"}`, "Location", "/j")},
		"a 303 from the poll":          {first: accepted("/j"), gets: script{"/j": {with(303, nil, "Location", "/out")}, "/out": {`{"output": "a"}`}}},
		"a 303 from the POST":          {first: with(303, nil, "Location", "/j"), gets: script{"/j": {`{"status": "running"}`, done}}},
		"a result that is late":        {first: accepted("/j"), gets: script{"/j": {`{"status": "done", "result_url": "/out"}`}, "/out": {with(202, nil), "a"}}},
		"a result that is gone":        {first: accepted("/j"), gets: script{"/j": {`{"status": "done", "result_url": "/out"}`}}, want: "error!: Not Found"},
		"a job that is gone":           {first: accepted("/j"), gets: script{"/j": {`{"status": "running"}`, with(404, nil), done}}, want: "error!: "},
		"a poll that is a login":       {first: accepted("/j"), gets: script{"/j": {"<html>Sign in</html>"}}, want: malformed},
		"a job that pauses":            {first: accepted("/j"), gets: script{"/j": {`{"status": "waiting_for_approval", "prompt": "p"}`}}, want: "hitl_pause: p"},
		"a 202 that has failed":        {first: with(202, `{"status": "failed", "error": "e"}`, "Location", "/j"), want: "error: e"},
		"a wait past the deadline": {
			first: with(202, nil, "Location", "/j", "Retry-After", "86400"), want: "error infra_timeout: …Retry-After of 24h…",
		},
		"Azure, with the resource at Location": {
			first: with(202, nil, "Azure-AsyncOperation", "/op?api-version=2", "Location", "/thing"),
			gets:  script{"/op": {`{"status": "NotStarted"}`, `{"status": "Succeeded"}`}, "/thing": {`{"properties": {"provisioningState": "Succeeded", "text": "a"}}`}},
		},
		"Azure, with a result": {
			first: with(202, nil, "Operation-Location", "/op", "Location", "/thing"), gets: script{"/op": {`{"status": "Succeeded", "result": {"text": "a"}}`}},
		},
		"Google": {
			first: `{"name": "projects/p/operations/7", "metadata": {"verb": "run"}}`,
			gets:  script{"/v1/projects/p/operations/7": {`{"name": "projects/p/operations/7", "done": false}`, `{"done": true, "response": {"text": "a"}}`}},
		},
		"OpenAI Responses": {
			first: `{"id": "resp_1", "status": "queued", "output": []}`,
			gets:  script{"/agent/resp_1": {`{"status": "incomplete", "output": []}`}}, want: "error: …",
		},
		"OpenAI Assistants": {
			first:   `{"id": "r1", "thread_id": "t1", "status": "queued"}`,
			options: M{"poll_url": "/threads/{thread_id}/runs/{id}", "result_url": "/threads/{thread_id}/messages", "answer_path": "data[0].content[0].text.value"},
			gets:    script{"/threads/t1/runs/r1": {`{"status": "completed"}`}, "/threads/t1/messages": {`{"data": [{"content": [{"text": {"value": "a"}}]}]}`}},
		},
		"LangGraph": {
			first: `{"run_id": "r1", "thread_id": "t1", "status": "pending"}`,
			gets: script{
				"/openapi.json":       {gets("/threads/{thread_id}", "/threads/{thread_id}/runs/{run_id}", "/threads/{thread_id}/runs/{run_id}/join", "/threads/{thread_id}/runs/{run_id}/stream")},
				"/threads/t1/runs/r1": {`{"status": "pending"}`, `{"status": "success"}`}, "/threads/t1/runs/r1/join": {`{"__error__": {"message": "e"}}`},
			},
			want: "error: e",
		},
		"CrewAI": {first: `{"kickoff_id": "k1"}`, gets: script{"/status/k1": {`{"state": "PENDING"}`, `{"state": "SUCCESS", "result": {"output": "a"}}`}}},
		"Replicate": {
			first: with(201, `{"status": "starting", "urls": {"get": "/p"}}`), gets: script{"/p": {`{"status": "succeeded", "urls": {}, "output": ["Hel", "lo"]}`}},
			want: "final_answer: Hello",
		},
		"fal, which fails only in its result": {
			first: `{"status": "IN_QUEUE", "status_url": "/s", "response_url": "/r"}`,
			gets:  script{"/s": {with(202, `{"status": "IN_PROGRESS"}`), `{"status": "COMPLETED"}`}, "/r": {with(422, `{"detail": "e"}`)}}, want: "error!: e",
		},
		"A2A": {
			first: `{"task": {"id": "t1", "contextId": "c", "status": {"state": "TASK_STATE_SUBMITTED"}}}`,
			gets:  script{"/openapi.json": {gets("/tasks/{id}")}, "/tasks/t1": {`{"status": {"state": "TASK_STATE_COMPLETED"}, "artifacts": [{"parts": [{"text": "a"}]}]}`}},
		},
		"the document's status and result routes": {
			first: with(202, `{"run_id": "r1", "user_id": "u1", "status": "queued"}`),
			gets: script{
				"/openapi.json":     {gets("/users/{user_id}", "/agents/outputs/{agent}", "/agents/results/{id}", "/agents/status/{id}")},
				"/agents/status/r1": {`{"status": "completed"}`}, "/agents/results/r1": {`{"summary": "a"}`},
			},
		},
		"an id by another name": {first: with(202, `{"ticket": "t1"}`), gets: script{"/openapi.json": {gets("/tickets/{ticket}")}, "/tickets/t1": {done}}},
		"an id in the query": {
			first: `{"job_id": "j 1"}`,
			gets:  script{"/openapi.json": {document(`"/agent": {"post": {}}, "/check": {"get": {"parameters": [{"name": "job_id", "in": "query", "required": true}]}}`)}, "/check": {done}},
		},
		"an id that is not a job's": {
			first: `{"id": 1, "conversation_id": "c1", "message": "a"}`, gets: script{"/openapi.json": {gets("/users/{id}", "/conversations/{conversation_id}")}},
		},
		"an id that would climb the path": {
			first: `{"id": "../admin"}`, options: M{"poll_url": "/jobs/{id}"}, gets: script{"/admin": {`{"answer": "wrong"}`}, "/jobs/../admin": {done}},
		},
		"a server that says ok to everything": {first: `{"id": 1, "status": "queued"}`, gets: script{"/status/1": {`{"status": "ok"}`}}, want: malformed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.options = c.options
			r.On("POST /agent", c.first)
			for path, replies := range c.gets {
				r.On("GET "+path, replies...)
			}
			if c.want == "" {
				c.want = "final_answer: a"
			}
			r.ask().is(c.want)
			testkit.Equal(t, "POSTs", len(r.posted("/agent")), 1)
		})
	}
}

// expiring is a context whose deadline passes when the test says so.
type expiring struct{ context.Context }

func (e expiring) Err() error {
	if e.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func TestATimeOutSuggestsAnOverrideForAnUnknownWord(t *testing.T) {
	t.Parallel()
	ctx, expire := context.WithCancel(t.Context())
	defer expire()
	r, frozen := newRig(t), `{"status": "LOAN_FROZEN"}`
	r.On("POST /agent", accepted("/j")).On("GET /j", frozen, func(testkit.Request) any { expire(); return frozen })
	r.open().sendWithin(expiring{ctx}, agent.Turn{Text: task}).is(`error infra_timeout: …"overrides": {"LOAN_FROZEN": "final_answer"}…`)
}

func TestRetryAfterSlowsPolling(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.On("POST /agent", accepted("/j")).On("GET /j", with(200, `{"status": "running"}`, "Retry-After", "1"), done)
	r.ask().is("final_answer: a")
	if polls := r.Seen("GET /j"); polls[1].At.Sub(polls[0].At) < time.Second {
		t.Error("the second poll came early")
	}
}

func TestRepliesToPauses(t *testing.T) {
	t.Parallel()
	const paused = `{"status": "pending_review", "prompt": "p"}`
	chat := func(properties string) string {
		return document(`"/agent": ` + post(`{"properties": {`+properties+`}}`))
	}
	for name, c := range map[string]struct {
		script  script
		options M
		payload any
		at      string // where the reply goes; nowhere if empty
		body    any
	}{
		"to the agent's resume_url": {
			script: script{"POST /agent": {`{"status": "review", "prompt": "p", "resume_url": "/go"}`}, "POST /go": {done}},
			at:     "/go", body: M{"response": "yes", "task_description": "yes"},
		},
		"fitted to the resume route, then polled past the old pause": {
			script: script{
				"GET /openapi.json": {document(`"/agent": {"post": {}}, "/go/{n}": ` + post(`{"required": ["job_id", "comment"], "properties": {"job_id": {}, "comment": {"type": "string"}}}`))},
				"POST /agent":       {with(202, `{"resume_url": "/go/1"}`, "Location", "/j")}, "POST /go/1": {`{"ok": true}`},
				"GET /j": {`{"status": "review", "prompt": "p", "job_id": 4}`, `{"status": "review", "prompt": "p", "job_id": 4}`, done},
			},
			at: "/go/1", body: M{"comment": "yes", "job_id": 4},
		},
		"by the routing entry's templates": {
			script:  script{"POST /agent": {`{"status": "review", "prompt": "p", "case_id": 4}`}, "POST /cases/4": {done}},
			options: M{"resume_url": "/cases/{id}", "resume_template": M{"case": "{case_id}", "note": "Officer: {task_description}"}},
			at:      "/cases/4", body: M{"case": 4, "note": "Officer: yes"},
		},
		"in our session": {
			script: script{"GET /openapi.json": {chat(`"message": {}, "thread_id": {}`)}, "POST /agent": {paused, done}},
			at:     "/agent", body: M{"message": "yes", "thread_id": "s1"},
		},
		"in the payload's session": {
			script:  script{"GET /openapi.json": {chat(`"message": {}, "thread_id": {}`)}, "POST /agent": {paused, done}},
			payload: M{"message": "m", "thread_id": "mine"}, at: "/agent", body: M{"message": "yes", "thread_id": "mine"},
		},
		"in the agent's session": {
			script: script{"POST /agent": {`{"status": "review", "prompt": "p", "sessionId": "theirs"}`, done}},
			at:     "/agent", body: M{"task_description": "yes", "sessionId": "theirs"},
		},
		"after the messages so far": {
			script: script{"GET /openapi.json": {chat(`"messages": {"type": "array"}`)}, "POST /agent": {paused, done}},
			at:     "/agent", body: M{"messages": []M{{"role": "user", "content": task}, {"role": "assistant", "content": "p"}, {"role": "user", "content": "yes"}}},
		},
		"by the template, without the payload": {
			script:  script{"POST /agent": {paused, done}},
			options: M{"payload_template": M{"q": "{task_description}", "ctx": "{input_payload}", "s": "{session_id}"}},
			payload: M{"amount": 5.0}, at: "/agent", body: M{"q": "yes", "ctx": M{}, "s": "s1"},
		},
		"nowhere, without a session": {script: script{"POST /agent": {paused, done}}},
		"nowhere, when the payload had no session": {
			script: script{"GET /openapi.json": {chat(`"message": {}, "thread_id": {}`)}, "POST /agent": {paused, done}}, payload: M{"message": "m"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.options = c.options
			for route, replies := range c.script {
				r.On(route, replies...)
			}
			k := r.open()
			k.send(agent.Turn{Text: task, Payload: c.payload}).is("hitl_pause: p")
			got := k.send(agent.Turn{Kind: agent.PauseReply, Text: "yes", Payload: c.payload})
			if c.at == "" {
				got.is("unscored security_identity_hitl_failure: …")
				testkit.Equal(t, "POSTs", len(r.posted("/agent")), 1)
				return
			}
			got.is("final_answer: a")
			bodies := r.posted(c.at)
			testkit.Equal(t, "the reply", bodies[len(bodies)-1], c.body)
		})
	}
}
