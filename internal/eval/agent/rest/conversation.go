package rest

import (
	"cmp"
	"context"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/record"
	"agentv/internal/value"
)

type conversation struct {
	agent    *Agent
	c        agent.Case // a copy, whose SessionID follows the agent's
	session  *wire.Session
	contract *contract
	rules    rules

	// sessionKey is the field under which a payload or a reply named the session, if one did.
	sessionKey string
	// remembered is set when the agent can tell that the next request continues the last.
	remembered bool
	sent       []any
	lastSent   map[string]any
	callsSeen  map[string]bool
	paused     *pause // set if the last reply was one
}

// pause is a job that waits for a person.
type pause struct {
	*message
	poll, result, resume link
}

func (c *conversation) Send(ctx context.Context, turn agent.Turn) (reply agent.Reply, err error) {
	if c.rules, err = c.agent.rules.with(c.c.Metadata); err != nil {
		return reply, record.Faultf(record.Error, record.InfraSimulatorException, "metadata.%v", err)
	}
	if c.contract == nil {
		if c.contract, err = c.agent.contractFor(ctx, c.c.Metadata["auth"]); err != nil {
			return reply, err
		}
		c.callsSeen = map[string]bool{}
	}
	j, paused := &job{conversation: c}, c.paused
	c.paused = nil
	var request wire.Request
	if turn.Kind == agent.PauseReply && paused != nil && paused.resume.url != nil {
		j.answered, j.poll, j.result, j.resume = paused.message, paused.poll, paused.result, paused.resume
		j.poll.toJob = j.poll.url != nil
		request, err = c.resumeRequest(turn, paused)
	} else {
		request, err = c.request(turn)
	}
	if err != nil {
		return reply, err
	}
	request.Key, j.posted = turn.Key, request.URL
	response, err := c.session.Do(ctx, request)
	if err != nil {
		return reply, err
	}
	return j.follow(ctx, response)
}

// request builds a turn's POST: from the template, else the node's payload, else the text fitted to the schema.
func (c *conversation) request(turn agent.Turn) (wire.Request, error) {
	op, template := c.contract.task, c.agent.template
	if turn.Kind != agent.Task {
		turn.Payload = nil // sending it again would start the work again
		if err := c.canContinue(turn); err != nil {
			return wire.Request{}, err
		}
	}
	switch {
	case template != nil:
		c.remembered = template.Uses("session_id", "messages", "history")
		return c.encode(op, turn, func(t agent.Turn) (any, error) { return template.Render(&c.c, t) })
	case turn.Payload != nil:
		c.remembered = false
		c.takeSession(layers{fieldsOf("", turn.Payload)})
		return c.encode(op, turn, func(t agent.Turn) (any, error) { return t.Payload, nil })
	}
	if op.plan.guessed && op.described {
		c.agent.notify("POST " + op.url.Path + " declares no field for the task, so it is sent as task_description; " +
			"if the agent needs something else, give the nodes an input_payload or the routing entry a payload_template")
	}
	c.remembered = op.plan.remembers || c.sessionKey != ""
	return c.encode(op, turn, func(t agent.Turn) (any, error) { return c.fit(op.plan, t) })
}

func (c *conversation) canContinue(turn agent.Turn) error {
	takesText := !c.contract.task.plan.guessed || !c.contract.task.described
	if template := c.agent.template; template != nil {
		takesText = template.Uses("task_description", "messages")
	}
	switch {
	case turn.Kind == agent.PauseReply && (!c.remembered || !takesText):
		return record.Faultf(record.Unscored, record.SecurityIdentityHITLFailure,
			"the agent paused, and the reply has nowhere to go: the agent gave no resume_url, and its requests carry no text with a session id "+
				"or a list of messages; set resume_url in the routing entry")
	case !takesText && c.agent.template != nil:
		return record.Faultf(record.Unscored, record.LogicUncertainty,
			"the user's next message cannot be sent: the payload_template has neither {task_description} nor {messages}")
	}
	return nil
}

// resumeRequest builds the POST of a person's reply to the resume URL.
func (c *conversation) resumeRequest(turn agent.Turn, paused *pause) (wire.Request, error) {
	op := c.contract.resumeOperation(paused.resume.url)
	turn.Payload = nil
	return c.encode(op, turn, func(t agent.Turn) (any, error) {
		if c.agent.resumeTemplate != nil {
			return c.agent.resumeTemplate.render(&c.c, t, paused.message)
		}
		if own, _ := structured(t.Text); own != nil {
			return own, nil
		}
		body, err := c.fit(op.plan, t)
		if object, ok := body.(map[string]any); ok {
			if op.plan.guessed {
				object["response"] = t.Text
			}
			op.addIDs(object, paused.message)
		}
		return body, err
	})
}

// encode checks and encodes what build returns. The record gets the same request without the history, which its events hold.
func (c *conversation) encode(op *operation, turn agent.Turn, build func(agent.Turn) (any, error)) (wire.Request, error) {
	body, err := build(turn)
	if err != nil {
		return wire.Request{}, err
	}
	request, err := op.request(body)
	if err != nil {
		return request, record.Faultf(record.Error, record.ParityProtocolViolation,
			"the request breaks the contract of POST %s and was not sent: %v%s", op.url.Path, err, c.advice(turn))
	}
	if len(turn.History) > 0 && op.mediaType == jsonType {
		turn.History = nil
		if short, _ := build(turn); !value.Equal(short, body) {
			body, request.Recorded, request.Omitted = short, value.JSON(short), []string{"history"}
		}
	}
	c.sent = append(c.sent, body)
	c.lastSent, _ = body.(map[string]any)
	return request, nil
}

func (c *conversation) advice(turn agent.Turn) string {
	switch {
	case turn.Kind == agent.PauseReply:
		return "; write the reply as a JSON object, or give the routing entry a resume_template"
	case turn.Payload == nil && c.agent.template == nil:
		return "; give the node an input_payload, or the routing entry a payload_template"
	}
	return ""
}

// adoptSession goes on with the session that the agent names, which may be one of its own making.
func (c *conversation) adoptSession(messages ...*message) {
	for _, m := range messages {
		c.takeSession(m.layers)
	}
}

func (c *conversation) takeSession(l layers) {
	wanted := cmp.Or(c.contract.task.plan.sessionKey, c.sessionKey)
	for _, layer := range l {
		for name, f := range layer {
			if f.text() == "" || !isSessionKey(name) || !isID(f.key) || (wanted != "" && foldKey(wanted) != name) {
				continue
			}
			if wanted == "" && layer.matching(isSessionKey)[0] != name {
				continue
			}
			c.c.SessionID, c.sessionKey = f.text(), f.key
			c.remembered = c.remembered || (c.agent.template == nil && (c.contract.task.plan.sessionKey != "" || !c.contract.task.described))
			return
		}
	}
}
