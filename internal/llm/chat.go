package llm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"agentv/internal/httpclient"
	"agentv/internal/value"
)

type object = map[string]any

type chatReply struct {
	Choices []struct {
		FinishReason string `json:"finish_reason"`
		Message      *struct {
			Content   any    `json:"content"` // text, or a list of parts
			Refusal   string `json:"refusal"`
			ToolCalls []struct {
				ID       string `json:"id"`
				Function struct {
					Name      string `json:"name"`
					Arguments any    `json:"arguments"` // JSON as text, or on some servers an object
				} `json:"function"`
			} `json:"tool_calls"`
		} `json:"message"`
	} `json:"choices"`
	Usage struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
	} `json:"usage"`
}

func (c *Client) chat(ctx context.Context, request Request) (*Reply, error) {
	for {
		body := c.chatBody(request)
		var wire chatReply
		raw, err := c.post(ctx, request.Send, c.authorization(), body, &wire)
		if c.learnFrom(err, body) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if len(wire.Choices) == 0 || wire.Choices[0].Message == nil {
			return nil, c.malformed(raw)
		}
		return wire.reply(raw)
	}
}

func (c *Client) authorization() http.Header {
	if basic := httpclient.BasicAuth(c.url); len(basic) > 0 || c.config.Key == "" {
		return basic
	}
	return http.Header{"Authorization": {"Bearer " + c.config.Key}}
}

// learnFrom notes a parameter that the server refused by name, and reports whether to ask again without it.
// Reasoning models take no temperature and rename max_tokens; some compatible servers take no schema.
func (c *Client) learnFrom(err error, sent object) bool {
	refusal, ok := errors.AsType[*StatusError](err)
	if !ok || (refusal.Status != http.StatusBadRequest && refusal.Status != http.StatusUnprocessableEntity) {
		return false
	}
	names := func(word string) bool { return strings.Contains(refusal.Message, word) }
	switch {
	case sent["max_tokens"] != nil && names("max_completion_tokens"):
		c.refusesMaxTokens.Store(true)
	case sent["temperature"] != nil && names("temperature"):
		c.refusesTemperature.Store(true)
	case sent["response_format"] != nil && (names("response_format") || names("json_schema")):
		c.refusesSchema.Store(true)
	default:
		return false
	}
	return true
}

func (c *Client) chatBody(request Request) object {
	body := object{"model": c.config.Model, "messages": chatMessages(request)}
	if request.Temperature != nil && !c.refusesTemperature.Load() {
		body["temperature"] = *request.Temperature
	}
	if request.MaxTokens > 0 && c.refusesMaxTokens.Load() {
		body["max_completion_tokens"] = request.MaxTokens
	} else if request.MaxTokens > 0 {
		body["max_tokens"] = request.MaxTokens
	}
	if request.Schema != nil && !c.refusesSchema.Load() {
		body["response_format"] = object{
			"type": "json_schema", "json_schema": object{"name": "reply", "strict": true, "schema": request.Schema},
		}
	}
	var tools []object
	for _, tool := range request.Tools {
		tools = append(tools, object{"type": "function", "function": tool.declaration("parameters")})
	}
	if tools != nil {
		body["tools"] = tools
	}
	return body
}

func (t Tool) declaration(schemaKey string) object {
	declared := object{"name": t.Name, "description": cmp.Or(t.Description, t.Name), schemaKey: t.Parameters}
	if t.Parameters == nil {
		declared[schemaKey] = object{"type": "object", "properties": object{}}
	}
	return declared
}

func chatMessages(request Request) []object {
	var messages []object
	if request.System != "" {
		messages = append(messages, object{"role": "system", "content": request.System})
	}
	for _, m := range request.Messages {
		message := object{"role": m.Role, "content": m.Content}
		if m.Role == ToolRole {
			message["tool_call_id"] = m.CallID
		}
		var calls []object
		for _, call := range m.Calls {
			function := object{"name": call.Name, "arguments": value.Text(call.Arguments)}
			calls = append(calls, object{"id": call.ID, "type": "function", "function": function})
		}
		if calls != nil {
			message["tool_calls"] = calls
			if m.Content == "" {
				message["content"] = nil
			}
		}
		messages = append(messages, message)
	}
	return messages
}

func (wire *chatReply) reply(raw []byte) (*Reply, error) {
	choice := wire.Choices[0]
	reply := &Reply{
		Text: cmp.Or(chatText(choice.Message.Content), choice.Message.Refusal), Finish: Finish(choice.FinishReason),
		Usage: Usage{wire.Usage.Prompt, wire.Usage.Completion}, Body: raw,
	}
	switch choice.FinishReason {
	case "", "tool_calls", "function_call", "end_turn", "eos", "eos_token", "stop_sequence":
		reply.Finish = Stop
	}
	for _, call := range choice.Message.ToolCalls {
		arguments := call.Function.Arguments
		if text, isText := arguments.(string); isText {
			var err error
			if arguments, err = value.Parse([]byte(cmp.Or(strings.TrimSpace(text), "{}"))); err != nil {
				return nil, fmt.Errorf("%w: the arguments of %s: %w", ErrMalformed, call.Function.Name, err)
			}
		}
		fields, ok := arguments.(object)
		if call.Function.Name == "" || (!ok && arguments != nil) {
			return nil, fmt.Errorf("%w: a tool call needs a name, and an object as its arguments", ErrMalformed)
		}
		reply.Calls = append(reply.Calls, newCall(call.ID, call.Function.Name, fields))
	}
	return reply, nil
}

const madeUpID = "call_agentv_"

func newCall(id, name string, arguments object) ToolCall {
	if id == "" {
		id = madeUpID + rand.Text()
	}
	if arguments == nil {
		arguments = object{}
	}
	return ToolCall{ID: id, Name: name, Arguments: arguments}
}

func chatText(content any) string {
	text, _ := content.(string)
	parts, _ := content.([]any)
	var joined strings.Builder
	for _, part := range parts {
		fields, _ := part.(object)
		piece, _ := fields["text"].(string)
		joined.WriteString(piece)
	}
	return text + joined.String()
}
