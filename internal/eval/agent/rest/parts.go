package rest

import (
	"agentv/internal/record"
	"agentv/internal/value"
)

// These read parts of a reply for the adapters of frameworks, which know where the parts are.

// Present returns an answer as Reply.Text and Reply.Values, without looking for another inside it.
func Present(answer any, sent ...any) (text string, values []string) { return present(answer, sent) }

// AnswerPath returns the answer_path of a scenario's metadata, else of a target's options, else nil.
func AnswerPath(metadata, options map[string]any) (value.Path, error) {
	r, err := rules{}.with(options)
	if err == nil {
		r, err = r.with(metadata)
	}
	return r.answerPath, err
}

// Speaker returns "user", "assistant" or "other" for a chat message, and "" for anything else.
func Speaker(message any) string { return speaker(message) }

// ReportedCall reads a tool call in any common shape, with the message that holds its result, or nil.
func ReportedCall(call, result any) record.Call { return reportedCall(call, fieldsOf("", result)) }
