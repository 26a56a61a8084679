package app

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"agentv/internal/eval"
	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/routing"
	"agentv/internal/eval/scenario"
	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/value"
)

// agents connects each agent of a run once, however many scenarios it plays.
type agents struct {
	router *routing.Router
	// An agent that only a scenario or a request names gets neither the headers nor the client certificate.
	trusted, untrusted agent.Shared

	mu        sync.Mutex
	connected map[string]agent.Agent
	targets   []agent.Target // in order of first use
}

func (a *App) newAgents(request *EvalRequest, secrets *record.Secrets, notify func(string)) (*agents, error) {
	router, err := routing.Load(a.Project, routing.Choice{Agent: request.Agent, Protocol: request.Protocol}, request.Trusted)
	if err != nil {
		return nil, err
	}
	shared := agent.Shared{Project: a.Project, Secrets: secrets, Notify: notify}
	set := &agents{router: router, trusted: shared, untrusted: shared, connected: map[string]agent.Agent{}}
	if set.trusted.Header, err = request.header(); err != nil {
		return nil, err
	}
	if set.trusted.Client, err = httpclient.New(httpclient.Options{TLS: request.TLS}); err != nil {
		return nil, err
	}
	set.untrusted.Client, err = httpclient.New(httpclient.Options{TLS: httpclient.TLS{CAFile: request.TLS.CAFile}})
	return set, err
}

// find returns the scenario's agent. A fault in one that the user named is an *eval.Refusal,
// since it is not the scenario that needs mending.
func (s *agents) find(sc *scenario.Scenario) (agent.Agent, error) {
	route, err := s.router.Resolve(sc)
	if err != nil {
		return nil, err
	}
	connected, err := s.at(route)
	switch {
	case err != nil && route.Target.Trusted:
		return nil, eval.Refuse(err)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", sc.Source, err)
	}
	return connected, nil
}

func (s *agents) at(route routing.Route) (agent.Agent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, ok := s.connected[route.Key]; ok {
		return known, nil
	}
	connected, err := s.connect(route.Target)
	if err != nil {
		return nil, err
	}
	s.connected[route.Key], s.targets = connected, append(s.targets, route.Target)
	return connected, nil
}

func (s *agents) connect(target agent.Target) (agent.Agent, error) {
	known := protocols()
	connect := known[target.Protocol]
	if connect == nil {
		return nil, fmt.Errorf("the protocol %q is none of %s", target.Protocol, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	if target.Trusted {
		return connect(target, s.trusted)
	}
	return connect(target, s.untrusted)
}

// describe names the agents found so far.
func (s *agents) describe() string {
	const named = 5
	var names []string
	for _, target := range s.targets {
		if name := routing.Describe(target); len(names) <= named && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > named {
		names[named] = "and more"
	}
	return strings.Join(names, ", ")
}

// digest changes with the agents found so far and their options, but not when a credential is renewed.
func (s *agents) digest() []byte {
	hash := sha256.New()
	for _, target := range s.targets {
		options := maps.Clone(target.Options)
		delete(options, "auth")
		delete(options, "headers")
		hash.Write(value.JSON([]any{routing.Describe(target), options}))
	}
	return hash.Sum(nil)
}

func (s *agents) close() {
	for _, connected := range s.connected {
		if closer, ok := connected.(io.Closer); ok {
			closer.Close()
		}
	}
	s.trusted.Client.Close()
	s.untrusted.Client.Close()
}
