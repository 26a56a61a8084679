// Package rest evaluates any REST agent: it reads the agent's OpenAPI document, fits the task to it,
// polls the work to its end, and normalizes what comes back.
//
// A turn passes through conversation.go (what to send), job.go (polling) and outcome.go (the reply).
package rest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/eval/scenario"
)

// Agent is a REST agent.
type Agent struct {
	endpoint *wire.Endpoint
	notify   func(string)
	rules    rules

	// From the routing entry.
	template, resumeTemplate                   *Template
	documentURL, pollURL, resultURL, resumeURL string

	mu         sync.Mutex
	handshakes map[string]*handshake // by the scenario's credentials; "" for the run's
}

// Connect checks the target and its options. The handshake waits for the first turn.
func Connect(target agent.Target, shared agent.Shared) (agent.Agent, error) {
	a, err := newAgent(target, shared)
	if err != nil {
		return nil, err
	}
	return a, nil
}

func newAgent(target agent.Target, shared agent.Shared) (*Agent, error) {
	endpoint, err := wire.New(target, shared)
	if err != nil {
		return nil, err
	}
	a := &Agent{
		endpoint: endpoint, notify: shared.Notify, handshakes: map[string]*handshake{},
	}
	if a.notify == nil {
		a.notify = func(string) {}
	}
	a.noteMisspelt(target.Options)
	if a.rules, err = (rules{words: newVocabulary(shared.Project.Env)}).with(target.Options); err != nil {
		return nil, fmt.Errorf("the agent's %w", err)
	}
	for key, setting := range map[string]*string{
		"openapi_url": &a.documentURL, "poll_url": &a.pollURL, "result_url": &a.resultURL, "resume_url": &a.resumeURL,
	} {
		if *setting, err = textSetting(target.Options, key); err != nil {
			return nil, fmt.Errorf("the agent's %w", err)
		}
		if sample, _ := fillURL(*setting, func(string) any { return "x" }); sample != "" && linkTo(endpoint.URL, key, sample, true).url == nil {
			return nil, fmt.Errorf("the agent's %s must be a path or an http URL, such as /jobs/{id}", key)
		}
	}
	if a.template, err = PayloadTemplate(target.Options); err != nil {
		return nil, err
	}
	a.resumeTemplate, err = readTemplate(target.Options, "resume_template")
	return a, err
}

// noteMisspelt tells of options that look like ours. Others may be there for people, or for other tools.
func (a *Agent) noteMisspelt(options map[string]any) {
	known := strings.Fields("overrides mapping_overrides status_path answer_path payload_template resume_template " +
		"openapi_url poll_url result_url resume_url auth headers")
	for _, key := range slices.Sorted(maps.Keys(options)) {
		if slices.Contains(known, key) {
			continue
		}
		if meant := scenario.Nearest(key, known); meant != "" {
			a.notify(fmt.Sprintf("the agent's option %q has no effect; did you mean %q?", key, meant))
		}
	}
}

// Open starts a case's conversation.
func (a *Agent) Open(c *agent.Case) agent.Conversation {
	return &conversation{agent: a, c: *c, session: a.endpoint.Open(c)}
}
