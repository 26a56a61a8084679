package action

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/stream"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/record"
	"agentv/internal/value"
)

// SSE connects to an agent that answers each turn's POST with server-sent events, which add up to one reply.
func SSE(target agent.Target, shared agent.Shared) (agent.Agent, error) {
	return overHTTP(target, shared, listen)
}

func listen(ctx context.Context, session *wire.Session, r wire.Request) (agent.Reply, error) {
	r.Header = http.Header{"Accept": {"text/event-stream"}}
	response, err := session.Stream(ctx, r)
	if err != nil {
		return agent.Reply{}, err
	}
	if response.Stream == nil {
		return readWhole(response)
	}
	var m merger
	if err := stream.Read(ctx, session, response, m.add); err != nil {
		return agent.Reply{}, err
	}
	if m.fields != nil {
		return interpret(m.reply(), response.Status)
	}
	if wire.MediaType(response) == "text/event-stream" {
		return agent.Reply{}, wire.Malformed("%s ended its stream without any data", wire.Redact(response.URL))
	}
	return readWhole(response)
}

// merger lays each event's fields over those before it, and joins their content.
type merger struct {
	fields     map[string]any
	content    strings.Builder
	hasContent bool
}

// add stops at an error, so that no later event can turn it into an answer.
func (m *merger) add(event stream.Event) (done bool, err error) {
	fields := map[string]any{"content": event.Data}
	if data := strings.TrimSpace(event.Data); strings.HasPrefix(data, "{") {
		parsed, err := value.Parse([]byte(data))
		if err != nil {
			return false, wire.Malformed("an event of the agent's stream holds broken JSON: %v", err)
		}
		fields, _ = parsed.(map[string]any)
	} else if !slices.Contains([]string{"", "message", "token", "delta", "chunk", "content", "text", "error"}, event.Type) {
		return false, nil // the text of a ping or a progress note is no part of the answer
	}
	action, _ := fields["action"].(string)
	reportsError := action == "" && firstFilled(fields["error"]) != nil && fields["error"] != false
	if event.Type == "error" || reportsError || actionOf(action) == record.ActionError {
		m.fields, m.hasContent = fields, false
		m.fields["action"] = string(record.ActionError)
		return true, nil
	}
	if text, ok := fields["content"].(string); ok {
		m.content.WriteString(text)
		m.hasContent = true
	}
	if m.fields == nil {
		m.fields = map[string]any{}
	}
	maps.DeleteFunc(fields, func(_ string, v any) bool { return v == nil })
	maps.Copy(m.fields, fields)
	return false, nil
}

// reply takes a stream of text alone for a final answer.
func (m *merger) reply() map[string]any {
	if m.hasContent {
		m.fields["content"] = m.content.String()
		if m.fields["action"] == nil {
			m.fields["action"] = string(record.FinalAnswer)
		}
	}
	return m.fields
}
