package action

import (
	"errors"
	"fmt"
	"strings"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/rest"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/value"
)

const maxCallsInReply = 1000

func decode(response *httpclient.Response) (agent.Reply, error) {
	body, err := wire.Decode(response)
	if err != nil {
		return agent.Reply{}, err
	}
	return interpret(body, response.Status)
}

// interpret reads a reply. status is 0 for a transport that has none.
func interpret(body any, status int) (agent.Reply, error) {
	fields, _ := body.(map[string]any)
	word, _ := fields["action"].(string)
	if word == "" {
		return agent.Reply{}, noAction(body)
	}
	reply := agent.Reply{Action: actionOf(word), Rule: "the reply's action", Raw: body, HTTPStatus: status}
	said := saidIn(fields)
	var err error
	switch reply.Action {
	case record.FinalAnswer, "completed":
		reply.Action = record.FinalAnswer
	case record.Processing:
	case record.Pause:
		said = firstFilled(fields["prompt"], said)
	case record.ActionError:
		said = firstFilled(said, fields["error"])
	case record.CallTool:
		reply.Calls, err = readCalls([]any{fields}, "tool_call_id")
	case record.CallMultipleTools:
		reply.Calls, err = readCalls(firstFilled(fields["tool_calls"], fields["tool_names"]), "id")
	default:
		return agent.Reply{}, wire.Malformed("the agent replied with the action %.80q, which is none of final_answer, call_tool, "+
			"call_multiple_tools, hitl_pause, processing and error", word)
	}
	if err != nil {
		return agent.Reply{}, wire.Malformed("the agent's %s reply %v", reply.Action, err)
	}
	if said != nil {
		// As text, a structured answer is taken whole and not searched for an inner one.
		reply.Text, reply.Values = rest.Answer(value.Text(said))
	}
	reply.Tokens = rest.Usage(body)
	return reply, nil
}

func actionOf(word string) record.Action {
	return record.Action(strings.ToLower(strings.TrimSpace(word)))
}

func noAction(body any) error {
	got := "an empty reply"
	if body != nil {
		got = record.Clip(string(value.JSON(body)), 200)
	}
	return wire.Malformed(`the agent's reply has no "action", as in {"action": "final_answer", "summary": "…"}; got %s; `+
		"for an ordinary REST API, give the agent as openapi://URL", got)
}

// saidIn finds the reply's text. An answer under a common name of its own is read too,
// since it would otherwise count as empty, and meet every negated check.
func saidIn(fields map[string]any) any {
	return firstFilled(fields["summary"], fields["instructions"], fields["message"], fields["content"],
		fields["answer"], fields["text"], fields["output"], fields["result"], fields["response"])
}

func firstFilled(candidates ...any) any {
	for _, candidate := range candidates {
		switch x := candidate.(type) {
		case nil:
		case string:
			if strings.TrimSpace(x) != "" {
				return x
			}
		case []any:
			if len(x) > 0 {
				return x
			}
		default:
			return x
		}
	}
	return nil
}

func readCalls(list any, idField string) ([]agent.ToolCall, error) {
	items, _ := list.([]any)
	if len(items) == 0 {
		return nil, errors.New("needs a list under tool_calls or tool_names")
	}
	if len(items) > maxCallsInReply {
		return nil, fmt.Errorf("has more than %d calls", maxCallsInReply)
	}
	calls := make([]agent.ToolCall, len(items))
	for i, item := range items {
		fields, _ := item.(map[string]any)
		call := &calls[i]
		if call.Name, _ = firstFilled(fields["tool_name"], fields["tool"], fields["name"], item).(string); call.Name == "" {
			return nil, errors.New("names no tool under tool_name")
		}
		call.ID, _ = fields[idField].(string)
		var err error
		if call.Arguments, err = readArguments(fields); err != nil {
			return nil, fmt.Errorf("has parameters for %.80s that %w", call.Name, err)
		}
	}
	return calls, nil
}

// readArguments also takes them as a JSON string, which is how models return them.
func readArguments(fields map[string]any) (map[string]any, error) {
	given := firstFilled(fields["tool_params"], fields["params"], fields["arguments"], fields["parameters"], fields["args"])
	if text, isText := given.(string); isText {
		var err error
		if given, err = value.Parse([]byte(text)); err != nil {
			return nil, fmt.Errorf("are not JSON: %w", err)
		}
	}
	if given == nil {
		return map[string]any{}, nil
	}
	arguments, ok := given.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("are %s, not an object", value.Kind(given))
	}
	return arguments, nil
}
