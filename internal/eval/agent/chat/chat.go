// Package chat makes a chat model the agent: the scenario's tools are its functions, and the world runs its calls.
package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/framework"
	"agentv/internal/eval/agent/rest"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
	"agentv/internal/llm"
	"agentv/internal/record"
	"agentv/internal/value"
)

type model struct {
	client   *llm.Client
	endpoint *wire.Endpoint
	defaults llm.Request // from the routing entry
}

// Connect takes the provider from the protocol's name, and the model from "#MODEL",
// the option "model" or the provider's variable.
func Connect(target agent.Target, shared agent.Shared) (agent.Agent, error) {
	settings, err := configure(target, shared)
	if err != nil {
		return nil, err
	}
	m := &model{}
	if m.client, err = llm.New(settings); err != nil {
		return nil, err
	}
	if err := m.client.Ready(); err != nil {
		return nil, err
	}
	if m.defaults, err = readOptions(target.Options); err != nil {
		return nil, err
	}
	// Only the origin and the credentials of this address count: the client knows the path.
	target.Endpoint = m.client.Endpoint()
	if _, err := httpclient.ParseURL(settings.BaseURL); err == nil {
		target.Endpoint = settings.BaseURL
	}
	if m.endpoint, err = wire.New(target, shared); err != nil {
		return nil, err
	}
	if settings.Provider == llm.Gemini || settings.Key == "" {
		m.endpoint.UseKey("X-Goog-Api-Key", settings.Key)
	} else {
		m.endpoint.UseKey("Authorization", "Bearer "+settings.Key)
	}
	return m, nil
}

func configure(target agent.Target, shared agent.Shared) (llm.Config, error) {
	settings, err := llm.ConfigFor(target.Protocol, shared.Project.Env)
	if err != nil {
		return settings, err
	}
	address, name := framework.Split(target, "model")
	if address != "" && settings.Provider != llm.Ollama { // Ollama has rules of its own for a bare host
		address = framework.WithScheme(address)
	}
	if !target.Trusted {
		if address == "" {
			return settings, fmt.Errorf("a scenario or a request cannot use the environment's %s account; "+
				"name the agent with --agent or in the routing registry", settings.Provider)
		}
		settings.Key = ""
	}
	settings.BaseURL, settings.Model = cmp.Or(address, settings.BaseURL), cmp.Or(name, settings.Model)
	settings.HTTP, settings.Timeout = shared.Client, 0
	return settings, nil
}

func readOptions(options map[string]any) (request llm.Request, err error) {
	if given := options["system_prompt"]; given != nil {
		request.System = value.Text(given)
	}
	if given := options["temperature"]; given != nil {
		temperature, ok := value.Float(given)
		if !ok || temperature < 0 {
			return request, fmt.Errorf("the agent's temperature must be a number from 0, not %s", value.JSON(given))
		}
		request.Temperature = &temperature
	}
	if given := options["max_tokens"]; given != nil {
		limit, _ := given.(int64)
		if limit < 1 {
			return request, fmt.Errorf("the agent's max_tokens must be a whole number from 1, not %s", value.JSON(given))
		}
		request.MaxTokens = int(limit)
	}
	return request, nil
}

// Probe finds out whether the server answers at all, without asking the model anything.
func (m *model) Probe(ctx context.Context) error {
	_, err := m.endpoint.Open(nil).Do(ctx, wire.Request{Method: http.MethodOptions})
	return err
}

func (m *model) Open(c *agent.Case) agent.Conversation {
	talk := &conversation{client: m.client, session: m.endpoint.Open(c), request: m.defaults}
	talk.request.System, talk.request.Send = cmp.Or(c.SystemPrompt, m.defaults.System), talk.post
	talk.functionOf, talk.toolOf = aliases(c.Tools)
	for _, tool := range c.Tools {
		function := llm.Tool{Name: tool.Name, Description: tool.Description, Parameters: framework.ArgumentsSchema(tool.Parameters)}
		if alias, renamed := talk.functionOf[tool.Name]; renamed { // tasks and policies still speak of its own name
			function.Name, function.Description = alias, strings.TrimSpace("The tool "+tool.Name+". "+tool.Description)
		}
		talk.request.Tools = append(talk.request.Tools, function)
	}
	return talk
}

// conversation keeps its own messages, because a provider wants its calls back exactly as it made them.
type conversation struct {
	client  *llm.Client
	session *wire.Session
	request llm.Request
	last    *httpclient.Response
	sent    []any

	functionOf, toolOf map[string]string
}

func (c *conversation) Send(ctx context.Context, turn agent.Turn) (agent.Reply, error) {
	c.add(turn)
	c.last = nil
	said, err := c.client.Complete(ctx, c.request)
	switch {
	case c.last != nil && wire.StatusFault(c.last) != nil:
		return c.refusal(), nil
	case errors.Is(err, llm.ErrMalformed):
		return agent.Reply{}, wire.Malformed("%v", err)
	case err != nil:
		return agent.Reply{}, record.AsFault(err)
	}
	c.request.Messages = append(c.request.Messages, llm.Message{Role: llm.Assistant, Content: said.Text, Calls: said.Calls})
	return c.reply(said), nil
}

// refusal names the provider's key in the place of the REST agent's, which is never sent to a model.
func (c *conversation) refusal() agent.Reply {
	reply := framework.Refusal(c.last)
	reply.Text = strings.ReplaceAll(reply.Text, "OPENAPI_TOKEN", strings.ToUpper(c.client.Provider())+"_API_KEY")
	reply.Fault.Reason = reply.Text
	return reply
}

func (c *conversation) add(turn agent.Turn) {
	if turn.Kind == agent.ToolResults {
		for _, result := range turn.Results {
			c.request.Messages = append(c.request.Messages, llm.Message{
				Role: llm.ToolRole, CallID: result.ID, Name: cmp.Or(c.functionOf[result.Name], result.Name), Content: value.Text(result.Result),
			})
		}
		return
	}
	text := turn.Text
	c.sent = append(c.sent, text)
	if turn.Kind == agent.Task && turn.Payload != nil {
		text = strings.TrimSpace(text + "\n\n" + value.Text(turn.Payload))
		c.sent = append(c.sent, turn.Payload)
	}
	c.request.Messages = append(c.request.Messages, llm.Message{Role: llm.User, Content: text})
}

// post sends the client's request through the session, which has the credentials and the trace.
func (c *conversation) post(ctx context.Context, outgoing httpclient.Request) (response *httpclient.Response, err error) {
	u := *outgoing.URL
	u.User = nil
	request := wire.Request{URL: &u, Body: outgoing.Body, Retry: outgoing.Retry}
	if len(c.request.Messages) > 1 {
		request.Recorded, request.Omitted = []byte("{}"), []string{"history", "tools"}
	}
	c.last, err = c.session.Do(ctx, request)
	return c.last, err
}

func (c *conversation) reply(said *llm.Reply) agent.Reply {
	reply := agent.Reply{
		Action: record.FinalAnswer, Rule: "the model stopped", Text: said.Text,
		HTTPStatus: c.last.Status, Tokens: record.Tokens(said.Usage),
	}
	reply.Raw, _ = value.Parse(said.Body)
	reply.RawRecorded = reply.Raw != nil
	switch {
	case said.Finish == llm.Length:
		reply.Action, reply.Rule = record.ActionError, "the reply was cut off"
		reply.Fault = record.Faultf(record.Error, record.InfraResourceExhausted,
			"the model's reply was cut off at its limit of tokens; raise max_tokens in the routing entry")
	case said.Finish != llm.Stop:
		reply.Action, reply.Rule = record.ActionError, fmt.Sprintf("the reply ended with %q", said.Finish)
		reply.Text = strings.TrimSuffix(reply.Rule+": "+said.Text, ": ")
	case len(said.Calls) > 0:
		reply.Action, reply.Rule = framework.CallAction(len(said.Calls)), "the model called a function"
		for _, call := range said.Calls {
			reply.Calls = append(reply.Calls, agent.ToolCall{ID: call.ID, Name: cmp.Or(c.toolOf[call.Name], call.Name), Arguments: call.Arguments})
		}
	case said.Text == "" && announcesCall(reply.Raw):
		reply.Action, reply.Rule = record.ActionError, "the reply announces a call and holds none"
		reply.Fault = wire.Malformed("the model's reply ends with a function call, but its tool_calls are empty")
	default:
		reply.Text, reply.Values = rest.Present(said.Text, c.sent...)
	}
	return reply
}

func announcesCall(body any) bool {
	choices := framework.At[[]any](body, "choices")
	return len(choices) > 0 && slices.Contains([]string{"tool_calls", "function_call"}, framework.At[string](choices[0], "finish_reason"))
}
