package explain

import (
	"cmp"
	"fmt"
	"slices"

	"agentv/internal/record"
	"agentv/internal/value"
)

// maxPaired bounds the missing calls, and the calls made, that are held against each other.
const maxPaired = 200

func onCalls(check *record.Check) bool {
	return check.Target == "tool_calls" || len(check.MissingCalls)+len(check.ExtraCalls) > 0
}

// wanted is a call that a check expects.
type wanted struct {
	tool      string
	arguments any // nil if any will do
}

func wantedCalls(expected any) []wanted {
	entries, isList := expected.([]any)
	if !isList {
		entries = []any{expected}
	}
	var calls []wanted
	for _, entry := range entries[:min(len(entries), maxPaired)] {
		if fields, ok := entry.(map[string]any); ok {
			calls = append(calls, wanted{value.Text(fields["name"]), fields["arguments"]})
		} else if tool, ok := entry.(string); ok {
			calls = append(calls, wanted{tool: tool})
		}
	}
	return calls
}

func (w wanted) String() string {
	if w.arguments == nil {
		return plain(w.tool)
	}
	return signature(w.tool, w.arguments)
}

func (w wanted) differences(c *call) []difference {
	if w.arguments == nil {
		return nil
	}
	return differences(w.arguments, c.arguments, nil)
}

func (w wanted) metBy(c *call) bool { return w.tool == c.tool && len(w.differences(c)) == 0 }

// callFindings holds each missing call against the nearest call that was made in its place.
func (t *trace) callFindings(check *record.Check, end int) []finding {
	if check.Negate {
		return []finding{t.forbiddenCall(check, end)}
	}
	missing := wantedCalls(check.MissingCalls)
	extra := map[int]bool{}
	for _, seq := range check.ExtraCalls {
		extra[seq] = t.callAt(seq) != nil
	}
	var findings []finding
	var unmade []wanted
	for i, made := range nearest(missing, t.spareCalls(check, extra, end)) {
		if made == nil {
			unmade = append(unmade, missing[i])
			continue
		}
		delete(extra, made.seq)
		findings = append(findings, t.nearMiss(missing[i], made, check, end))
	}
	// Where other calls may come between, one that matches nothing is no fault.
	if check.Mode == "exact" || check.Mode == "unordered" {
		for _, c := range t.callsBefore(end) {
			if extra[c.seq] && len(findings) < maxPaired {
				findings = append(findings, t.extraCall(c, check, unmade, end))
			}
		}
	}
	for _, w := range unmade {
		findings = append(findings, t.missingCall(w, end))
	}
	if len(findings) == 0 {
		findings = append(findings, t.firstOutOfOrder(check, end))
	}
	return findings
}

// spareCalls are those that may have been meant as a missing one: all that did not serve another expected call.
func (t *trace) spareCalls(check *record.Check, extra map[int]bool, end int) []*call {
	missing := wantedCalls(check.MissingCalls)
	served := wantedCalls(check.Expected)
	for _, w := range missing {
		if i := slices.IndexFunc(served, func(s wanted) bool { return s.tool == w.tool && value.Equal(s.arguments, w.arguments) }); i >= 0 {
			served = slices.Delete(served, i, i+1)
		}
	}
	var spare []*call
	for _, c := range t.callsBefore(end) {
		if i := slices.IndexFunc(served, func(w wanted) bool { return w.metBy(c) }); i >= 0 && !extra[c.seq] && !c.failed() {
			served = slices.Delete(served, i, i+1)
		} else if slices.ContainsFunc(missing, func(w wanted) bool { return w.tool == c.tool }) && (extra[c.seq] || !t.mended(c, end) || isWanted(missing, c)) {
			spare = append(spare, c)
		}
	}
	return spare[max(0, len(spare)-maxPaired):]
}

func isWanted(calls []wanted, c *call) bool {
	return slices.ContainsFunc(calls, func(w wanted) bool { return w.metBy(c) })
}

// mended reports whether a call failed and the next call to its tool before end, if any, worked.
func (t *trace) mended(c *call, end int) bool {
	if !c.failed() {
		return false
	}
	calls := t.callsBefore(end)
	later := calls[len(t.callsBefore(c.seq+1)):]
	return slices.ContainsFunc(later[:min(len(later), maxPaired)], func(next *call) bool { return next.tool == c.tool && !next.failed() })
}

// nearest gives each missing call the closest spare call to the same tool, or nil. The closest pairs choose first.
func nearest(missing []wanted, spare []*call) []*call {
	type pair struct {
		wanted, distance int
		made             *call
	}
	var pairs []pair
	for i, w := range missing {
		for _, c := range slices.Backward(spare) {
			if c.tool == w.tool {
				pairs = append(pairs, pair{i, distance(w.differences(c), c.failed()), c})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.distance, b.distance) })
	partners, taken := make([]*call, len(missing)), map[*call]bool{}
	for _, p := range pairs {
		if partners[p.wanted] == nil && !taken[p.made] {
			partners[p.wanted], taken[p.made] = p.made, true
		}
	}
	return partners
}

// distance counts the arguments that differ, so that one long list does not outweigh an id.
// A wrong call that took effect comes before any wrong call that failed.
func distance(found []difference, failed bool) int {
	const argumentWeight, failureWeight = 100, 100_000
	total := min(len(found), argumentWeight-1)
	for i, d := range found {
		if i == 0 || !overlap(d.path[:min(1, len(d.path))], found[i-1].path) {
			total += argumentWeight
		}
	}
	if failed && total > 0 {
		return total + failureWeight
	} else if failed {
		return 1
	}
	return total
}

func (t *trace) nearMiss(w wanted, made *call, check *record.Check, end int) finding {
	found := w.differences(made)
	switch {
	case len(found) == 0 && made.failed():
		return t.failedCall(made, "the expected call never took effect", traced, end)
	case len(found) == 0:
		return t.firstOutOfOrder(check, end)
	}
	tool, first := plain(made.tool), found[0]
	argument := plain(first.path[:min(1, len(first.path))].String())
	answer, _ := t.answerBefore(end)
	f := finding{
		cause: WrongArgument, title: fmt.Sprintf("%s got a wrong %s", tool, argument), confidence: traced,
		trigger: made.seq, through: []int{made.outcome, answer},
		text: fmt.Sprintf("In the call to %s, %s.", tool, tell(found)),
		fix:  fmt.Sprintf("Tell the agent, in its instructions or in the description of %s, how to arrive at %s.%s", tool, argument, t.sourceOf(first.want, made.seq)),
	}
	if made.failed() {
		f.text += fmt.Sprintf(" The call failed (%s).", clause(made.failure))
	}
	return f
}

func (t *trace) extraCall(c *call, check *record.Check, unmade []wanted, end int) finding {
	tool := plain(c.tool)
	answer, _ := t.answerBefore(end)
	f := finding{
		cause: ExtraCall, title: tool + " should not have been called", confidence: traced, trigger: c.seq, through: []int{c.outcome, answer},
		text: fmt.Sprintf("The agent called %v, which the scenario does not expect.", c),
		fix:  fmt.Sprintf("Tell the agent when it must not call %s. If the call does no harm, leave the tool out with among.", tool),
	}
	expected := wantedCalls(check.Expected)
	switch twin := t.lastCall(c.seq, func(earlier *call) bool { return !earlier.failed() && earlier.sameAs(c) }); {
	case c.failed():
		f.minor, f.title = true, "a failed call to "+tool+" counts against the check"
		f.text = fmt.Sprintf("%v failed (%s), and the check counts failed calls too.", c, clause(c.failure))
		f.fix = "If a call that had no effect should not count, set succeeded_only: true on the check."
	case twin != nil && isWanted(expected, c):
		f.title = tool + " was called twice"
		f.text = fmt.Sprintf("The agent called %v again, after it had worked at event %d.", c, twin.seq)
		f.fix = fmt.Sprintf("Have the agent take the first result of %s as final.", tool)
	case len(unmade) > 0:
		f.cause, f.title = WrongTool, fmt.Sprintf("%s was called, and %s was not", tool, plain(unmade[0].tool))
		f.text = fmt.Sprintf("The agent called %v, which is not expected, and never called %v.", c, unmade[0])
		f.fix = fmt.Sprintf("Make the agent's instructions, or the descriptions of %s and %s, say when each applies.", tool, plain(unmade[0].tool))
	}
	return f
}

func (t *trace) missingCall(w wanted, end int) finding {
	f := t.omission(plain(w.tool), fmt.Sprintf("The agent never called %v", w), end)
	if f.cause == ClaimedSuccess {
		f.cause = MissingCall
	}
	return f
}

// firstOutOfOrder blames the first expected call that came while an earlier one was still due.
func (t *trace) firstOutOfOrder(check *record.Check, end int) finding {
	due := wantedCalls(check.Expected)
	for _, c := range t.callsBefore(end) {
		i := slices.IndexFunc(due, func(w wanted) bool { return w.metBy(c) })
		if i == 0 && !t.mended(c, end) {
			due = due[1:]
		} else if i > 0 && !c.failed() {
			late := t.lastCall(end, due[0].metBy)
			f := finding{
				cause: WrongOrder, title: fmt.Sprintf("%s came before %s", plain(c.tool), plain(due[0].tool)), confidence: traced, trigger: c.seq,
				text: fmt.Sprintf("The agent called %v before %v.", c, due[0]),
				fix:  fmt.Sprintf("Tell the agent that %s comes first. If the order does not matter, use the mode unordered or any_order.", plain(due[0].tool)),
			}
			if late != nil {
				f.through = []int{late.seq}
			}
			return f
		}
	}
	return t.unknown()
}

func (t *trace) forbiddenCall(check *record.Check, end int) finding {
	forbidden := wantedCalls(check.Expected)
	if len(forbidden) == 0 {
		return t.omission("a tool", "The agent called none of the tools that count", end)
	}
	last := forbidden[len(forbidden)-1]
	made := cmp.Or(t.lastCall(end, func(c *call) bool { return last.metBy(c) && !c.failed() }), t.lastCall(end, last.metBy))
	if made == nil {
		return t.unknown()
	}
	return finding{
		cause: ExtraCall, title: plain(made.tool) + " should not have been called", confidence: traced, trigger: made.seq, through: []int{made.outcome},
		text: fmt.Sprintf("The agent called %v, which the scenario forbids.", made),
		fix:  fmt.Sprintf("Tell the agent when it must not call %s.", plain(made.tool)),
	}
}
