package rest

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"agentv/internal/eval/agent"
	"agentv/internal/record"
	"agentv/internal/value"
)

// readTemplate accepts an object or a list, also one written as JSON text.
func readTemplate(given any) (any, error) {
	template, ok := structured(given)
	if !ok && given != nil {
		return nil, errors.New(`must be an object, such as {"q": "{task_description}"}`)
	}
	return template, nil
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

// render fills in a template. paused, if not nil, lends the fields of the reply that is being answered.
func (c *conversation) render(template any, turn agent.Turn, paused *message) (any, error) {
	var failure error
	body := substitute(template, func(name string) (any, bool) {
		switch name {
		case "task_description":
			return turn.Text, true
		case "input_payload":
			if turn.Payload == nil {
				return map[string]any{}, true
			}
			return turn.Payload, true
		case "session_id":
			return c.sessionID, true
		case "system_prompt":
			return c.c.SystemPrompt, true
		case "messages":
			return chatStyle{}.messages(c.c.SystemPrompt, turn.History, turn.Text), true
		case "mcp_url":
			address, err := c.mcpURL()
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

// mcpURL is nil for a case with no tools.
func (c *conversation) mcpURL() (any, error) {
	if c.c.MCPURL == nil {
		return nil, nil
	}
	address, err := c.c.MCPURL()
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
