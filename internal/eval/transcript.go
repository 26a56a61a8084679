package eval

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentv/internal/record"
	"agentv/internal/value"
)

// transcript is a chat from elsewhere, in OpenAI's format, as the events that we would have recorded.
type transcript struct {
	transcriptKey
	events     []record.Event
	userTurns  []int // the index of each user message's event
	unanswered []openCall
}

type transcriptKey struct {
	scenarioID   string
	row, attempt int
}

type openCall struct {
	id, tool string
	seq      int
}

func parseTranscript(line any) (*transcript, error) {
	fields, _ := line.(map[string]any)
	messages, _ := fields["messages"].([]any)
	if fields["scenario_id"] == nil || len(messages) == 0 {
		return nil, errors.New(`a line needs "scenario_id" and a list of "messages"`)
	}
	t := new(transcript)
	t.scenarioID = strings.TrimSpace(value.Text(fields["scenario_id"]))
	for key, number := range map[string]*int{"attempt": &t.attempt, "row": &t.row} {
		if fields[key] == nil {
			continue
		}
		n, err := strconv.ParseUint(value.Text(fields[key]), 10, 31) // data frames write 1.0, and spreadsheets "1"
		if err != nil {
			return nil, fmt.Errorf("%q must be a whole number", key)
		}
		*number = int(n)
	}
	for i, message := range messages {
		if err := t.addMessage(message); err != nil {
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		}
	}
	return t, nil
}

func (t *transcript) add(event record.Event) int {
	event.Seq = len(t.events) + 1 // 0 would read as "no call" in a result
	t.events = append(t.events, event)
	return event.Seq
}

func (t *transcript) addMessage(message any) error {
	fields, _ := message.(map[string]any)
	text, err := messageText(fields["content"])
	if err != nil {
		return err
	}
	switch role, _ := fields["role"].(string); strings.ToLower(role) {
	case "system", "developer":
	case "user":
		t.userTurns = append(t.userTurns, len(t.events))
		t.add(record.Event{Kind: record.AgentRequest, Text: text})
	case "assistant":
		refusal, _ := fields["refusal"].(string)
		return t.addReply(cmp.Or(text, refusal), fields)
	case "tool", "function":
		return t.addResult(text, fields)
	default:
		return fmt.Errorf("the role %q is none of system, user, assistant and tool", role)
	}
	return nil
}

func messageText(content any) (string, error) {
	parts, isList := content.([]any)
	if !isList {
		if content == nil {
			return "", nil
		}
		return value.Text(content), nil
	}
	var text strings.Builder
	for _, part := range parts {
		fields, _ := part.(map[string]any)
		switch kind := fields["type"]; kind {
		case "text", "input_text", "output_text":
			text.WriteString(value.Text(fields["text"]))
		case "refusal":
			text.WriteString(value.Text(fields["refusal"]))
		case "tool_use", "tool_result":
			return "", fmt.Errorf("a %v part is not OpenAI's chat format; write calls as tool_calls and tool messages", kind)
		case nil:
			return value.Text(content), nil // a tool's result that is a list
		}
	}
	return text.String(), nil
}

func (t *transcript) addReply(text string, fields map[string]any) error {
	calls, isList := fields["tool_calls"].([]any)
	if !isList && fields["tool_calls"] != nil {
		return fmt.Errorf("tool_calls must be a list, not %s", value.Kind(fields["tool_calls"]))
	}
	if legacy := fields["function_call"]; legacy != nil {
		calls = append(calls, map[string]any{"function": legacy})
	}
	reply := record.Event{Kind: record.AgentResponse, Action: record.FinalAnswer, Text: text}
	if len(calls) > 0 {
		reply.Action = record.CallTool
	}
	t.add(reply)
	for _, call := range calls {
		name, _ := value.Path{"function", "name"}.Get(call)
		tool, _ := name.(string)
		if tool == "" {
			return errors.New("a tool call has no function.name")
		}
		id, _ := value.Path{"id"}.Get(call)
		arguments, _ := value.Path{"function", "arguments"}.Get(call)
		seq := t.add(record.Event{Kind: record.ToolCall, Tool: tool, Arguments: callArguments(arguments), Reported: true})
		t.unanswered = append(t.unanswered, openCall{value.Text(id), tool, seq})
	}
	return nil
}

// callArguments keeps arguments that are no JSON object under a key of their own, where no check matches them.
func callArguments(given any) map[string]any {
	parsed := given
	if text, ok := given.(string); ok {
		parsed, _ = value.Parse([]byte(text))
	}
	if fields, ok := parsed.(map[string]any); ok {
		return fields
	}
	if given == nil || given == "" {
		return map[string]any{}
	}
	return map[string]any{"_unreadable": given}
}

func (t *transcript) addResult(text string, fields map[string]any) error {
	id := fields["tool_call_id"]
	i := slices.IndexFunc(t.unanswered, func(call openCall) bool { return id == nil || call.id == value.Text(id) })
	if i < 0 {
		return errors.New("this tool message answers no earlier call")
	}
	result := record.Event{Kind: record.ToolResult, Tool: t.unanswered[i].tool, Call: t.unanswered[i].seq, Result: text}
	if strings.EqualFold(value.Text(fields["is_error"]), "true") {
		result.Error = cmp.Or(text, "failed")
	}
	t.unanswered = slices.Delete(t.unanswered, i, i+1)
	t.add(result)
	return nil
}

// recording shares the chat among the script's nodes: one user message each if the numbers agree, else all of it.
func (t *transcript) recording(script *Script) *recording {
	r := &recording{nodes: make([][]record.Event, len(script.Nodes)), transcript: true, unsplit: len(t.userTurns) != len(script.Nodes)}
	starts := []int{0}
	if !r.unsplit {
		starts = append(starts, t.userTurns[1:]...)
	}
	starts = append(starts, len(t.events))
	for i := range len(starts) - 1 {
		r.nodes[i] = endedOnLastText(t.events[starts[i]:starts[i+1]])
	}
	return r
}

// endedOnLastText makes the assistant's last text the answer, however the chat ends.
func endedOnLastText(events []record.Event) []record.Event {
	answer := record.Event{Kind: record.AgentResponse, Action: record.FinalAnswer, Rule: "the transcript's last assistant text"}
	for i, event := range slices.Backward(events) {
		if event.Kind != record.AgentResponse || strings.TrimSpace(event.Text) == "" {
			continue
		}
		if i == len(events)-1 {
			return events
		}
		answer.Text = event.Text
		break
	}
	return append(slices.Clip(events), answer)
}
