package rest

import (
	"cmp"
	"slices"
	"strings"

	"agentv/internal/eval/agent"
	"agentv/internal/value"
)

// The folded names of the field that takes the text, in order of preference.
const (
	taskNames = "taskdescription task prompt message query question input text inputtext userinput usermessage userquery userprompt " +
		"chatinput instruction instructions content request q msg goal utterance inputs description"
	replyNames = "response reply answer humanresponse humanfeedback humaninput resume decision " + taskNames + " feedback comment note"
)

// deepestFit bounds the objects around a text field, as in {"input": {"question": …}}.
const deepestFit = 3

type slotKind int

const (
	textSlot slotKind = iota
	messagesSlot
	historySlot
	sessionSlot
	systemSlot
	mcpSlot
	fixedSlot
)

// slot is a place in the request and what goes there.
type slot struct {
	path  value.Path
	kind  slotKind
	style chatStyle
	fixed any
	// required keeps an empty history in the request.
	required bool
}

// plan says how a turn becomes a request. It is worked out once for each operation.
type plan struct {
	slots      []slot
	named      bool   // the text's place has a name that says so
	guessed    bool   // the schema has no place for the text
	sessionKey string // the field for the session's id, if there is one
	remembers  bool   // by a session id or by the messages
}

func (s shape) plan(names string) plan {
	p := plan{}
	text, holder, found := s.findText(names, nil, &p)
	if !found {
		text, holder, p.guessed = slot{path: value.Path{"task_description"}}, s, true
	}
	p.slots, p.remembers = []slot{text}, text.kind == messagesSlot
	if len(text.path) > 1 {
		p.addCompanions(s, nil, text)
	}
	if len(text.path) > 0 {
		p.addCompanions(holder, text.path[:len(text.path)-1], text)
	}
	if p.sessionKey == "" {
		p.addNestedSession(s, nil)
	}
	return p
}

// addNestedSession finds a session's id among settings, as in config.configurable.thread_id.
func (p *plan) addNestedSession(s shape, at value.Path) {
	for _, name := range s.names() {
		property := s.property(name)
		inner, isObject := property.as("object")
		switch _, isString := property.as("string"); {
		case p.sessionKey != "":
		case isString && isSessionKey(foldKey(name)) && (len(s.required) == 0 || (len(s.required) == 1 && s.required[name])):
			p.slots = append(p.slots, slot{path: at.Key(name), kind: sessionSlot})
			p.sessionKey, p.remembers = name, true
		case isObject && len(at) < deepestFit && among(foldKey(name), "config configurable context metadata options settings"):
			p.addNestedSession(inner, at.Key(name))
		}
	}
}

// findText returns the slot for the text, and the object that holds it.
func (s shape) findText(names string, at value.Path, p *plan) (slot, shape, bool) {
	if len(s.properties) == 0 && at == nil {
		if style, ok := s.chatStyle(); ok {
			return slot{kind: messagesSlot, style: style}, s, true
		}
		if slices.Contains(s.types, "string") {
			return slot{}, s, true
		}
	}
	for _, required := range []bool{true, false} {
		if text, holder, ok := s.findNamed(names, at, p, required); ok {
			p.named = true
			return text, holder, true
		}
		// A required field must be filled, so a lone one beats an optional field with a likelier name.
		if name, ok := s.loneText(required); ok {
			return slot{path: at.Key(name)}, s, true
		}
	}
	if len(at) < deepestFit && len(s.properties) == 0 {
		for _, branch := range s.alternatives {
			alternative := s.spec.shape(branch)
			alternative.alternatives = nil
			if text, holder, ok := alternative.findText(names, at, p); ok {
				return text, holder, true
			}
		}
	}
	return slot{}, s, false
}

func (s shape) findNamed(names string, at value.Path, p *plan, required bool) (slot, shape, bool) {
	byFolded := map[string]string{}
	for _, name := range slices.Backward(s.names()) {
		if s.required[name] == required {
			byFolded[foldKey(name)] = name
		}
	}
	for folded := range strings.SplitSeq(names+" messages conversation data payload body params", " ") {
		name, present := byFolded[folded]
		if !present {
			continue
		}
		property := s.property(name)
		isReply := names == replyNames && len(property.choices) > 0
		if among(folded, names) && (property.takesText() || isReply) {
			return slot{path: at.Key(name)}, s, true
		}
		if style, ok := property.chatStyle(); ok && (folded == "messages" || style.typed) {
			return slot{path: at.Key(name), kind: messagesSlot, style: style}, s, true
		}
		if inner, ok := property.as("object"); ok && len(at) < deepestFit {
			if text, holder, ok := inner.findText(names, at.Key(name), p); ok {
				return text, holder, true
			}
		}
	}
	return slot{}, s, false
}

// loneText returns the only required, or the only optional, field that could take prose.
func (s shape) loneText(required bool) (string, bool) {
	free := slices.DeleteFunc(s.names(), func(name string) bool {
		property := s.property(name)
		return s.required[name] != required || !property.takesText() || property.preset != nil || isLabel(name)
	})
	if len(free) != 1 {
		return "", false
	}
	return free[0], true
}

// isLabel is true of fields that name or configure something, where prose does not belong.
func isLabel(name string) bool {
	words := splitWords(name)
	return len(words) == 0 || isID(name) || isSessionKey(foldKey(name)) || foldKey(name) == "systemprompt" ||
		among(words[len(words)-1], "name model user username email url path dir key token language lang locale type mode format version role system")
}

// addCompanions fills the fields beside the text: the session, the history, and required ones that have only one sensible value.
func (p *plan) addCompanions(s shape, at value.Path, text slot) {
	for _, name := range s.names() {
		property, folded := s.property(name), foldKey(name)
		each := slot{path: at.Key(name), kind: fixedSlot}
		_, isString := property.as("string")
		style, isChat := property.chatStyle()
		switch {
		case len(text.path) > len(at) && text.path[len(at)] == name:
			continue
		case isSessionKey(folded) && (isString || property.isUntyped()):
			each.kind, p.sessionKey, p.remembers = sessionSlot, cmp.Or(p.sessionKey, name), true
		case among(folded, "history chathistory conversationhistory messages") && isChat && text.kind == textSlot:
			each.kind, each.style, each.required, p.remembers = historySlot, style, s.required[name], true
		case among(folded, "systemprompt system") && property.takesText() && text.kind == textSlot:
			each.kind = systemSlot
		case folded == "mcpurl":
			each.kind = mcpSlot
		case folded == "stream" && property.preset == true:
			each.fixed = false
		case s.required[name] && property.preset != nil:
			each.fixed = property.preset
		case s.required[name] && len(property.choices) == 1:
			each.fixed = property.choices[0]
		case s.required[name] && folded == "role" && text.kind == textSlot:
			each.fixed = "user"
		default:
			continue
		}
		p.slots = append(p.slots, each)
	}
}

// TextField returns the property of an object's JSON Schema that takes the task's text, or "".
func TextField(objectSchema any) string {
	p := (&spec{root: object(objectSchema)}).shape(objectSchema).plan(taskNames)
	if text := p.slots[0]; !p.guessed && text.kind == textSlot && len(text.path) == 1 {
		return text.path[0]
	}
	return ""
}

// fit builds the request for a turn's text.
func (c *conversation) fit(p plan, turn agent.Turn) (any, error) {
	body := map[string]any{}
	for _, each := range p.slots {
		v, err := c.slotValue(each, turn)
		if err != nil || len(each.path) == 0 {
			return v, err
		}
		if v == nil {
			continue
		}
		holder := body
		for _, step := range each.path[:len(each.path)-1] {
			if object(holder[step]) == nil {
				holder[step] = map[string]any{}
			}
			holder = object(holder[step])
		}
		holder[each.path[len(each.path)-1]] = v
	}
	if p.guessed && p.sessionKey == "" && c.sessionKey != "" && !c.contract.task.described {
		body[c.sessionKey] = c.c.SessionID
	}
	return body, nil
}

// slotValue is nil for a slot that is left out.
func (c *conversation) slotValue(each slot, turn agent.Turn) (any, error) {
	switch each.kind {
	case textSlot:
		return turn.Text, nil
	case messagesSlot:
		return each.style.messages(c.c.SystemPrompt, turn.History, turn.Text), nil
	case historySlot:
		if earlier := each.style.history(nil, turn.History); len(earlier) > 0 || each.required {
			return earlier, nil
		}
	case sessionSlot:
		return c.c.SessionID, nil
	case systemSlot:
		if c.c.SystemPrompt != "" {
			return c.c.SystemPrompt, nil
		}
	case mcpSlot:
		return mcpURL(&c.c)
	}
	return each.fixed, nil
}
