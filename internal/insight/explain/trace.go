package explain

import (
	"slices"

	"agentv/internal/record"
	"agentv/internal/value"
)

// trace is a case with its tool calls put together. Events are known by their index.
type trace struct {
	*record.Case
	calls       []*call
	evaluations map[int]int             // from a check's index to the event that ran it
	patterns    map[string][]value.Path // see writePatterns
}

// call is a tool call with all that came of it.
type call struct {
	tool      string
	arguments any
	seq       int
	outcome   int // its tool_result, or -1
	result    any
	failure   string // empty if it succeeded
	code      record.Code
	writes    []write
	intended  []value.Path // what it would have written, had it not failed
}

type write struct {
	seq   int
	path  value.Path
	value any
}

func newTrace(c *record.Case) *trace {
	t := &trace{Case: c, evaluations: map[int]int{}}
	for seq := range c.Events {
		event := &c.Events[seq]
		switch made := t.callAt(event.Call); {
		case event.Kind == record.ToolCall:
			t.calls = append(t.calls, &call{tool: event.Tool, arguments: event.Arguments, seq: seq, outcome: -1})
		case event.Kind == record.Evaluation:
			for _, check := range event.Checks {
				t.evaluations[check] = seq
			}
		case made == nil:
		case event.Kind == record.ToolResult:
			made.outcome, made.result, made.failure, made.code = seq, event.Result, failureOf(event), event.Code
			for _, path := range event.Paths {
				made.intended = append(made.intended, parsePath(path))
			}
		case event.Kind == record.WorldStateChange:
			made.writes = append(made.writes, write{seq, parsePath(event.Path), event.Value})
		}
	}
	return t
}

// failureOf prefers the tool's own words for a call that the agent made by itself.
func failureOf(result *record.Event) string {
	if result.Error != "" && result.Reported && result.Code == "" && result.Result != nil && result.Result != "" {
		return value.Text(result.Result)
	}
	return result.Error
}

// parsePath takes text that is no path for one key.
func parsePath(text string) value.Path {
	path, err := value.ParsePath(text)
	if err != nil {
		return value.Path{text}
	}
	return path
}

func (t *trace) callAt(seq int) *call {
	if i, found := t.callIndex(seq); found {
		return t.calls[i]
	}
	return nil
}

func (t *trace) callIndex(seq int) (int, bool) {
	return slices.BinarySearchFunc(t.calls, seq, func(c *call, seq int) int { return c.seq - seq })
}

func (t *trace) callsBefore(end int) []*call {
	i, _ := t.callIndex(end)
	return t.calls[:i]
}

// lastCall returns the last call before end that fits, or nil.
func (t *trace) lastCall(end int, fits func(*call) bool) *call {
	for _, c := range slices.Backward(t.callsBefore(end)) {
		if fits(c) {
			return c
		}
	}
	return nil
}

// lastUnmended returns the last failed call before end that fits and whose tool never worked afterwards.
func (t *trace) lastUnmended(end int, fits func(*call) bool) *call {
	worked := map[string]bool{}
	return t.lastCall(end, func(c *call) bool {
		if !c.failed() {
			worked[c.tool] = true
		}
		return !worked[c.tool] && fits(c)
	})
}

// lastOf returns the last event of a kind before end, or -1.
func (t *trace) lastOf(kind record.EventKind, end int) int {
	for seq := end - 1; seq >= 0; seq-- {
		if t.Events[seq].Kind == kind {
			return seq
		}
	}
	return -1
}

// judgedAt returns the event that ran a check, or the end of the case.
func (t *trace) judgedAt(check int) int {
	if seq, ok := t.evaluations[check]; ok {
		return seq
	}
	return len(t.Events)
}

func (t *trace) indexOf(check *record.Check) int {
	for i := range t.Checks {
		if &t.Checks[i] == check {
			return i
		}
	}
	return -1
}

// answerBefore returns the agent's last words before end. The event is -1 if it said nothing.
func (t *trace) answerBefore(end int) (seq int, text string) {
	if seq = t.lastOf(record.AgentResponse, end); seq < 0 {
		return -1, ""
	}
	if t.Events[seq].Text == "" && t.lastOf(record.AgentResponse, len(t.Events)) == seq {
		return seq, t.Answer
	}
	return seq, t.Events[seq].Text
}

func (c *call) failed() bool { return c.failure != "" }

func (c *call) String() string { return signature(c.tool, c.arguments) }

// sameAs reports whether two calls ask for the same thing.
func (c *call) sameAs(other *call) bool {
	return c.tool == other.tool && value.Equal(c.arguments, other.arguments)
}

// overlap reports whether one path lies within the other, so that writing either changes the other.
func overlap(a, b value.Path) bool {
	shared := min(len(a), len(b))
	return slices.Equal(a[:shared], b[:shared])
}
