// Package crewai evaluates a crew behind the API of CrewAI AMP: inputs, kickoff, status and resume.
package crewai

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/framework"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/record"
	"agentv/internal/value"
)

type object = map[string]any

type crew struct {
	*framework.Server
	framework.Handshake[[]string] // the names of the required inputs
}

// Connect takes the input that gets the task from "#NAME" or the option "input". A crew with one input needs neither.
func Connect(target agent.Target, shared agent.Shared) (agent.Agent, error) {
	base, err := framework.Connect(target, shared, "input")
	if err != nil {
		return nil, err
	}
	base.URL.Path, base.URL.RawPath = strings.TrimSuffix(strings.TrimRight(base.URL.Path, "/"), "/kickoff"), ""
	c := &crew{Server: base}
	c.Handshake.Endpoint, c.Ask = base.Endpoint, c.requiredInputs
	return c, nil
}

func (c *crew) Open(of *agent.Case) agent.Conversation {
	return &conversation{crew: c, c: of, session: c.Server.Open(of)}
}

func (c *crew) requiredInputs(ctx context.Context, session *wire.Session) (*[]string, error) {
	body, response, err := framework.Fetch(ctx, session, wire.Request{URL: c.Join("inputs")})
	if response != nil && (response.Status == http.StatusNotFound || response.Status == http.StatusMethodNotAllowed) {
		err = nil // the route is optional
	}
	var names []string
	for _, name := range framework.At[[]any](body, "inputs") {
		names = append(names, value.Text(name))
	}
	return &names, err
}

// kickoffBody fills the crew's inputs: from the template or the payload, then with what the case knows, then with the task.
func (c *crew) kickoffBody(of *agent.Case, turn agent.Turn, required []string) (object, error) {
	turn.Kind = agent.Task // a crew keeps nothing between kickoffs, so each needs the payload
	given, err := c.Input(of, turn)
	if err != nil {
		return nil, err
	}
	fields, isObject := given.(object)
	if given != nil && !isObject {
		return nil, wire.Malformed("a crew's inputs must be an object, not %s", value.Kind(given))
	}
	body := object{}
	if own, wrapped := fields["inputs"].(object); wrapped {
		body, fields = maps.Clone(fields), own
	}
	inputs, err := framework.WithMCPURL(of, object{})
	if err != nil {
		return nil, err
	}
	maps.Copy(inputs, fields)
	body["inputs"] = inputs
	if c.Choice != "" && inputs[c.Choice] == nil {
		inputs[c.Choice] = turn.Text
	}
	for _, name := range required {
		if known := caseInput(name, of, turn); known != nil && inputs[name] == nil {
			inputs[name] = known
		}
	}
	missing := slices.DeleteFunc(slices.Clone(required), func(name string) bool { return inputs[name] != nil })
	switch placed := c.Choice != "" || c.Template != nil || turn.Text == ""; {
	case len(missing) == 1 && !placed:
		inputs[missing[0]] = turn.Text
	case len(missing) > 0:
		return nil, record.Faultf(record.Error, record.ParityProtocolViolation,
			"the crew was not started, because it needs these inputs: %s; give them in the node's input_payload or the routing entry's payload_template",
			strings.Join(missing, ", "))
	case !placed && inputs["task_description"] == nil:
		inputs["task_description"] = turn.Text
	}
	return body, nil
}

// caseInput returns an input that is known by its name, or nil.
func caseInput(name string, of *agent.Case, turn agent.Turn) any {
	switch name {
	case "session_id":
		return of.SessionID
	case "system_prompt":
		return of.SystemPrompt
	case "history":
		return value.Text(turn.History)
	case "mcp_url": // it is set already if the case has tools
		return ""
	}
	return nil
}
