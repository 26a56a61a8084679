// Package framework is what the adapters of agent frameworks share on top of wire:
// their address, the handshake, the parts of a reply, and the reading of a person's yes.
package framework

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/rest"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/value"
)

// Server is a framework's server with the routing entry's settings.
type Server struct {
	*wire.Endpoint
	Options  map[string]any
	Template *rest.Template // nil if there is none
	// Choice picks one of the things that the server offers, such as a graph. It may be empty.
	Choice string
}

// Connect reads a target. The Choice is what follows "#" in its address, else the option of that name.
func Connect(target agent.Target, shared agent.Shared, choiceOption string) (*Server, error) {
	s := &Server{Options: target.Options}
	if target.Endpoint, s.Choice = Split(target, choiceOption); target.Endpoint == "" {
		return nil, fmt.Errorf("the %s protocol needs an address, as in --agent %[1]s://127.0.0.1:8000", target.Protocol)
	}
	target.Endpoint = WithScheme(target.Endpoint)
	var err error
	if s.Endpoint, err = wire.New(target, shared); err != nil {
		return nil, err
	}
	if _, err := rest.AnswerPath(nil, s.Options); err != nil {
		return nil, fmt.Errorf("the agent's %w", err)
	}
	s.Template, err = rest.PayloadTemplate(target.Options)
	return s, err
}

// Split returns a target's address and what follows its "#", else the option of that name.
func Split(target agent.Target, option string) (address, choice string) {
	address, choice, _ = strings.Cut(target.Endpoint, "#")
	if given := target.Options[option]; choice == "" && given != nil {
		choice = value.Text(given)
	}
	return strings.TrimSpace(address), strings.TrimSpace(choice)
}

// WithScheme completes an address that has no scheme: http on this machine or a private network,
// and https anywhere else, so that no key crosses the internet in the clear by default.
func WithScheme(address string) string {
	u, err := url.Parse("//" + address)
	if err != nil || strings.Contains(strings.SplitN(address, "?", 2)[0], "://") {
		return address
	}
	host := strings.ToLower(u.Hostname())
	near := !strings.Contains(host, ".")
	for _, suffix := range []string{".localhost", ".local", ".internal"} {
		near = near || strings.HasSuffix(host, suffix)
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		near = ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified()
	}
	if near && u.Port() != "443" {
		return "http://" + address
	}
	return "https://" + address
}

// Input returns what a turn brings besides its text: the rendered template, else a task's payload, else nil.
func (s *Server) Input(c *agent.Case, turn agent.Turn) (any, error) {
	if turn.Kind != agent.Task {
		turn.Payload = nil // sending it again would start the work again
	}
	if s.Template != nil {
		return s.Template.Render(c, turn)
	}
	return turn.Payload, nil
}

// NoAnswer is the Reply.UnknownStatus of an agent that finished without an answer, which is not the same as an empty one.
const NoAnswer = "finished, with no answer"

// Finish makes reply a final answer. An answer_path into reply.Raw overrules the Text that it has.
func (s *Server) Finish(reply agent.Reply, c *agent.Case, sent []any) (agent.Reply, error) {
	reply.Action = record.FinalAnswer
	path, err := rest.AnswerPath(c.Metadata, s.Options)
	if err != nil {
		return reply, record.Faultf(record.Error, record.InfraSimulatorException, "metadata.%v", err)
	}
	if path != nil {
		answer, _ := path.Get(reply.Raw)
		if answer == nil {
			return reply, wire.Malformed("the reply has nothing at the answer_path %s", path)
		}
		reply.Text, reply.Values = rest.Present(answer, sent...)
		if reply.UnknownStatus == NoAnswer {
			reply.UnknownStatus = ""
		}
	}
	return reply, nil
}

// Refusal is the reply for a response that is not 2xx.
func Refusal(response *httpclient.Response) agent.Reply {
	fault := wire.StatusFault(response)
	body, _ := wire.Decode(response) // an error page is no further fault
	return agent.Reply{
		Action: record.ActionError, Rule: fmt.Sprintf("HTTP %d", response.Status), Text: fault.Reason,
		Raw: body, HTTPStatus: response.Status, Fault: fault,
	}
}

// Fetch returns the JSON of a 2xx response. The response is nil only if none came.
func Fetch(ctx context.Context, session *wire.Session, request wire.Request) (any, *httpclient.Response, error) {
	response, err := session.Do(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	if fault := wire.StatusFault(response); fault != nil {
		return nil, response, fault
	}
	body, err := wire.Decode(response)
	return body, response, err
}

// Poll is a GET that outlasts a short restart of the server.
func Poll(u *url.URL) wire.Request {
	return wire.Request{URL: u, Retry: httpclient.Retry{Repeatable: true, Tries: 6}}
}

// WithMCPURL adds "mcp_url" to fields if the case has tools.
func WithMCPURL(c *agent.Case, fields map[string]any) (map[string]any, error) {
	if c.MCPURL == nil {
		return fields, nil
	}
	address, err := c.MCPURL()
	fields["mcp_url"] = address
	return fields, err
}

// At returns the part of v under these keys, or the zero value if it is missing or of another type.
func At[T any](v any, keys ...string) T {
	found, _ := value.Path(keys).Get(v)
	typed, _ := found.(T)
	return typed
}

// Question returns the text with which a pause asks: the usual field of an object, else all of it.
func Question(asked any) string {
	for _, key := range []string{"question", "prompt", "message", "description"} {
		if text := At[string](asked, key); text != "" {
			return text
		}
	}
	return cmp.Or(value.Text(asked), "The agent waits for a reply.")
}

// CallAction is the action of a reply that asks for so many calls.
func CallAction(calls int) record.Action {
	if calls > 1 {
		return record.CallMultipleTools
	}
	return record.CallTool
}
