package rest

import (
	"strings"

	"agentv/internal/value"
)

// answerKeys are folded, and in order of preference. "message" is last because it often only acknowledges.
func answerKeys() []string {
	return []string{
		"decisionreason", "answer", "output", "result", "response", "reply", "content", "text", "summary",
		"finalanswer", "finaloutput", "outputtext", "generatedtext", "completion", "outputs",
		"choices", "candidates", "artifacts", "parts", "messages", "message",
	}
}

// answer is the part of a reply that is graded.
type answer struct {
	value  any
	key    string // folded; empty when it is the whole body
	silent bool   // the reply is a conversation in which the agent has said nothing
}

// thin is true when the reply has no answer field, or only a message.
func (a answer) thin() bool {
	_, isText := a.value.(string)
	return (a.key == "" && !isText) || a.key == "message"
}

// finder looks for the answer, past the status field and past our own fields echoed back.
type finder struct {
	status string // the status field's path
	sent   map[string]any
}

func (f finder) find(body any, l layers) answer {
	if list, ok := body.([]any); ok {
		if spoken, isChat := f.chat(list); isChat {
			return spoken
		}
	}
	if found, ok := f.in(l); ok {
		return found
	}
	return answer{value: body}
}

func (f finder) in(l layers) (found answer, ok bool) {
	for _, name := range answerKeys() {
		// An empty answer is still the answer: "message" would only paper over it.
		if ok && name == "message" && found.key != "decisionreason" {
			break
		}
		for _, layer := range l {
			candidate, present := layer[name]
			if !present {
				continue
			}
			opened, counts := f.consider(name, candidate, layer)
			if !counts {
				continue
			}
			if opened.key = name; opened.value != "" && !opened.silent {
				return opened, true
			}
			if !ok {
				found, ok = opened, true
			}
		}
	}
	if said := l.first("status").object()["message"]; !ok && Speaker(said.value) == "assistant" { // A2A
		found, ok = f.lastWords([]any{said.value}), true
		found.key = "message"
	}
	return found, ok
}

// consider opens a field that has one of the answer's keys. It is false if the field turns out to be something else.
func (f finder) consider(name string, candidate field, beside fields) (answer, bool) {
	if among(name, "choices candidates artifacts parts messages") { // these count only in their chat shapes
		return f.chat(list(candidate.value))
	}
	if candidate.path() == f.status || value.Equal(f.sent[candidate.key], candidate.value) {
		return answer{}, false
	}
	return f.open(candidate, beside), true
}

// open looks inside a field for the text that it wraps.
func (f finder) open(outer field, beside fields) answer {
	switch v := outer.value.(type) {
	case map[string]any:
		if inner, ok := f.in(layers{outer.object()}); ok {
			return inner
		}
	case []any:
		if spoken, isChat := f.chat(v); isChat {
			return spoken
		}
		if text, ok := fragments(v); ok && (beside["urls"].value != nil || beside["logs"].value != nil) { // Replicate
			return answer{value: text}
		}
	}
	return answer{value: outer.value}
}

func fragments(list []any) (string, bool) {
	var joined strings.Builder
	for _, item := range list {
		text, ok := item.(string)
		if !ok {
			return "", false
		}
		joined.WriteString(text)
	}
	return joined.String(), true
}

// complaint returns what a failed reply says went wrong.
func (f finder) complaint(body any, l layers) any {
	for _, name := range [...]string{"error", "errormessage", "detail", "errors", "lasterror", "failurereason", "reason"} {
		said := l.first(name)
		if _, isText := said.value.(string); isEmpty(said.value) || (isScalar(said.value) && !isText) {
			continue
		}
		if message := said.object().first("message", "detail"); message.value != nil {
			return message.value
		}
		if message := l[0]["message"].text(); message != "" && said.text() != "" {
			return said.text() + ": " + message
		}
		return said.value
	}
	if body == nil {
		return ""
	}
	return f.find(body, l).value
}

// question returns what a paused reply asks.
func (f finder) question(body any, l layers) any {
	for _, name := range [...]string{"prompt", "question"} {
		if asked := l.first(name); asked.text() != "" && f.sent[asked.key] != asked.value {
			return asked.value
		}
	}
	if interrupts, ok := l.first("interrupt").value.([]any); ok && len(interrupts) > 0 {
		if asked := fieldsOf("", interrupts[0])["value"]; asked.value != nil {
			return asked.value
		}
	}
	return f.find(body, l).value
}
