package rest

import (
	"cmp"
	"context"
	"uuid"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/value"
)

// Findings are what the handshake found, and what a task would be sent as. They hold no credentials.
type Findings struct {
	Document    string   `json:"document,omitzero"` // its URL; empty if there is none
	Version     string   `json:"version,omitzero"`  // of OpenAPI or Swagger
	Operation   string   `json:"operation"`         // "POST" and the URL
	ContentType string   `json:"content_type,omitzero"`
	Body        string   `json:"body,omitzero"`
	Problem     string   `json:"problem,omitzero"`      // why a node with only a task could not be sent
	PollRoutes  []string `json:"poll_routes,omitempty"` // the document's GETs that may report on a job
	Remembers   bool     `json:"remembers"`             // requests carry a session id or the messages so far
	Notes       []string `json:"notes,omitempty"`
}

// Probe does the handshake and builds the request for a task, without sending it.
// It fails if the target is invalid or unreachable, or if the operation is ambiguous.
func Probe(ctx context.Context, target agent.Target, shared agent.Shared, task string) (found Findings, err error) {
	shared.Notify = func(text string) { found.Notes = append(found.Notes, text) }
	a, err := newAgent(target, shared)
	if err != nil {
		return found, err
	}
	c := &conversation{agent: a, c: agent.Case{SessionID: uuid.New().String()}}
	if c.contract, err = a.contractFor(ctx, nil); err != nil {
		return found, err
	}
	if d := c.contract.spec; d != nil {
		found.Document, found.Version = wire.Redact(d.url), value.Text(d.root["openapi"])
		if d.root["openapi"] == nil {
			found.Version = value.Text(d.root["swagger"])
		}
	}
	for _, get := range c.contract.gets {
		if get.affinity > 0 {
			found.PollRoutes = append(found.PollRoutes, get.template)
		}
	}
	request, err := c.request(agent.Turn{Text: task})
	found.Operation, found.Remembers = "POST "+wire.Redact(cmp.Or(request.URL, c.contract.task.url)), c.remembered
	if err != nil {
		found.Problem = err.Error()
	} else if len(request.Body) > 0 {
		found.ContentType, found.Body = c.contract.task.mediaType, shared.Secrets.Mask(string(request.Body))
	}
	return found, nil
}
