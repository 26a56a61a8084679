// Package routing decides which agent plays a scenario, and whether that agent is trusted.
//
// The first to name an agent wins: the flags or the request, the registry (the scenario's first
// capability with an entry, else "default"), the scenario's metadata.agent, the environment.
package routing

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"agentv/internal/config"
	"agentv/internal/eval/agent"
	"agentv/internal/eval/scenario"
	"agentv/internal/value"
)

// DefaultURL is the agent when nothing names one.
const DefaultURL = "http://localhost:5001/execute_task"

// Choice is the agent that flags or a request ask for. Agent may also be the name of a routing entry.
type Choice struct{ Agent, Protocol string }

// Route is a resolved agent. Equal keys mean the same agent with the same options; a key reveals no secret.
type Route struct {
	Key    string
	Target agent.Target // its Options are shared and read-only
}

// Router is safe for concurrent use.
type Router struct {
	choice      source
	entries     map[string]source
	environment []source
	routes      sync.Map // entry name → Route, for scenarios with no metadata.agent
}

// Load reads the registry. A choice from flags is trusted, and one from a request is not.
func Load(p config.Project, choice Choice, choiceTrusted bool) (*Router, error) {
	entries, err := readRegistry(p)
	if err != nil {
		return nil, fmt.Errorf("read the routing registry: %w", err)
	}
	r := &Router{choice: newSource(choice.Protocol, choice.Agent, choiceTrusted), entries: entries}
	if entry, found := entries[fold(choice.Agent)]; found && entry.endpoint != "" {
		r.choice = entry
	} else if r.choice.protocol == "http" && !r.choice.prefixed {
		r.choice.protocol = "" // the flag's default value yields to the registry and the scenario
	}
	for _, named := range []source{
		newSource("", p.Env["AGENT_API_URL"], true),
		newSource("local", p.Env["AGENT_LOCAL_CMD"], true),
		newSource("socket", p.Env["AGENT_SOCKET_ADDR"], true),
	} {
		if named.endpoint != "" {
			r.environment = append(r.environment, named)
		}
	}
	if r.choice.endpoint != "" {
		_, err = r.Resolve(nil)
	}
	return r, err
}

// Resolve returns the scenario's agent. With nil it returns the agent of a scenario that asks for none.
func (r *Router) Resolve(s *scenario.Scenario) (Route, error) {
	name := r.entryFor(s)
	if s != nil && s.Metadata["agent"] != nil {
		return r.resolveWithOwn(name, s)
	}
	if route, found := r.routes.Load(name); found {
		return route.(Route), nil
	}
	route, err := r.resolve(name, source{})
	if err == nil {
		r.routes.Store(name, route)
	}
	return route, err
}

func (r *Router) entryFor(s *scenario.Scenario) string {
	if s != nil {
		for _, capability := range s.Capabilities {
			if _, found := r.entries[fold(capability)]; found {
				return fold(capability)
			}
		}
	}
	return "default"
}

func (r *Router) resolveWithOwn(name string, s *scenario.Scenario) (route Route, err error) {
	fields, err := agentFields(s.Metadata["agent"])
	if err == nil {
		route, err = r.resolve(name, sourceOf(fields.(map[string]any), false))
	}
	if err != nil && s.Document != nil {
		err = s.Errorf(value.Path{"metadata", "agent"}, "metadata.agent: %w", err)
	}
	return route, err
}

func (r *Router) resolve(name string, own source) (Route, error) {
	picked, err := r.pick(slices.Concat([]source{r.choice, r.entries[name], own}, r.environment))
	if err != nil {
		return Route{}, err
	}
	entry := r.entryAt(name, picked)
	if err := cmp.Or(picked.err, entry.err); err != nil {
		return Route{}, err
	}
	if own.endpoint != "" && !own.at(cmp.Or(picked.protocol, entry.protocol), picked.endpoint) {
		own = source{} // it describes another agent
	}
	if entry.protocol == "" && family(own.protocol) == "http" {
		entry.protocol = own.protocol
	}
	t := agent.Target{Protocol: cmp.Or(picked.protocol, entry.protocol, "http"), Endpoint: picked.endpoint}
	t.Trusted = picked.trusted || r.names(t)
	if !t.Trusted && (t.Protocol == "local" || (t.Protocol == "socket" && !isTCP(t.Endpoint))) {
		return Route{}, errors.New("a scenario or a request cannot name a command or a unix socket as its agent; " +
			"name it with --agent, in the environment or in the routing registry")
	}
	if t.Trusted {
		t.Options = overlay(entry.options, harmless(own.options))
	} else {
		t.Options = overlay(harmless(entry.options), own.options)
	}
	digest := sha256.Sum256(value.JSON(t))
	return Route{Key: hex.EncodeToString(digest[:16]), Target: t}, nil
}

// pick returns the first source with an endpoint. One before it that names only a protocol imposes that.
func (r *Router) pick(sources []source) (source, error) {
	wanted := source{trusted: true}
	for _, s := range sources {
		switch {
		case s.endpoint == "":
			if wanted.protocol == "" && s.protocol != "" {
				wanted = s
			}
		case wanted.protocol == "" || medium(wanted.protocol) == medium(s.protocol):
			if wanted.protocol != "" && !s.prefixed {
				s.protocol, s.trusted = wanted.protocol, s.trusted && wanted.trusted
			}
			return s, nil
		}
	}
	switch family(wanted.protocol) {
	case "local":
		return source{}, errors.New("the local protocol needs a command: pass --agent-cmd or set AGENT_LOCAL_CMD")
	case "socket":
		return source{}, errors.New("the socket protocol needs an address: pass --agent-socket or set AGENT_SOCKET_ADDR")
	case "http":
		wanted.endpoint = DefaultURL
	}
	return wanted, nil // any other adapter knows its own default address
}

// entryAt returns the entry whose options apply: the scenario's, unless that names another
// endpoint; else the default one or the only one that names this endpoint.
func (r *Router) entryAt(name string, picked source) source {
	if picked.trusted && picked.options != nil {
		return picked
	}
	for _, name := range []string{name, "default"} {
		entry, found := r.entries[name]
		open := entry.endpoint == "" && medium(entry.protocol) == medium(picked.protocol)
		if found && (open || entry.at(picked.protocol, picked.endpoint)) {
			return entry
		}
	}
	others := slices.DeleteFunc(slices.Collect(maps.Values(r.entries)), func(entry source) bool {
		return entry.endpoint == "" || !entry.at(picked.protocol, picked.endpoint)
	})
	if len(others) == 1 {
		return others[0]
	}
	return source{}
}

// names reports whether the registry or the environment names this agent.
func (r *Router) names(t agent.Target) bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Clone(r.environment), maps.Values(r.entries)), func(s source) bool {
		return family(s.protocol) == family(t.Protocol) && s.at(t.Protocol, t.Endpoint)
	})
}

// Names lists the registry's entries, in lower case and in order.
func (r *Router) Names() []string { return slices.Sorted(maps.Keys(r.entries)) }
