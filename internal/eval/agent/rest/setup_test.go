package rest_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/rest"
	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/testkit"
)

type M = testkit.M

const task = "Decide loan seven, please."

// rig is an agent's mock with the adapter that talks to it. Set its fields before the first turn.
type rig struct {
	*testkit.Mock
	t        *testing.T
	path     string
	options  M
	metadata M

	agent agent.Agent
	mu    sync.Mutex
	notes []string
}

func newRig(t *testing.T) *rig { return &rig{Mock: testkit.NewMock(t), t: t, path: "/agent"} }

func (r *rig) target() (agent.Target, agent.Shared) {
	client, err := httpclient.New(httpclient.Options{NoProxy: true})
	testkit.Check(r.t, err)
	r.t.Cleanup(client.Close)
	notify := func(text string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.notes = append(r.notes, text)
	}
	return agent.Target{Protocol: "openapi", Endpoint: r.URL + r.path, Trusted: true, Options: r.options},
		agent.Shared{Client: client, Secrets: &record.Secrets{}, Notify: notify}
}

func (r *rig) open() *talk {
	r.t.Helper()
	if r.agent == nil {
		var err error
		r.agent, err = rest.Connect(r.target())
		testkit.Check(r.t, err)
	}
	c := &agent.Case{SessionID: "s1", Metadata: r.metadata, Trace: record.NewTrace(nil), MCPURL: func() (string, error) { return "http://127.0.0.1:1/mcp", nil }}
	return &talk{t: r.t, conversation: r.agent.Open(c), trace: c.Trace}
}

// ask plays a case of one turn.
func (r *rig) ask() outcome { return r.open().send(agent.Turn{Text: task}) }

// posted returns the bodies that a route received.
func (r *rig) posted(path string) []any {
	bodies := []any{}
	for _, request := range r.Seen("POST " + path) {
		bodies = append(bodies, request.JSON)
	}
	return bodies
}

type talk struct {
	t            *testing.T
	conversation agent.Conversation
	trace        *record.Trace
	history      []agent.Message
}

func (k *talk) send(turn agent.Turn) outcome {
	ctx, cancel := context.WithTimeout(k.t.Context(), testkit.Patience)
	defer cancel()
	return k.sendWithin(ctx, turn)
}

func (k *talk) sendWithin(ctx context.Context, turn agent.Turn) outcome {
	turn.History = k.history
	reply, err := k.conversation.Send(ctx, turn)
	k.history = append(k.history, agent.Message{Role: "user", Content: turn.Text}, agent.Message{Role: "assistant", Content: reply.Text})
	return outcome{reply, err, k.t}
}

type outcome struct {
	agent.Reply
	err error
	t   *testing.T
}

// String is "ACTION: TEXT", with "?" after an action in doubt and "!" after one with a fault; or "VERDICT CODE: REASON".
func (o outcome) String() string {
	if o.Fault != nil && o.HTTPStatus/100 == 2 {
		o.err = o.Fault
	}
	if o.err != nil {
		fault := record.AsFault(o.err)
		return fmt.Sprintf("%s %s: %s", fault.Verdict, fault.Code, fault.Reason)
	}
	mark := ""
	if o.UnknownStatus != "" {
		mark = "?"
	}
	if o.Fault != nil {
		mark = "!"
	}
	return fmt.Sprintf("%s%s: %s", o.Action, mark, o.Text)
}

// is compares with a pattern, in which "…" stands for any text.
func (o outcome) is(pattern string) outcome {
	o.t.Helper()
	parts := strings.Split(pattern, "…")
	rest, ok := strings.CutPrefix(o.String(), parts[0])
	for _, part := range parts[1:] {
		if part == "" {
			rest = ""
			continue
		}
		_, after, found := strings.Cut(rest, part)
		rest, ok = after, ok && found
	}
	if !ok || rest != "" {
		o.t.Errorf("got  %s\nwant %s", o, pattern)
	}
	return o
}

const malformed = "error parity_protocol_violation: …"

func with(status int, body any, header ...string) testkit.Reply {
	reply := testkit.Reply{Status: status, Body: body, Header: map[string]string{}}
	for i := 0; i < len(header); i += 2 {
		reply.Header[header[i]] = header[i+1]
	}
	return reply
}

func accepted(location string) testkit.Reply {
	return with(http.StatusAccepted, nil, "Location", location)
}

// post is a path item, as JSON, whose POST takes this schema.
func post(schema string) string {
	return `{"post": {"requestBody": {"content": {"application/json": {"schema": ` + schema + `}}}}}`
}

// document is an OpenAPI document with these members of "paths", and more members of its own.
func document(paths string, more ...string) string {
	return `{"openapi": "3.1.0", "paths": {` + paths + `}` + strings.Join(append([]string{""}, more...), ",") + `}`
}
