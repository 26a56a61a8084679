package action

import (
	"context"
	"net/http"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/rest"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
	"agentv/internal/record"
)

// HTTP connects to an agent that answers each turn's POST with one JSON object.
func HTTP(target agent.Target, shared agent.Shared) (agent.Agent, error) {
	return overHTTP(target, shared, post)
}

func overHTTP(target agent.Target, shared agent.Shared,
	send func(context.Context, *wire.Session, wire.Request) (agent.Reply, error),
) (agent.Agent, error) {
	endpoint, err := wire.New(target, shared)
	if err != nil {
		return nil, err
	}
	return newSpeaker(target, func(c *agent.Case) exchange {
		session := endpoint.Open(c)
		return func(ctx context.Context, r request) (agent.Reply, error) {
			return send(ctx, session, wire.Request{Method: http.MethodPost, Body: r.body, Key: r.key, Recorded: r.recorded, Omitted: r.omitted})
		}
	})
}

func post(ctx context.Context, session *wire.Session, r wire.Request) (agent.Reply, error) {
	response, err := session.Do(ctx, r)
	if err != nil {
		return agent.Reply{}, err
	}
	return readWhole(response)
}

func readWhole(response *httpclient.Response) (agent.Reply, error) {
	fault := wire.StatusFault(response)
	if fault == nil {
		reply, err := decode(response)
		reply.RawRecorded = err == nil
		return reply, err
	}
	body, err := wire.Decode(response)
	if err != nil {
		body = string(wire.Text(response))
	}
	reply := agent.Reply{Action: record.ActionError, Rule: "the HTTP status", Raw: body, HTTPStatus: response.Status, Fault: fault}
	if body != nil {
		reply.Text, reply.Values = rest.Answer(body)
	}
	return reply, nil
}
