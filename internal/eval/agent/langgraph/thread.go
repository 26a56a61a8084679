package langgraph

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/framework"
	"agentv/internal/eval/agent/rest"
	"agentv/internal/eval/agent/stream"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/record"
	"agentv/internal/value"
)

type thread struct {
	server  *server
	c       *agent.Case
	session *wire.Session
	id      string

	calls ledger
	sent  list
	// written holds the keys of the state that the graph has set since its last input. No other can be the answer.
	written map[string]bool
	paused  *pause
}

func (t *thread) Send(ctx context.Context, turn agent.Turn) (agent.Reply, error) {
	g, err := t.server.Result(ctx, t.session)
	if err != nil {
		return agent.Reply{}, err
	}
	body, err := t.request(g, turn)
	if err != nil {
		return agent.Reply{}, err
	}
	response, err := t.session.Stream(ctx, wire.Request{
		URL: t.server.Join("threads", t.id, "runs", "stream"), Header: http.Header{"Accept": {"text/event-stream"}},
		Body: value.JSON(body), Key: turn.Key,
	})
	if err != nil {
		return agent.Reply{}, err
	}
	if response.Stream == nil {
		return framework.Refusal(response), nil
	}
	r := newRun(t)
	if err := stream.Read(ctx, t.session, response, r.take); err != nil {
		return agent.Reply{}, err
	}
	if !r.began {
		return agent.Reply{}, wire.Malformed("%s sent no events of a run; is it a LangGraph server?", wire.Redact(response.URL))
	}
	reply, err := t.conclude(ctx, r)
	reply.HTTPStatus = response.Status
	reply.Reported, reply.Tokens = t.calls.drain()
	return reply, err
}

func (t *thread) request(g *graph, turn agent.Turn) (object, error) {
	configurable, err := framework.WithMCPURL(t.c, object{})
	if err != nil {
		return nil, err
	}
	maps.Copy(configurable, t.server.config)
	if t.c.SystemPrompt != "" {
		configurable["system_prompt"] = t.c.SystemPrompt
	}
	body := object{
		"assistant_id": g.assistant, "config": object{"configurable": configurable},
		"if_not_exists": "create", "on_disconnect": "cancel", "stream_mode": list{"updates"}, "stream_subgraphs": true,
	}
	paused := t.paused
	t.paused = nil
	if paused != nil && (turn.Kind != agent.Task || turn.Payload == nil) && paused.resume(body, turn.Text) {
		return body, nil
	}
	input, err := t.input(g, turn)
	t.calls.ignore(input)
	body["input"], t.sent, t.written = input, append(t.sent, input), map[string]bool{}
	return body, err
}

func (t *thread) input(g *graph, turn agent.Turn) (any, error) {
	if turn.Kind == agent.ToolResults {
		var messages list
		for _, result := range turn.Results {
			messages = append(messages, object{"role": "tool", "tool_call_id": result.ID, "name": result.Name, "content": value.Text(result.Result)})
		}
		return object{"messages": messages}, nil
	}
	given, err := t.server.Input(t.c, turn)
	fields, isObject := given.(object)
	switch {
	case err != nil, t.server.Template != nil:
		return given, err
	case given != nil && (!isObject || turn.Text == "" || g.textField == "" || fields[g.textField] != nil):
		return given, nil
	case g.textField == "":
		return nil, record.Faultf(record.Error, record.ParityProtocolViolation,
			"the graph's input has neither messages nor a clear field for the task; give the node an input_payload, or the routing entry a payload_template")
	}
	input := object{g.textField: turn.Text}
	if g.textField == "messages" {
		input["messages"] = list{object{"role": "user", "content": turn.Text}}
	}
	maps.Copy(input, fields)
	return input, nil
}

// conclude goes by the thread, because a stream has no mark that tells its end from a cut.
func (t *thread) conclude(ctx context.Context, r *run) (agent.Reply, error) {
	if r.failure != nil {
		return failed(r.failure), nil
	}
	state, err := t.settle(ctx)
	if err != nil {
		return agent.Reply{}, err
	}
	values := framework.At[any](state, "values")
	t.calls.read(values)
	switch status := framework.At[string](state, "status"); {
	case status == "error":
		return failed(framework.At[any](state, "error")), nil
	case r.pause != nil:
		t.paused = r.pause
		return agent.Reply{Action: record.Pause, Rule: "the graph was interrupted", Text: r.pause.question(), Raw: values}, nil
	case status != "idle":
		return agent.Reply{}, record.Faultf(record.Error, record.InfraConnectionFailed,
			"the run's stream ended early, and left the thread %q; the run was cancelled or the connection cut", status)
	}
	return t.answer(values)
}

func (t *thread) settle(ctx context.Context) (any, error) {
	for pacer := wire.NewPacer(); ; {
		state, response, err := framework.Fetch(ctx, t.session, framework.Poll(t.server.Join("threads", t.id)))
		if err != nil || framework.At[string](state, "status") != "busy" {
			return state, err
		}
		if err := pacer.Wait(ctx, response.Header); err != nil {
			return nil, err
		}
	}
}

func failed(failure any) agent.Reply {
	text := "the run failed"
	for _, key := range []string{"error", "message"} {
		if part := framework.At[string](failure, key); part != "" {
			text += ": " + part
		}
	}
	if said, isText := failure.(string); isText {
		text += ": " + said
	}
	return agent.Reply{Action: record.ActionError, Rule: "the run ended in an error", Text: text, Raw: failure}
}

// answer takes the structured response, else the model's last words, else the rest of what the graph wrote.
func (t *thread) answer(values any) (agent.Reply, error) {
	reply := agent.Reply{Rule: "the run finished", Raw: values}
	own, isObject := values.(object)
	own = maps.Clone(own)
	input := framework.At[object](t.sent[len(t.sent)-1]) // a node that returns the whole state writes it back
	maps.DeleteFunc(own, func(key string, v any) bool { return !t.written[key] || v == nil || value.Equal(v, input[key]) })
	messages := framework.At[list](own, "messages")
	delete(own, "messages")
	last := lastWords(messages)
	if reply.Calls = t.calls.handOver(last); len(reply.Calls) > 0 {
		reply.Action, reply.Rule = framework.CallAction(len(reply.Calls)), "the graph left its tool calls to the caller"
		return reply, nil
	}
	t.calls.abandon()
	switch {
	case own["structured_response"] != nil:
		reply.Text, reply.Values = rest.Present(own["structured_response"], t.sent...)
	case last != nil:
		if end := messages[len(messages)-1]; framework.At[string](end, "tool_call_id") != "" { // a tool that returns directly
			last = object{"role": "assistant", "content": framework.At[any](end, "content")}
		}
		reply.Text, reply.Values = rest.Answer(list{last}, t.sent...)
	case len(own) > 0:
		reply.Text, reply.Values = rest.Answer(own, t.sent...)
	case !isObject && values != nil: // the functional API has one value for a state
		reply.Text, reply.Values = rest.Answer(values, t.sent...)
	default:
		reply.UnknownStatus = framework.NoAnswer
	}
	return t.server.Finish(reply, t.c, t.sent)
}

// lastWords returns the model's last message since the user's, or nil.
func lastWords(messages list) any {
	for _, message := range slices.Backward(messages) {
		switch rest.Speaker(message) {
		case "assistant":
			return message
		case "user":
			return nil
		}
	}
	return nil
}
