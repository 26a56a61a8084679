package rest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentv/internal/eval/agent"
	"agentv/internal/record"
	"agentv/internal/value"
)

// Template is a request's body with placeholders such as {task_description}.
type Template struct{ body any }

// PayloadTemplate reads a target's payload_template. It is nil if there is none.
func PayloadTemplate(options map[string]any) (*Template, error) {
	t, err := readTemplate(options, "payload_template")
	if t == nil || t.Uses("task_description", "messages", "input_payload") {
		return t, err
	}
	// With a misspelt placeholder no task would be sent, and the agent's answer to nothing would be graded.
	substitute(t.body, func(name string) (any, bool) {
		if !among(name, "session_id system_prompt history tools tool_results mcp_url") {
			err = fmt.Errorf("the agent's payload_template has {%s}, which is no placeholder, and lacks {task_description}", name)
		}
		return nil, false
	})
	return t, err
}

// readTemplate accepts an object or a list, also one written as JSON text.
func readTemplate(options map[string]any, key string) (*Template, error) {
	if options[key] == nil {
		return nil, nil
	}
	body, ok := structured(options[key])
	if !ok {
		return nil, fmt.Errorf(`the agent's %s must be an object, such as {"q": "{task_description}"}`, key)
	}
	return &Template{body}, nil
}

// Uses reports whether the template has any of these placeholders, named without their braces.
func (t *Template) Uses(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return uses(t.body, name) })
}

func uses(template any, name string) bool {
	switch v := template.(type) {
	case string:
		return strings.Contains(v, "{"+name+"}")
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return uses(item, name) })
	case map[string]any:
		return uses(slices.Collect(maps.Values(v)), name)
	}
	return false
}

// Render fills in the template for one turn. An error is a *record.Fault.
func (t *Template) Render(c *agent.Case, turn agent.Turn) (any, error) { return t.render(c, turn, nil) }

// render also knows the fields of paused, the reply that is being answered, unless that is nil.
func (t *Template) render(c *agent.Case, turn agent.Turn, paused *message) (any, error) {
	var failure error
	body := substitute(t.body, func(name string) (any, bool) {
		switch name {
		case "task_description":
			return turn.Text, true
		case "input_payload":
			if turn.Payload == nil {
				return map[string]any{}, true
			}
			return turn.Payload, true
		case "session_id":
			return c.SessionID, true
		case "system_prompt":
			return c.SystemPrompt, true
		case "messages":
			return chatStyle{}.messages(c.SystemPrompt, turn.History, turn.Text), true
		case "history":
			return asValue(turn.History), true
		case "tools":
			return asValue(c.Tools), true
		case "tool_results":
			return asValue(turn.Results), true
		case "mcp_url":
			address, err := mcpURL(c)
			failure = errors.Join(failure, err)
			return address, true
		}
		if paused == nil {
			return nil, false
		}
		v := paused.lookUp(name)
		return v, v != nil
	})
	return body, failure
}

func asValue(typed any) any {
	v, _ := value.Parse(value.JSON(typed))
	return v
}

// mcpURL is nil for a case with no tools.
func mcpURL(c *agent.Case) (any, error) {
	if c.MCPURL == nil {
		return nil, nil
	}
	address, err := c.MCPURL()
	if err != nil {
		return nil, record.Faultf(record.Error, record.InfraSandboxFailure, "serve the case's tools over MCP: %v", err)
	}
	return address, nil
}

// substitute replaces each known {name} once: what it puts in is never read again.
// A value that is one whole placeholder keeps the type of what replaces it.
func substitute(template any, lookUp func(name string) (any, bool)) any {
	switch v := template.(type) {
	case map[string]any:
		filled := make(map[string]any, len(v))
		for key, item := range v {
			filled[key] = substitute(item, lookUp)
		}
		return filled
	case []any:
		filled := make([]any, len(v))
		for i, item := range v {
			filled[i] = substitute(item, lookUp)
		}
		return filled
	case string:
		if v != "" && placeholder().FindString(v) == v {
			if whole, known := lookUp(v[1 : len(v)-1]); known {
				return whole
			}
		}
		return placeholder().ReplaceAllStringFunc(v, func(slot string) string {
			part, known := lookUp(slot[1 : len(slot)-1])
			switch {
			case !known:
				return slot
			case part == nil:
				return ""
			}
			return value.Text(part)
		})
	}
	return template
}
