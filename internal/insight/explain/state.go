package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentv/internal/record"
	"agentv/internal/value"
)

// maxPlaces bounds how many differing places of one check are traced.
const maxPlaces = 20

// statePath returns the place in the state that a check reads, as writes name it.
func statePath(check *record.Check) (value.Path, bool) {
	if shim, ok := strings.CutPrefix(check.Target, "shim:"); ok {
		return append(parsePath(shim), parsePath(check.Property)...), true
	}
	if check.Target != "state" {
		return nil, false
	}
	return parsePath(check.Property), true
}

// wrote returns the call's last write to a path that fits, or nil.
func (c *call) wrote(fits func(value.Path) bool) *write {
	for i := len(c.writes) - 1; i >= 0; i-- {
		if fits(c.writes[i].path) {
			return &c.writes[i]
		}
	}
	return nil
}

// place is a part of the state that is wrong.
type place struct {
	difference
	exact bool // want is the very value that should be there
}

func (p place) touchedBy(path value.Path) bool { return overlap(p.path, path) }

func (p place) name() string {
	if len(p.path) == 0 {
		return "the state"
	}
	return pathName(p.path)
}

// stateFindings traces each part of the checked value that differs, since other calls may have written the rest well.
func (t *trace) stateFindings(check *record.Check, path value.Path, end int) []finding {
	whole := place{difference{path: path, got: check.Actual, want: check.Expected}, isExact(check)}
	// Values that look equal were too large for the record, which holds only their sizes.
	whole.exact = whole.exact && !value.Equal(check.Expected, check.Actual)
	var findings []finding
	if whole.exact {
		parts := differences(check.Expected, check.Actual, whole.path)
		if len(parts) == 0 {
			parts = surplus(check.Expected, check.Actual, whole.path)
		}
		for _, part := range parts[:min(len(parts), maxPlaces)] {
			findings = append(findings, t.tracePlace(place{part, true}, end))
		}
	}
	if len(findings) == 0 {
		findings = append(findings, t.tracePlace(whole, end))
	}
	return findings
}

func isExact(check *record.Check) bool {
	return !check.Negate && slices.Contains([]string{"exact", "eq", "numerical_tolerance"}, check.Mode)
}

// surplus lists what a value holds beyond what is expected.
func surplus(want, got any, at value.Path) []difference {
	parts := differences(got, want, at)
	for i, part := range parts {
		parts[i] = difference{path: part.path, got: part.want}
	}
	return parts
}

func (t *trace) tracePlace(p place, end int) finding {
	since := t.lastFoundRight(p.touchedBy, end)
	writer := t.lastCall(end, func(c *call) bool { return c.seq > since && c.wrote(p.touchedBy) != nil })
	failed := t.lastCall(end, func(c *call) bool { return c.seq > since && slices.ContainsFunc(c.intended, p.touchedBy) })
	switch {
	case writer != nil:
		return t.wrongWrite(p, writer, failed, end)
	case failed != nil:
		return t.failedCall(failed, p.name()+" was never written", traced, end)
	}
	tools := t.toolsThatWrite(p.path)
	meant := func(c *call) bool { return c.seq > since && slices.Contains(tools, c.tool) }
	if astray := t.lastCall(end, func(c *call) bool { return meant(c) && t.wentAstray(c, p, end) != nil }); astray != nil {
		return t.wrongTarget(p, astray, end)
	}
	aimless := t.lastCall(end, func(c *call) bool { return meant(c) && t.mayHaveMeant(c, p, end) })
	if failed = cmp.Or(t.lastUnmended(end, meant), aimless); failed != nil {
		return t.failedCall(failed, p.name()+" was never written", inferred, end)
	}
	return t.neverWritten(p, tools, end)
}

// mayHaveMeant reports a failed call that lacks what would say where it writes, and was not made again with that added.
func (t *trace) mayHaveMeant(failed *call, p place, end int) bool {
	aimed := slices.ContainsFunc(failed.intended, func(path value.Path) bool { return t.pathsLike(failed.tool, path, p.path) })
	return failed.failed() && !aimed && t.lastCall(end, func(c *call) bool {
		return c.seq > failed.seq && c.tool == failed.tool && !c.failed() && len(differences(failed.arguments, c.arguments, nil)) == 0
	}) == nil
}

// lastFoundRight returns the last event before end at which a check of such a path held, or -1.
// What was written before it was right at the time, and so is not to blame.
func (t *trace) lastFoundRight(fits func(value.Path) bool, end int) int {
	since := -1
	t.eachRightPath(func(path value.Path, seq int) {
		if seq < end && fits(path) {
			since = max(since, seq)
		}
	})
	return since
}

func (t *trace) eachRightPath(visit func(path value.Path, seq int)) {
	for i := range t.Checks {
		if path, onState := statePath(&t.Checks[i]); onState && t.Checks[i].Verdict == record.Pass && isExact(&t.Checks[i]) {
			visit(path, t.judgedAt(i))
		}
	}
}

// wentAstray returns a write of the call that is like the missing one, but went to a place that no check wants it in.
func (t *trace) wentAstray(c *call, p place, end int) *write {
	return c.wrote(func(path value.Path) bool {
		differing := 0
		for i := range min(len(path), len(p.path)) {
			if path[i] != p.path[i] {
				differing++
			}
		}
		if differing != 1 || !t.pathsLike(c.tool, path, p.path) {
			return false
		}
		wanted := false
		t.eachRightPath(func(right value.Path, seq int) {
			wanted = wanted || (seq > c.seq && seq <= end && overlap(right, path))
		})
		return !wanted
	})
}

func (t *trace) wrongWrite(p place, writer, failed *call, end int) finding {
	w := writer.wrote(p.touchedBy)
	answer, _ := t.answerBefore(end)
	tool := plain(writer.tool)
	f := finding{
		cause: WrongWrite, title: tool + " wrote a wrong value", confidence: traced, trigger: writer.seq, through: []int{w.seq, answer},
		text: fmt.Sprintf("%v left %s at %s, which the check does not allow.", writer, p.name(), show(p.got)),
		fix:  fmt.Sprintf("Check whether the agent should call %s here at all, and with these arguments.", tool),
	}
	if p.exact && p.want != nil {
		f.text = fmt.Sprintf("%v left %s at %s where %s is expected.", writer, p.name(), show(p.got), show(p.want))
		if argument, ok := locate(writer.arguments, p.got, nil); ok && len(argument) > 0 {
			f.fix = fmt.Sprintf("The agent should pass %s=%s to %s.%s", pathName(argument), show(p.want), tool, t.sourceOf(p.want, writer.seq))
		}
	}
	if earlier := t.lastCall(writer.seq, func(c *call) bool { return c.wrote(p.touchedBy) != nil }); earlier != nil && p.exact {
		if right := earlier.wrote(p.touchedBy); len(right.path) <= len(p.path) && holds(right.value, p.path[len(right.path):], p.want) {
			f.title = tool + " overwrote the right value"
			f.fix = fmt.Sprintf("The value was right after %s at event %d. Keep the agent from calling %s after that.", plain(earlier.tool), earlier.seq, tool)
		}
	}
	if failed != nil && failed.seq > writer.seq {
		f.through = append(f.through, failed.seq, failed.outcome)
		f.text += fmt.Sprintf(" A later call to %s would have changed it, but failed: %s.", plain(failed.tool), clause(failed.failure))
	}
	return f
}

func holds(v any, at value.Path, want any) bool {
	found, ok := at.Get(v)
	return ok && value.Equal(found, want)
}

func (t *trace) wrongTarget(p place, astray *call, end int) finding {
	w := t.wentAstray(astray, p, end)
	answer, _ := t.answerBefore(end)
	f := finding{
		cause: WrongTarget, title: plain(astray.tool) + " wrote to the wrong place", confidence: inferred, trigger: astray.seq, through: []int{w.seq, answer},
		text: fmt.Sprintf("%v wrote %s, and nothing wrote %s.", astray, pathName(w.path), p.name()),
		fix:  fmt.Sprintf("Check how the agent chooses what %s acts on.", plain(astray.tool)),
	}
	for i := range min(len(w.path), len(p.path)) {
		if argument, ok := locate(astray.arguments, w.path[i], nil); ok && w.path[i] != p.path[i] {
			f.fix = fmt.Sprintf("The agent should pass %s=%s to %s.", pathName(argument), show(p.path[i]), plain(astray.tool))
		}
	}
	return f
}

func (t *trace) neverWritten(p place, tools []string, end int) finding {
	missing := "No call wrote " + p.name()
	if p.exact {
		missing += ", which should be " + show(p.want)
	}
	if len(tools) == 0 {
		f := t.omission("a write", missing, end)
		f.fix = fmt.Sprintf("No tool of the scenario writes %s. Check the path, and the state_changes of the tool that should.", p.name())
		return f
	}
	return t.omission(plain(strings.Join(tools, " or ")), missing, end)
}
