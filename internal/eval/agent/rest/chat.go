package rest

import (
	"slices"
	"strings"
)

// chat reads a list of messages, choices or content parts. It is false for any other list.
func (f finder) chat(list []any) (answer, bool) {
	if len(list) == 0 {
		return answer{}, false
	}
	first := fieldsOf("", list[0])
	switch {
	case slices.ContainsFunc(list, func(item any) bool { return Speaker(item) != "" }):
		return f.lastWords(list), true
	case first["message"].object() != nil, first["content"].object()["parts"].value != nil, first["finishreason"].value != nil:
		said := first.first("message", "content", "text")
		return f.lastWords([]any{map[string]any{"role": "assistant", "content": said.value}}), true
	}
	return parts(list)
}

// Speaker returns "user", "assistant" or "other" for a chat message, and "" for anything else.
func Speaker(item any) string {
	message, _ := item.(map[string]any)
	role, _ := message["role"].(string)
	if role == "" {
		role, _ = message["type"].(string) // LangChain
	}
	_, hasContent := message["content"]
	switch role = strings.ToLower(role); {
	case !hasContent && message["parts"] == nil && message["tool_calls"] == nil && message["text"] == nil:
	case among(role, "user human role_user"):
		return "user"
	case among(role, "assistant ai model agent bot role_agent"):
		return "assistant"
	case among(role, "system tool function developer"):
		return "other"
	}
	return ""
}

// sinceUser returns the messages after the user's last: what came before was said in earlier turns, or by us.
func sinceUser(messages []any) []any {
	for i, message := range slices.Backward(messages) {
		if Speaker(message) == "user" {
			return messages[i+1:]
		}
	}
	return messages
}

func (f finder) lastWords(messages []any) answer {
	for _, message := range slices.Backward(sinceUser(messages)) {
		if Speaker(message) != "assistant" {
			continue
		}
		said := fieldsOf("", message).first("content", "parts", "text")
		if inner := said.object(); inner["role"].value != nil {
			said = inner.first("content", "parts", "refusal")
		}
		if said.value != nil {
			return f.open(said, nil)
		}
		break
	}
	return answer{value: "", silent: true}
}

// parts joins the text of content parts, and leaves out those of other types, such as the model's reasoning.
func parts(list []any) (answer, bool) {
	var texts []string
	var data []any
	thinking := false
	for _, item := range list {
		part := fieldsOf("", item)
		kind := part.first("type", "kind").text()
		nested, _ := part["parts"].value.([]any)
		switch {
		case part["thought"].value == true, among(kind, "thinking reasoning redacted_thinking tool_use function_call"):
			thinking = true
		case nested != nil:
			if inner, ok := parts(nested); ok && isScalar(inner.value) {
				texts = append(texts, inner.value.(string))
			} else if ok {
				data = append(data, inner.value)
			}
		case among(kind, "text output_text refusal"), kind == "" && len(part) == 1 && part["text"].text() != "":
			texts = append(texts, part.first("text", "refusal").text()+part["text"].object()["value"].text())
		case part["data"].object() != nil && (kind == "data" || len(part) == 1):
			data = append(data, part["data"].value)
		case kind == "":
			return answer{}, false
		}
	}
	switch {
	case len(texts) > 0:
		return answer{value: strings.Join(texts, "\n")}, true
	case len(data) == 1:
		return answer{value: data[0]}, true
	case len(data) > 1:
		return answer{value: data}, true
	}
	return answer{value: "", silent: true}, thinking
}

// wantsCaller returns the field in which a model's reply asks for an approval, or for a tool to be run.
func wantsCaller(l layers) field {
	output := l[0]["output"]
	if items, ok := output.value.([]any); ok && len(items) > 0 {
		kind := fieldsOf("output[-1].", items[len(items)-1])["type"]
		if kind.value == "mcp_approval_request" || kind.value == "function_call" {
			return kind
		}
	}
	reason := l[0]["stopreason"]
	if choices, ok := l[0]["choices"].value.([]any); ok && len(choices) > 0 {
		reason = fieldsOf("choices[0].", choices[0])["finishreason"]
	}
	if reason.value == "tool_calls" || reason.value == "tool_use" {
		return reason
	}
	return field{}
}
