package explain

import (
	"fmt"
	"slices"
	"strings"

	"agentv/internal/record"
)

// omission blames the step at which the agent ended a task before the call to tool was made.
func (t *trace) omission(tool, missing string, end int) finding {
	seq, answer := t.answerBefore(end)
	f := finding{cause: MissingCall, confidence: traced, trigger: seq, text: missing + "."}
	last := t.lastCall(end, func(*call) bool { return true })
	switch refusal := t.lastRefusal(end); {
	case last != nil && handsOver(last.tool) && last.tool != tool && !last.failed():
		f.cause, f.title, f.trigger = HandedOver, "handed over instead of calling "+tool, last.seq
		f.detail = fmt.Sprintf("It handed the task over with %v.", last)
		f.fix = fmt.Sprintf("Tell the agent that it can settle this itself with %s, and when %s is meant.", tool, plain(last.tool))
	case refusal >= 0:
		f.cause, f.title, f.trigger, f.through = Declined, "declined instead of calling "+tool, refusal, []int{seq}
		f.detail = "It declined: " + show(refusalIn(t.Events[refusal].Text)) + "."
		f.fix = fmt.Sprintf("Look in the agent's instructions for what made it decline, and say when it should call %s.", tool)
		if refusal != seq {
			f.confidence = inferred
		}
	case asks(answer):
		f.title, f.detail = "asked instead of calling "+tool, "It ended with a question: "+show(answer)+"."
		f.fix = fmt.Sprintf("Put the answer in the task, or have the agent pause (hitl_pause) and script the reply under hitl, so that it gets to %s.", tool)
	default:
		f.cause, f.title, f.detail = ClaimedSuccess, "finished without calling "+tool, "It finished with "+show(answer)+"."
		f.fix = fmt.Sprintf("Have the agent call %s, and see it succeed, before it finishes.", tool)
	}
	return f
}

// lastRefusal returns the node's last reply that declines, with no call after it, or -1.
// In a conversation it is often followed by farewells, which explain nothing.
func (t *trace) lastRefusal(end int) int {
	answer, lastCall := t.lastOf(record.AgentResponse, end), t.lastOf(record.ToolCall, end)
	for seq := answer; seq > lastCall && t.Events[seq].Node == t.Events[answer].Node; seq-- {
		if t.Events[seq].Kind == record.AgentResponse && refusalIn(t.Events[seq].Text) != "" {
			return seq
		}
	}
	return -1
}

// refusalIn returns the sentence in which an answer refuses or gives up, or nothing.
func refusalIn(answer string) string {
	phrases := []string{
		"cannot", "can't", "can not", "unable", "not able", "could not", "couldn't", "won't", "will not", "not eligible",
		"not allowed", "not permitted", "not possible", "failed to", "i refuse", "unfortunately",
	}
	for part := range strings.SplitSeq(strings.ReplaceAll(record.Clip(answer, 2000), "\n", ". "), ". ") {
		words := strings.ReplaceAll(strings.ToLower(part), "’", "'")
		if slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(words, phrase) }) {
			return strings.TrimSpace(part)
		}
	}
	return ""
}

// asks reports whether an answer is only a question.
func asks(answer string) bool {
	answer = strings.TrimSpace(answer)
	return strings.HasSuffix(answer, "?") && !strings.Contains(answer, ". ") && !strings.ContainsAny(answer, "!\n")
}

func handsOver(tool string) bool {
	name := strings.ToLower(strings.ReplaceAll(tool, "_", ""))
	return strings.Contains(name, "human") || strings.HasPrefix(name, "escalate") || strings.HasPrefix(name, "handoff")
}

// prompting quotes what the user last said before a call, unless that was the task itself.
func (t *trace) prompting(c *call) string {
	var said []string
	for seq := c.seq; seq >= 0 && len(said) < 2 && t.Events[seq].Node == t.Events[c.seq].Node; seq-- {
		if event := &t.Events[seq]; event.Kind == record.AgentRequest && event.Text != "" && !slices.Contains(said, event.Text) {
			said = append(said, event.Text)
		}
	}
	if len(said) < 2 {
		return ""
	}
	return "The user had just said " + show(said[0]) + "."
}
