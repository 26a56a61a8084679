package langgraph

import (
	"cmp"
	"maps"
	"slices"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/framework"
	"agentv/internal/eval/agent/rest"
	"agentv/internal/record"
	"agentv/internal/value"
)

// ledger pairs a thread's tool calls with their results, and counts its tokens. A message comes
// many times, from a subgraph, its parent and the thread's state, and counts once.
type ledger struct {
	open    map[string]openCall // by the call's id
	closed  map[string]bool     // by callKey
	counted map[string]bool     // by the message's id
	opened  int

	calls  []record.Call
	tokens record.Tokens
}

type openCall struct {
	call  any
	order int
}

func newLedger() ledger {
	return ledger{open: map[string]openCall{}, closed: map[string]bool{}, counted: map[string]bool{}}
}

// callKey holds more than the id, because some models use one id for every call.
func callKey(call any) string {
	read := rest.ReportedCall(call, nil)
	return framework.At[string](call, "id") + "\x00" + read.Name + value.Text(read.Arguments)
}

// read takes the messages under any key of a state or an update.
func (l *ledger) read(state any) {
	fields, _ := state.(object)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		messages, several := fields[key].(list)
		if !several {
			messages = list{fields[key]}
		}
		for _, message := range messages {
			l.readMessage(message)
		}
	}
}

// ignore rules out the calls in an input, such as a payload that sets up an earlier conversation.
func (l *ledger) ignore(input any) {
	for _, messages := range framework.At[object](input) {
		for _, message := range framework.At[list](messages) {
			for _, call := range framework.At[list](message, "tool_calls") {
				l.closed[callKey(call)] = true
			}
		}
	}
}

func (l *ledger) readMessage(message any) {
	if id := framework.At[string](message, "tool_call_id"); id != "" {
		l.close(id, message)
	}
	if rest.Speaker(message) != "assistant" {
		return
	}
	if id := framework.At[string](message, "id"); id != "" && !l.counted[id] {
		l.counted[id] = true
		l.tokens.Add(rest.Usage(message))
	}
	for _, call := range framework.At[list](message, "tool_calls") {
		if key := callKey(call); !l.closed[key] {
			l.opened++
			l.open[cmp.Or(framework.At[string](call, "id"), key)] = openCall{call, l.opened}
		}
	}
}

func (l *ledger) close(id string, result any) {
	if open, found := l.open[id]; found {
		delete(l.open, id)
		l.closed[callKey(open.call)] = true
		l.calls = append(l.calls, rest.ReportedCall(open.call, result))
	}
}

// handOver returns the calls of the graph's last message that it did not make itself.
func (l *ledger) handOver(message any) (calls []agent.ToolCall) {
	for _, call := range framework.At[list](message, "tool_calls") {
		id := framework.At[string](call, "id")
		if _, found := l.open[id]; found {
			delete(l.open, id)
			l.closed[callKey(call)] = true
			read := rest.ReportedCall(call, nil)
			calls = append(calls, agent.ToolCall{ID: id, Name: read.Name, Arguments: read.Arguments})
		}
	}
	return calls
}

// abandon reports the calls that never got a result. Leaving them out would let a check for "no such call" pass.
func (l *ledger) abandon() {
	for _, id := range slices.SortedFunc(maps.Keys(l.open), func(a, b string) int { return l.open[a].order - l.open[b].order }) {
		l.close(id, object{"error": "the graph shows no result for this call"})
	}
}

// drain returns what has come since it was last called.
func (l *ledger) drain() ([]record.Call, record.Tokens) {
	calls, tokens := l.calls, l.tokens
	l.calls, l.tokens = nil, record.Tokens{}
	return calls, tokens
}
