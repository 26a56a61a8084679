// Package langgraph evaluates a graph on LangGraph Server. A case is a thread, and a turn is a streamed run on it.
package langgraph

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"uuid"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/framework"
	"agentv/internal/eval/agent/rest"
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
	framework.Handshake[graph]
	config object // the routing entry's configurable values
}

// graph is what the handshake learns.
type graph struct {
	assistant string
	textField string // the input that takes the task: "messages", another name, or "" if none can
}

// Connect takes the graph from "#NAME" or the option "graph". A server with one graph needs neither.
func Connect(target agent.Target, shared agent.Shared) (agent.Agent, error) {
	base, err := framework.Connect(target, shared, "graph")
	if err != nil {
		return nil, err
	}
	if key := shared.Project.Env.First("LANGGRAPH_API_KEY", "LANGSMITH_API_KEY", "LANGCHAIN_API_KEY"); key != "" {
		base.UseKey("X-Api-Key", key)
	}
	s := &server{Server: base, config: framework.At[object](target.Options, "configurable")}
	if s.config == nil && target.Options["configurable"] != nil {
		return nil, errors.New("the agent's configurable must be an object")
	}
	s.Handshake.Endpoint, s.Ask = base.Endpoint, s.findGraph
	return s, nil
}

func (s *server) Open(c *agent.Case) agent.Conversation {
	// The thread's id is new on each play, so that a resumed run never meets what an earlier one left.
	return &thread{server: s, c: c, session: s.Server.Open(c), id: uuid.New().String(), calls: newLedger()}
}

func (s *server) findGraph(ctx context.Context, session *wire.Session) (*graph, error) {
	g := &graph{assistant: s.Choice, textField: "messages"}
	if _, err := uuid.Parse(g.assistant); err != nil {
		var err error
		if g.assistant, err = s.findAssistant(ctx, session); err != nil {
			return nil, err
		}
	}
	// A server may be unable to describe a graph that it can run. Messages are then the best guess.
	schemas, response, err := framework.Fetch(ctx, session, wire.Request{URL: s.Join("assistants", g.assistant, "schemas")})
	if response == nil {
		return nil, err
	}
	for _, name := range []string{"input_schema", "state_schema"} {
		schema := resolve(framework.At[object](schemas, name))
		if properties := framework.At[object](schema, "properties"); len(properties) > 0 {
			if properties["messages"] == nil {
				g.textField = rest.TextField(schema)
			}
			break
		}
	}
	return g, nil
}

// resolve follows the reference with which Pydantic wraps a TypedDict.
func resolve(schema object) object {
	if name, found := strings.CutPrefix(framework.At[string](schema, "$ref"), "#/$defs/"); found {
		return framework.At[object](schema, "$defs", name)
	}
	return schema
}

// findAssistant returns the assistant that the server made for the chosen graph, or for its only one.
func (s *server) findAssistant(ctx context.Context, session *wire.Session) (string, error) {
	search := value.JSON(object{"limit": 1000, "metadata": object{"created_by": "system"}})
	found, response, err := framework.Fetch(ctx, session,
		wire.Request{URL: s.Join("assistants", "search"), Body: search, Retry: httpclient.Retry{Repeatable: true}})
	assistants, isList := found.(list)
	// A server with its own authorization may hide its assistants, and still run a graph by name.
	hidden := (isList && len(assistants) == 0) || (response != nil && response.Status == http.StatusForbidden)
	switch {
	case hidden && s.Choice != "":
		return s.Choice, nil
	case err != nil:
		return "", err
	case !isList:
		return "", wire.Malformed("%s did not list assistants; is it a LangGraph server?", wire.Redact(response.URL))
	}
	var names []string
	for _, assistant := range assistants {
		name := framework.At[string](assistant, "graph_id")
		if name == s.Choice || (s.Choice == "" && len(assistants) == 1) {
			return cmp.Or(framework.At[string](assistant, "assistant_id"), name), nil
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return "", record.Faultf(record.Error, record.ParityProtocolViolation,
		"name one of the server's graphs, as in langgraph://%s#NAME; it lists: %s", s.URL.Host, cmp.Or(strings.Join(names, ", "), "none"))
}
