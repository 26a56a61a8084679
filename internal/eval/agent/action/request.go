package action

import (
	"encoding/json/jsontext"
	"slices"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/rest"
	"agentv/internal/record"
	"agentv/internal/value"
)

type request struct {
	body []byte // one line of JSON, without the newline
	// recorded is body without what earlier requests hold, which omitted names.
	recorded []byte
	omitted  []string
	key      string
	mcpURL   string
}

// composer builds one case's requests. What every turn repeats is encoded once.
type composer struct {
	template *rest.Template
	played   *agent.Case

	mcpURL   string
	tools    []byte
	payload  []byte // the current node's
	history  []byte // the encoded messages, with commas between them
	messages int
}

func (c *composer) compose(turn agent.Turn) (request, error) {
	if c.tools == nil {
		if err := c.start(); err != nil {
			return request{}, err
		}
	}
	r := request{key: turn.Key, mcpURL: c.mcpURL}
	if c.template != nil {
		return c.fillTemplate(r, turn)
	}
	c.catchUp(turn)
	size := len(turn.Text) + len(c.payload) + len(c.history) + len(c.tools) + len(c.played.SystemPrompt) + 256
	first := len(turn.History) == 0
	o := object{sent: make([]byte, 0, size)}
	o.add("task_description", quoted(turn.Text), true)
	o.add("session_id", quoted(c.played.SessionID), true)
	if c.payload != nil {
		o.add("input_payload", c.payload, turn.Kind == agent.Task)
	}
	if len(turn.Results) > 0 {
		o.add("tool_results", value.JSON(turn.Results), true)
	}
	if c.played.SystemPrompt != "" {
		o.add("system_prompt", quoted(c.played.SystemPrompt), first)
	}
	if c.mcpURL != "" {
		o.add("mcp_url", quoted(c.mcpURL), false)
	}
	o.addList("tools", c.tools, first)
	o.addList("history", c.history, false)
	r.body, r.recorded, r.omitted = append(o.sent, '}'), append(o.recorded, '}'), o.omitted
	return r, nil
}

// fillTemplate records the body without the history, and without the tools after the first turn.
func (c *composer) fillTemplate(r request, turn agent.Turn) (request, error) {
	body, err := c.template.Render(c.played, turn)
	if err != nil {
		return r, err
	}
	r.body = value.JSON(body)
	if len(turn.History) == 0 || !c.template.Uses("history", "messages", "tools") {
		return r, nil
	}
	bare := *c.played
	bare.Tools, turn.History = nil, nil
	body, err = c.template.Render(&bare, turn)
	r.recorded, r.omitted = value.JSON(body), []string{"history", "tools"}
	return r, err
}

func (c *composer) start() (err error) {
	if c.played.MCPURL != nil {
		if c.mcpURL, err = c.played.MCPURL(); err != nil {
			return record.Faultf(record.Error, record.InfraSandboxFailure, "serve the tools over MCP: %v", err)
		}
	}
	c.tools = []byte{}
	for _, tool := range c.played.Tools {
		c.tools = appendItem(c.tools, tool)
	}
	return nil
}

func (c *composer) catchUp(turn agent.Turn) {
	if turn.Payload == nil {
		c.payload = nil
	} else if turn.Kind == agent.Task || c.payload == nil {
		c.payload = value.JSON(turn.Payload)
	}
	for _, message := range turn.History[c.messages:] {
		c.history = appendItem(c.history, message)
	}
	c.messages = len(turn.History)
}

func appendItem(items []byte, item any) []byte {
	if len(items) > 0 {
		items = append(items, ',')
	}
	return append(items, value.JSON(item)...)
}

func quoted(text string) []byte {
	encoded, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+16), text) // it replaces invalid UTF-8
	return encoded
}

// object writes a request and its record side by side, from values that are encoded already.
type object struct {
	sent, recorded []byte
	omitted        []string
}

func (o *object) add(name string, encoded []byte, keep bool) {
	o.sent = append(appendName(o.sent, name), encoded...)
	if keep {
		o.recorded = append(appendName(o.recorded, name), encoded...)
	} else {
		o.omitted = append(o.omitted, name)
	}
}

func (o *object) addList(name string, items []byte, keep bool) {
	if keep || len(items) == 0 {
		o.add(name, slices.Concat([]byte("["), items, []byte("]")), true)
		return
	}
	o.add(name, []byte("[]"), false) // the items go in without a copy of their own
	o.sent = append(append(o.sent[:len(o.sent)-1], items...), ']')
}

func appendName(encoded []byte, name string) []byte {
	separator := `,"`
	if len(encoded) == 0 {
		separator = `{"`
	}
	return append(append(append(encoded, separator...), name...), `":`...)
}
