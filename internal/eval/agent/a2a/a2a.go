// Package a2a evaluates an agent that speaks A2A 1.0 or 0.3, over JSON-RPC or HTTP+JSON.
//
// It writes the few messages it needs itself, so that they pass through wire like any other
// agent's, with the same credentials, retries, limits and record.
package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/framework"
	"agentv/internal/eval/agent/stream"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/value"
)

type (
	object = map[string]any
	list   = []any
)

type server struct {
	*framework.Server
	framework.Handshake[binding]
	notify func(string)
}

// Connect takes the version from "#0.3" or the option "version"; by default, the newest on the agent's card.
func Connect(target agent.Target, shared agent.Shared) (agent.Agent, error) {
	base, err := framework.Connect(target, shared, "version")
	if err != nil {
		return nil, err
	}
	if base.Choice != "" && version(base.Choice) == "" {
		return nil, fmt.Errorf("the A2A version must be 1.0 or 0.3, not %q", base.Choice)
	}
	if _, isBool := target.Options["streaming"].(bool); !isBool && target.Options["streaming"] != nil {
		return nil, errors.New("the agent's streaming must be true or false")
	}
	s := &server{Server: base, notify: shared.Notify}
	s.Handshake.Endpoint, s.Ask = base.Endpoint, s.readCard
	return s, nil
}

func (s *server) Open(c *agent.Case) agent.Conversation {
	return &conversation{server: s, c: c, session: s.Server.Open(c)}
}

type conversation struct {
	server  *server
	c       *agent.Case
	session *wire.Session
	binding *binding
	task    task
	sent    list
}

func (c *conversation) Send(ctx context.Context, turn agent.Turn) (reply agent.Reply, err error) {
	if c.binding, err = c.server.Result(ctx, c.session); err != nil {
		return reply, err
	}
	message, err := c.message(turn)
	if err != nil {
		return reply, err
	}
	request := c.binding.send(message)
	request.Key = turn.Key
	response, err := c.exchange(ctx, request)
	for pacer := wire.NewPacer(); err == nil && wire.StatusFault(response) == nil; {
		if c.task.action() != record.Processing {
			return c.reply(response)
		}
		if c.task.id == "" {
			return reply, wire.Malformed("%s answered with neither a message nor a task", wire.Redact(response.URL))
		}
		if err := pacer.Wait(ctx, response.Header); err != nil {
			return reply, fmt.Errorf("%w; the task's last state was %q", err, c.task.state())
		}
		response, err = c.exchange(ctx, c.binding.get(c.task.id))
	}
	if err != nil {
		return reply, err
	}
	return framework.Refusal(response), nil
}

// message goes to the task that waits for it, or else starts a new one in the same context.
func (c *conversation) message(turn agent.Turn) (object, error) {
	input, err := c.server.Input(c.c, turn)
	if err != nil {
		return nil, err
	}
	message := object{"messageId": turn.Key}
	if c.task.context != "" {
		message["contextId"] = c.task.context
	}
	if c.task.action() == record.Pause {
		message["taskId"] = c.task.id
		c.task.status, c.task.drafts = nil, slices.Clone(c.task.artifacts)
	} else {
		c.task = task{context: c.task.context, trace: c.c.Trace}
	}
	text := turn.Text
	if c.server.Template != nil && c.server.Template.Uses("task_description", "messages") {
		text = ""
	}
	c.sent = append(c.sent, turn.Text, input)
	c.binding.fill(message, text, input)
	if c.c.MCPURL != nil {
		message["metadata"], err = framework.WithMCPURL(c.c, object{})
	}
	return message, err
}

// exchange sends a request, and applies its reply or its stream of events to the task.
func (c *conversation) exchange(ctx context.Context, request wire.Request) (*httpclient.Response, error) {
	send := c.session.Do
	if request.Header.Get("Accept") == eventStream {
		send = c.session.Stream
	}
	response, err := send(ctx, request)
	if err != nil || wire.StatusFault(response) != nil {
		return response, err
	}
	events := 0
	if response.Stream != nil {
		err = stream.Read(ctx, c.session, response, func(event stream.Event) (bool, error) {
			events++
			body, err := value.Parse([]byte(event.Data))
			if err != nil {
				return false, wire.Malformed("%s sent an event that is not JSON: %s", wire.Redact(response.URL), record.Clip(event.Data, 200))
			}
			return c.task.apply(body)
		})
	}
	if err != nil || events > 0 {
		return response, err
	}
	body, err := wire.Decode(response) // a request for a stream may be refused in plain JSON
	if err == nil {
		_, err = c.task.apply(body)
	}
	return response, err
}

func (c *conversation) reply(response *httpclient.Response) (agent.Reply, error) {
	t := &c.task
	reply := agent.Reply{Action: t.action(), Rule: fmt.Sprintf("the task is %q", t.state()), Raw: t.value(), HTTPStatus: response.Status}
	if t.message != nil {
		reply.Rule = "the agent answered with a message"
	}
	if reply.Action != record.FinalAnswer {
		reply.Text = cmp.Or(contentOf(t.status["message"]).text(), reply.Rule)
		return reply, nil
	}
	answer := t.answer()
	if reply.Text, reply.Values = answer.present(c.sent); len(answer.texts)+len(answer.data) == 0 {
		reply.UnknownStatus = framework.NoAnswer
	}
	return c.server.Finish(reply, c.c, c.sent)
}
