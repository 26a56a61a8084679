package rest

import (
	"agentv/internal/eval/agent/wire"
	"agentv/internal/record"
	"agentv/internal/value"
)

// reportedCalls reads the calls that the agent says it made. One with an id in seen was reported before.
func reportedCalls(l layers, seen map[string]bool) ([]record.Call, error) {
	listed := l.first("toolcalls").value
	if listed == nil {
		listed = l[0]["output"].object()["toolcalls"].value
	}
	items, ok := listed.([]any)
	if !ok && listed != nil {
		return nil, wire.Malformed("the reply's tool_calls must be a list, not %s", value.Kind(listed))
	}
	results := map[string]fields{}
	if messages, ok := l.first("messages").value.([]any); ok && listed == nil {
		for _, message := range sinceUser(messages) {
			said := fieldsOf("", message)
			made, _ := said["toolcalls"].value.([]any)
			items = append(items, made...)
			if id := said["toolcallid"].text(); id != "" {
				results[id] = said
			}
		}
	}
	var calls []record.Call
	for i, item := range items {
		id := fieldsOf("", item)["id"].text()
		call := reportedCall(item, results[id])
		if call.Name == "" {
			// Leaving it out would let a check for "no such call" pass.
			return nil, wire.Malformed("the reply's tool_calls[%d] names no tool; give it a \"name\"", i)
		}
		if key := id + "\x00" + call.Name + value.Text(call.Arguments); id == "" || !seen[key] {
			calls, seen[key] = append(calls, call), true
		}
	}
	return calls, nil
}

// ReportedCall reads a tool call in any common shape, with the message that holds its result, or nil.
func ReportedCall(call, result any) record.Call { return reportedCall(call, fieldsOf("", result)) }

func reportedCall(item any, outcome fields) record.Call {
	call := record.Call{Arguments: map[string]any{}, Reported: true}
	if name, ok := item.(string); ok {
		call.Name = name
		return call
	}
	given := fieldsOf("", item)
	l := layers{given, given["function"].object()}
	call.Name = l.first("name", "tool", "toolname").text()
	arguments := l.first("arguments", "args", "params", "toolparams", "parameters", "input", "toolinput").value
	if parsed, ok := structured(arguments); ok {
		arguments = parsed
	}
	if object, ok := arguments.(map[string]any); ok {
		call.Arguments = object
	} else if !isEmpty(arguments) {
		call.Arguments["input"] = arguments
	}
	if outcome == nil {
		outcome = given
	}
	call.Result = outcome.first("result", "output", "content", "error").value
	ending := layers{outcome, fieldsOf("", call.Result)}
	call.Failed = reportedFailure(ending).value != nil || builtinWords().read(outcome["status"].text()) == failed
	return call
}

// Usage reads the tokens that a reply says it used, in the common spellings.
func Usage(body any) record.Tokens { return usage(layersOf(body)) }

func usage(l layers) record.Tokens {
	counts := l.first("usage", "tokenusage", "usagemetadata").object()
	if counts == nil {
		counts = l[0]["metadata"].object()["usage"].object()
	}
	if counts == nil {
		counts = l[0]
	}
	count := func(names ...string) int {
		n, _ := value.Float(counts.first(names...).value)
		return int(min(max(n, 0), 1<<31-1))
	}
	return record.Tokens{
		Input:  count("inputtokens", "prompttokens", "prompttokencount", "promptevalcount"),
		Output: count("outputtokens", "completiontokens", "candidatestokencount", "evalcount"),
	}
}
