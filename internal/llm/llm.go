// Package llm talks to language models: Gemini through generateContent, and every other
// provider through chat completions. Start with FromEnv or New, then call Client.Complete.
package llm

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"agentv/internal/httpclient"
	"agentv/internal/value"
)

// The roles of a Message.
const (
	User      = "user"
	Assistant = "assistant"
	ToolRole  = "tool"
)

// Message is one entry of a conversation.
type Message struct {
	Role    string
	Content string
	Calls   []ToolCall // of an Assistant message: hand back Reply.Calls as they came
	// CallID and Name say which call a ToolRole message answers.
	CallID, Name string
}

// ToolCall is a call that the model asks for.
type ToolCall struct {
	ID        string // made up if the provider gives none
	Name      string
	Arguments map[string]any
	Signature string // Gemini's thought signature, which it wants back
}

// Tool is offered to the model.
type Tool struct {
	Name, Description string
	Parameters        any // a JSON Schema; nil for none
}

// Request asks for one reply.
type Request struct {
	System      string
	Messages    []Message
	Tools       []Tool
	Temperature *float64 // nil leaves it to the provider
	MaxTokens   int      // 0 leaves it to the provider
	// Schema asks for JSON of this shape. Not every server enforces it, so check the reply.
	// OpenAI wants each object in it to require all its properties and to allow no others.
	Schema map[string]any
	// Send, if set, replaces Config.HTTP: to add headers, say, or to observe the exchange.
	Send Sender
}

// Sender makes an HTTP request, as httpclient.Client.Do does.
type Sender func(context.Context, httpclient.Request) (*httpclient.Response, error)

// Ask returns a conversation of one user message.
func Ask(text string) []Message { return []Message{{Role: User, Content: text}} }

// Finish says why a reply ended. Any value but those below is the provider's word for a refusal or a fault.
type Finish string

// The usual ends of a reply.
const (
	Stop   Finish = "stop"   // the model had finished, with text or with calls
	Length Finish = "length" // it was cut off
)

// Usage counts tokens. It converts to record.Tokens.
type Usage struct {
	Input  int
	Output int
}

// Reply is what the model said.
type Reply struct {
	Text   string
	Calls  []ToolCall
	Finish Finish
	Usage  Usage
	Body   []byte // the provider's JSON
}

// ErrMalformed reports a 2xx response that is not the provider's format.
var ErrMalformed = errors.New("the model's reply is malformed")

// StatusError is a response with a status other than 2xx.
type StatusError struct {
	Status  int
	Message string
}

func (e *StatusError) Error() string { return fmt.Sprintf("HTTP %d: %s", e.Status, e.Message) }

// Client is one model. It is safe for concurrent use.
type Client struct {
	config Config
	url    *url.URL
	// What the server has refused once is not sent again.
	refusesTemperature, refusesMaxTokens, refusesSchema atomic.Bool
}

// Complete asks the model, within the context's deadline and Config.Timeout.
func (c *Client) Complete(ctx context.Context, request Request) (*Reply, error) {
	if err := c.Ready(); err != nil {
		return nil, err
	}
	if c.config.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.config.Timeout,
			fmt.Errorf("no reply within the time limit of %s: %w", c.config.Timeout, context.DeadlineExceeded))
		defer cancel()
	}
	complete := c.chat
	if c.config.Provider == Gemini {
		complete = c.generateContent
	}
	reply, err := complete(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c, err)
	}
	return reply, nil
}

// post sends body, decodes the response into reply and returns its bytes.
func (c *Client) post(ctx context.Context, send Sender, credentials http.Header, body, reply any) ([]byte, error) {
	if send == nil {
		send = c.config.HTTP.Do
	}
	response, err := send(ctx, httpclient.Request{
		Method:      http.MethodPost,
		URL:         c.url,
		Header:      http.Header{"Content-Type": {"application/json"}},
		Body:        value.JSON(body),
		Credentials: credentials,
		Retry:       httpclient.Retry{Repeatable: true, Tries: c.config.Tries, FirstWait: 500 * time.Millisecond},
	})
	if err != nil {
		return nil, err
	}
	if response.Status/100 != 2 {
		return nil, &StatusError{response.Status, c.complaint(response.Body)}
	}
	if json.Unmarshal(response.Body, reply, value.Decoding) != nil {
		return nil, c.malformed(response.Body)
	}
	return response.Body, nil
}

func (c *Client) malformed(body []byte) error {
	return fmt.Errorf("%w: %s", ErrMalformed, c.complaint(body))
}

// complaint is the message in an error body, on one short line and without our key.
func (c *Client) complaint(body []byte) string {
	text := string(body)
	parsed, _ := value.Parse(body)
	for _, path := range []value.Path{{"error", "message"}, {"error"}, {"message"}, {"detail"}} {
		if message, found := path.Get(parsed); found && message != nil {
			text = value.Text(message)
			break
		}
	}
	for _, secret := range c.Secrets() {
		if len(secret) >= 8 {
			text = strings.ReplaceAll(text, secret, "[masked]")
		}
	}
	return fmt.Sprintf("%.400s", strings.Join(strings.Fields(text), " "))
}

// Object reads a reply that is exactly one JSON object, bare or in a code fence, and was not cut off.
func (r *Reply) Object() (map[string]any, error) {
	if r.Finish == Length {
		return nil, errors.New("the reply was cut off")
	}
	if r.Finish != Stop {
		return nil, fmt.Errorf("the reply ended with %q", r.Finish)
	}
	parsed, _ := value.Parse([]byte(Unfence(r.Text)))
	if fields, ok := parsed.(map[string]any); ok {
		return fields, nil
	}
	return nil, errors.New("the reply is not exactly one JSON object")
}

// Unfence returns text without the Markdown code fence that a model may put around its JSON.
func Unfence(text string) string {
	text = strings.TrimSpace(text)
	inner, opened := strings.CutPrefix(text, "```")
	inner, closed := strings.CutSuffix(inner, "```")
	if !opened || !closed {
		return text
	}
	if len(inner) >= 4 && strings.EqualFold(inner[:4], "json") {
		return inner[4:]
	}
	return inner
}

// ObjectSchema returns the schema of an object that has exactly these properties, in this order.
// A model that is held to a schema writes in its order, so a reason should come before a decision.
func ObjectSchema(properties ...Property) map[string]any {
	names := make([]string, len(properties))
	for i, property := range properties {
		names[i] = property.Name
	}
	return map[string]any{"type": "object", "properties": ordered(properties), "required": names, "additionalProperties": false}
}

// Property is a member of an ObjectSchema.
type Property struct {
	Name   string
	Schema map[string]any
}

type ordered []Property

func (o ordered) MarshalJSON() ([]byte, error) {
	members := make([]string, len(o))
	for i, property := range o {
		members[i] = fmt.Sprintf("%s:%s", value.JSON(property.Name), value.JSON(property.Schema))
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}
