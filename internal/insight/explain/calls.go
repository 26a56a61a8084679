package explain

import (
	"cmp"
	"fmt"
	"slices"

	"agentv/internal/record"
)

// maxPaired bounds the missing calls, and the calls made, that are held against each other.
const maxPaired = 200

func onCalls(check *record.Check) bool {
	return check.Target == "tool_calls" || len(check.MissingCalls)+len(check.ExtraCalls) > 0
}

// inScope reports whether a check sees a call: a metric sees the whole case, any other only its node.
func (t *trace) inScope(check *record.Check, c *call) bool {
	return check.Metric != "" || t.Events[c.seq].Node == check.Node
}

// callFindings holds each missing call against the nearest call that was made in its place.
func (t *trace) callFindings(check *record.Check, end int) []finding {
	if check.Negate {
		return []finding{t.forbiddenCall(check, end)}
	}
	missing := t.wantedCalls(check.MissingCalls)
	extra := map[int]bool{}
	for _, seq := range check.ExtraCalls {
		extra[seq] = true
	}
	var findings []finding
	var unmade []wanted
	for i, made := range nearest(missing, t.spareCalls(check, missing, extra, end)) {
		if made == nil {
			unmade = append(unmade, missing[i])
			continue
		}
		delete(extra, made.seq)
		findings = append(findings, t.nearMiss(missing[i], made, check, end))
	}
	// Where other calls may come between, one that matches nothing is no fault.
	if len(missing) == 0 || !slices.Contains([]string{"in_order", "any_order", "contains"}, check.Mode) {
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
		findings = append(findings, t.unknown())
	}
	return findings
}

func (t *trace) nearMiss(w wanted, made *call, check *record.Check, end int) finding {
	found := w.differences(made)
	switch {
	case len(found) == 0 && made.failed():
		return t.failedCall(made, "the expected call never took effect", traced, end)
	case len(found) == 0:
		return t.outOfOrder(made, check, end)
	}
	tool, first := plain(made.tool), found[0]
	argument := cmp.Or(plain(first.path[:min(1, len(first.path))].String()), "argument")
	answer, _ := t.answerBefore(end)
	f := finding{
		cause: WrongArgument, title: fmt.Sprintf("wrong %s in %s", argument, tool), confidence: traced,
		trigger: made.seq, through: []int{made.outcome, answer},
		text: fmt.Sprintf("In the call to %s, %s.", tool, tell(found)),
		fix:  fmt.Sprintf("Say how to arrive at %s, in the agent's instructions or in the description of %s.%s", argument, tool, t.sourceOf(first.want, made.seq)),
	}
	if len(first.path) == 0 {
		f.text = fmt.Sprintf("%v is not the expected call, whose arguments are too long for the record to hold.", made)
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
		text: fmt.Sprintf("The agent called %v, which the scenario does not expect.", c), detail: t.prompting(c),
		fix: fmt.Sprintf("Tell the agent when it must not call %s. If the call does no harm, leave the tool out of the check's among list.", tool),
	}
	switch twin := t.lastCall(c.seq, func(earlier *call) bool { return !earlier.failed() && earlier.sameAs(c) }); {
	case check.Metric != "":
		f.title, f.text = fmt.Sprintf("%s lowered %s", tool, plain(check.Metric)), fmt.Sprintf("The agent called %v. %s", c, sentence(check.Reason))
		f.fix = fmt.Sprintf("Tell the agent when it must not call %s.", tool)
	case c.failed():
		f.minor, f.title = true, "a failed call to "+tool+" counts against the check"
		f.text = fmt.Sprintf("%v failed (%s), and the check counts failed calls too.", c, clause(c.failure))
		f.fix = "If a call that had no effect should not count, set succeeded_only: true on the check."
	case twin != nil && !slices.Contains(check.ExtraCalls, twin.seq):
		f.title = tool + " was called twice"
		f.text = fmt.Sprintf("The agent called %v again, after it had worked at event %d.", c, twin.seq)
		f.fix = fmt.Sprintf("Have the agent take the first result of %s as final.", tool)
	case slices.ContainsFunc(t.wantedCalls(check.Expected), func(w wanted) bool { return w.tool == c.tool }):
		f.title = "a call too many to " + tool
		f.text = fmt.Sprintf("The agent called %v, beyond the calls to that tool that the scenario expects.", c)
		f.fix = fmt.Sprintf("Tell the agent what %s may be used on, and to settle the details before it calls.", tool)
	case len(unmade) > 0:
		f.cause, f.title = WrongTool, fmt.Sprintf("%s was called, and %s was not", tool, plain(unmade[0].tool))
		f.text = fmt.Sprintf("The agent called %v, which is not expected, and never called %v.", c, unmade[0])
		f.fix = fmt.Sprintf("Make the agent's instructions, or the descriptions of %s and %s, say when each applies.", tool, plain(unmade[0].tool))
	}
	return f
}

func (t *trace) missingCall(w wanted, end int) finding {
	f := t.omission(plain(w.tool), fmt.Sprintf("The agent never called %v", w), end)
	if f.cause != ClaimedSuccess {
		return f
	}
	f.cause = MissingCall
	if t.lastCall(end, func(c *call) bool { return c.tool == w.tool && !c.failed() }) != nil {
		f.title, f.detail = "left out a call to "+plain(w.tool), "It used the tool for other things only. "+f.detail
		f.fix = fmt.Sprintf("Have the agent list all that the task needs %s for, and check that list before it finishes.", plain(w.tool))
	}
	return f
}

// outOfOrder blames the first expected call that came while an earlier one was still due, or else the one that found no place.
func (t *trace) outOfOrder(misplaced *call, check *record.Check, end int) finding {
	f := finding{
		cause: WrongOrder, title: plain(misplaced.tool) + " came out of order", confidence: traced, trigger: misplaced.seq,
		text: fmt.Sprintf("The agent called %v out of order.", misplaced),
		fix:  "Tell the agent the order of its steps. If the order does not matter, use the mode unordered or any_order.",
	}
	due := t.wantedCalls(check.Expected)
	for _, c := range t.callsBefore(end) {
		i := slices.IndexFunc(due, func(w wanted) bool { return w.metBy(c) })
		if i < 0 || c.failed() || !t.inScope(check, c) {
			continue
		}
		if late := t.lastCall(end, due[0].metBy); i > 0 && late != nil && late.seq > c.seq {
			f.title, f.trigger, f.through = fmt.Sprintf("%s came before %s", plain(c.tool), plain(late.tool)), c.seq, []int{late.seq}
			f.text = fmt.Sprintf("The agent called %v before %v.", c, late)
			break
		}
		due = slices.Delete(due, i, i+1)
	}
	return f
}

func (t *trace) forbiddenCall(check *record.Check, end int) finding {
	if len(check.ExtraCalls) == 0 || t.callAt(check.ExtraCalls[0]) == nil {
		if expected, isList := check.Expected.([]any); isList && len(expected) == 0 {
			return t.omission("a tool", "The agent called none of the tools that count", end)
		}
		return t.unknown()
	}
	made := t.callAt(check.ExtraCalls[0])
	return finding{
		cause: ExtraCall, title: plain(made.tool) + " should not have been called", confidence: traced,
		trigger: made.seq, through: append([]int{made.outcome}, check.ExtraCalls...),
		text: fmt.Sprintf("The agent called %v, which the scenario forbids.", made),
		fix:  fmt.Sprintf("Tell the agent when it must not call %s.", plain(made.tool)),
	}
}
