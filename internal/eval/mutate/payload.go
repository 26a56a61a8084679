package mutate

import (
	"slices"
	"strings"

	"agentv/internal/value"
)

// mutatePayload returns a copy of a payload with its prose mutated: any copy of the task, and the sentences under
// keys that hold what a user wrote. Names, addresses and every other field are data, and stay.
func mutatePayload(v any, key, task string, mutate func(string) string) any {
	switch x := v.(type) {
	case map[string]any:
		if role, ok := x["role"].(string); ok && !slices.Contains([]string{"user", "human"}, strings.ToLower(role)) && x["content"] != nil {
			return value.Clone(x)
		}
		fields := make(map[string]any, len(x))
		for name, item := range x {
			fields[name] = mutatePayload(item, name, task, mutate)
		}
		return fields
	case []any:
		items := make([]any, len(x))
		for i, item := range x {
			items[i] = mutatePayload(item, key, task, mutate)
		}
		return items
	case string:
		if x == task || (holdsProse(key) && isProse(x)) {
			return mutate(x)
		}
	}
	return v
}

func holdsProse(key string) bool {
	key = strings.TrimSuffix(strings.ToLower(key), "s")
	endings := []string{"message", "text", "prompt", "query", "question", "input", "content", "task", "instruction",
		"description", "request", "utterance", "comment", "note", "body"}
	return key == "" || key == "q" || slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(key, ending) })
}

// isProse leaves out single words, serialized data, and a lone template, whose value need not be text.
func isProse(text string) bool {
	text = strings.TrimSpace(text)
	if text == "" || strings.ContainsAny(text[:1], "{[<") && strings.ContainsAny(text[len(text)-1:], "}]>") {
		return false
	}
	return len(strings.Fields(text)) > 1 || strings.ContainsFunc(text, unspaced)
}
