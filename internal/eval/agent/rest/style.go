package rest

import (
	"cmp"
	"slices"

	"agentv/internal/eval/agent"
)

// chatStyle is how an agent spells a list of messages. The zero value is {"role": "user", "content": …}.
type chatStyle struct {
	roleKey, textKey string
	roles            []any // those that the schema allows; any if empty
	plain            bool  // a list of texts
	typed            bool  // the schema shows that the items are messages
}

// chatStyle is false unless the shape is a list that could hold messages.
func (s shape) chatStyle() (chatStyle, bool) {
	messages, ok := s.as("array")
	if !ok {
		return chatStyle{}, false
	}
	item := s.spec.shape(messages.items)
	if _, isObject := item.as("object"); !isObject && len(item.alternatives) == 0 {
		plain := slices.Contains(item.types, "string")
		return chatStyle{plain: plain}, plain || item.isUntyped()
	}
	var style chatStyle
	for _, name := range item.names() {
		switch folded := foldKey(name); {
		case folded == "role", style.roleKey == "" && among(folded, "type sender speaker author"):
			style.roleKey, style.roles = name, item.property(name).choices
		case folded == "content", style.textKey == "" && among(folded, "text message"):
			style.textKey = name
		}
	}
	style.typed = style.roleKey != "" && style.textKey != ""
	return style, style.typed || len(item.properties) == 0
}

// messages returns the whole conversation, ending with text.
func (s chatStyle) messages(systemPrompt string, history []agent.Message, text string) []any {
	var all []any
	if systemPrompt != "" && !s.plain && (len(s.roles) == 0 || slices.Contains(s.roles, any("system"))) {
		all = append(all, s.message("system", systemPrompt))
	}
	return append(s.history(all, history), s.message("user", text))
}

func (s chatStyle) history(into []any, history []agent.Message) []any {
	all := append(make([]any, 0, len(into)+len(history)+1), into...)
	for _, said := range history {
		if said.Role != "tool" {
			all = append(all, s.message(said.Role, said.Content))
		}
	}
	return all
}

func (s chatStyle) message(role, text string) any {
	if s.plain {
		return text
	}
	synonyms := map[string]string{"user": "user human", "assistant": "assistant ai model agent bot"}[role]
	if at := slices.IndexFunc(s.roles, func(allowed any) bool { return among(foldKey(textOf(allowed)), synonyms) }); at >= 0 {
		role = textOf(s.roles[at])
	}
	return map[string]any{cmp.Or(s.roleKey, "role"): role, cmp.Or(s.textKey, "content"): text}
}
