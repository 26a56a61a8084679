// Package action speaks the action protocol: each turn sends one JSON object and gets one back,
// whose "action" says what the agent wants. HTTP, SSE, Local and Socket differ only in how it travels.
package action

import (
	"context"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/rest"
)

// exchange carries one case's requests. An error is a *record.Fault.
type exchange func(ctx context.Context, r request) (agent.Reply, error)

type speaker struct {
	template *rest.Template // nil if the routing entry has none
	open     func(c *agent.Case) exchange
}

func newSpeaker(target agent.Target, open func(c *agent.Case) exchange) (agent.Agent, error) {
	template, err := rest.PayloadTemplate(target.Options)
	if err != nil {
		return nil, err
	}
	return &speaker{template, open}, nil
}

func (s *speaker) Open(c *agent.Case) agent.Conversation {
	return &conversation{composer{template: s.template, played: c}, s.open(c)}
}

type conversation struct {
	composer composer
	exchange exchange
}

func (c *conversation) Send(ctx context.Context, turn agent.Turn) (agent.Reply, error) {
	r, err := c.composer.compose(turn)
	if err != nil {
		return agent.Reply{}, err
	}
	return c.exchange(ctx, r)
}
