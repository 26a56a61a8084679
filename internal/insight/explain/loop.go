package explain

import (
	"fmt"
	"slices"
	"strings"

	"agentv/internal/record"
	"agentv/internal/value"
)

// maxPeriod is the longest round of a loop that is looked for.
const maxPeriod = 16

// move is something that the agent did with a turn: a call, or a reply that calls nothing.
type move struct {
	seq    int
	name   string
	detail string
	failed bool
}

// stall explains why the turns ran out.
func (t *trace) stall() finding {
	moves := t.lastNodeMoves()
	first, period := firstRepeat(moves, func(a, b move) bool { return a.name == b.name && a.detail == b.detail })
	confidence, manner := traced, "with the same arguments"
	if first < 0 {
		first, period = firstRepeat(moves, func(a, b move) bool { return a.name == b.name && a.failed && b.failed })
		confidence, manner = inferred, "with other arguments, failing each time"
	}
	if first < 0 {
		return finding{
			cause: OutOfTurns, title: "the turns ran out", confidence: inferred, trigger: t.lastOf(record.AgentResponse, len(t.Events)),
			text: fmt.Sprintf("The turns ran out after %s, with no loop at the end.", count(len(moves), "step")),
			fix:  "If the task needs this many steps, raise max_turns.",
		}
	}
	var round []string
	for _, m := range moves[first : first+period] {
		round = append(round, plain(m.name))
	}
	names, rounds := strings.Join(round, ", "), (len(moves)-first)/period+1
	f := finding{
		cause: Loop, title: "a loop on " + names, confidence: confidence, trigger: moves[first].seq, through: []int{moves[len(moves)-1].seq},
		text: fmt.Sprintf("The agent replied %s %d times, until the turns ran out.", names, rounds),
		fix:  "Have the agent give a final answer when it has nothing new to do.",
	}
	if repeated := t.callAt(f.trigger); repeated != nil {
		f.through = append(f.through, repeated.outcome)
		f.text = fmt.Sprintf("The agent called %s %d times %s, until the turns ran out.", names, rounds, manner)
		f.fix = fmt.Sprintf("Check that the result of %s reaches the agent's context, and tell the agent what to do with it.", round[0])
		if repeated.failed() {
			f.fix = fmt.Sprintf("Have the agent change course or give up when %s fails: %s.", round[0], clause(repeated.failure))
		}
	}
	return f
}

func (t *trace) lastNodeMoves() []move {
	last := t.lastOf(record.AgentResponse, len(t.Events))
	var moves []move
	for seq, event := range t.Events {
		switch {
		case last < 0 || event.Node != t.Events[last].Node:
		case event.Kind == record.ToolCall:
			moves = append(moves, move{seq, event.Tool, value.Text(event.Arguments), t.callAt(seq).failed()})
		case event.Kind == record.AgentResponse && !slices.Contains([]record.Action{record.CallTool, record.CallMultipleTools}, event.Action):
			moves = append(moves, move{seq: seq, name: string(event.Action), detail: event.Text})
		}
	}
	return moves
}

// firstRepeat finds the loop that the moves end in, and returns where its second round starts, or -1.
// A repeat that the agent got out of is no part of it.
func firstRepeat(moves []move, same func(a, b move) bool) (first, period int) {
	first = -1
	longest := 0
	for length := 1; length <= maxPeriod; length++ {
		start := len(moves)
		for start > length && same(moves[start-1], moves[start-1-length]) {
			start--
		}
		if repeated := len(moves) - start; repeated >= length && repeated > longest {
			first, period, longest = start, length, repeated
		}
	}
	return first, period
}
