package score

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentv/internal/record"
	"agentv/internal/value"
)

// callFilter says which calls count.
type callFilter struct {
	among         []string // nil for every tool
	succeededOnly bool
}

func newCallFilter(fields map[string]any) (filter callFilter, err error) {
	if written := fields["among"]; written != nil {
		if filter.among, err = toolNames(written); err != nil || len(filter.among) == 0 || strings.Contains(value.Text(written), "{{") {
			return filter, errors.New("among must list the names of one or more tools, without templates")
		}
	}
	var ok bool
	if filter.succeededOnly, ok = fields["succeeded_only"].(bool); !ok && fields["succeeded_only"] != nil {
		return filter, errors.New("succeeded_only must be true or false")
	}
	return filter, nil
}

func toolNames(v any) ([]string, error) {
	var names []string
	for _, item := range value.List(v) {
		name, isText := asText(item)
		if !isText || isBlank(name) {
			return nil, fmt.Errorf("%s is not the name of a tool", quote(item))
		}
		names = append(names, strings.TrimSpace(name))
	}
	return names, nil
}

func (c callFilter) counts(tool string) bool { return c.among == nil || slices.Contains(c.among, tool) }

// counted returns this node's calls that count.
func (c callFilter) counted(f *Facts) []record.Call {
	return slices.DeleteFunc(slices.Clone(f.Calls[min(f.FirstCall, len(f.Calls)):]), func(call record.Call) bool {
		return !c.counts(call.Name) || (c.succeededOnly && call.Failed)
	})
}

// callValues writes calls as a check's property or expression sees them.
func callValues(calls []record.Call) []any {
	values := make([]any, len(calls))
	for i, call := range calls {
		values[i] = map[string]any{"name": call.Name, "arguments": call.Arguments, "failed": call.Failed}
	}
	return values
}

func callNames(calls []record.Call) []string {
	names := make([]string, len(calls))
	for i, call := range calls {
		names[i] = call.Name
	}
	return names
}

// wantedCall is a call that a check expects.
type wantedCall struct {
	name      string
	arguments map[string]any // a subset of the call's
}

func (w wantedCall) matches(call record.Call) bool {
	return w.name == call.Name && isSubset(w.arguments, call.Arguments)
}

func (w wantedCall) shown() any {
	if len(w.arguments) == 0 {
		return map[string]any{"name": w.name}
	}
	return map[string]any{"name": w.name, "arguments": brief(w.arguments)}
}

func (w wantedCall) String() string {
	if len(w.arguments) == 0 {
		return w.name
	}
	return w.name + " " + quote(w.arguments)
}

// readCalls takes names, or objects with a name and arguments. It refuses any other key,
// since misspelt arguments would let every call match.
func readCalls(v any) ([]wantedCall, error) {
	var calls []wantedCall
	for _, item := range value.List(v) {
		fields, isObject := item.(map[string]any)
		if !isObject {
			fields = map[string]any{"name": item}
		}
		var call wantedCall
		for key, field := range fields {
			var ok bool
			switch key {
			case "name", "tool", "tool_name":
				call.name, ok = asText(field)
			case "arguments", "args", "params", "tool_params", "kwargs":
				call.arguments, ok = field.(map[string]any)
			default:
				return nil, fmt.Errorf("an expected call has a name and arguments, not %q", key)
			}
			if !ok && field != nil {
				return nil, fmt.Errorf("an expected call has text as its name and an object as its arguments, not %s", quote(field))
			}
		}
		if call.name = strings.TrimSpace(call.name); call.name == "" {
			return nil, errors.New("an expected call has no name")
		}
		calls = append(calls, call)
	}
	return calls, nil
}

func (c *check) comparesCalls() bool {
	return c.Target == "tool_calls" && c.Property == "" &&
		slices.Contains([]string{"exact", "in_order", "any_order", "unordered", "contains"}, c.Mode)
}

func compileCalls(c *check) (test, error) {
	if _, err := readCalls(c.Expected); err != nil && c.expected.IsLiteral() {
		return nil, err
	}
	return func(ctx context.Context, s subject) (finding, *record.Fault) {
		wanted, err := readCalls(s.expected)
		if err != nil {
			return finding{}, misWritten(err)
		}
		written := len(wanted)
		wanted = slices.DeleteFunc(wanted, func(w wantedCall) bool { return !c.calls.counts(w.name) })
		allowsOthers := c.Mode != "exact" && c.Mode != "unordered"
		if s.expected == nil || (len(wanted) == 0 && (c.Mode == "contains" || (written > 0 && allowsOthers))) {
			return nothingExpected(ctx, s)
		}
		calls := c.calls.counted(s.facts)
		pair := pairAnyOrder
		if c.Mode == "exact" || c.Mode == "in_order" {
			pair = pairInOrder
		}
		p := newPairing(wanted, calls, pair(wanted, calls))
		if c.Mode == "contains" && len(p.missing) < len(wanted) {
			p.missing = nil
		}
		return p.finding(c, allowsOthers && len(wanted) > 0), nil
	}, nil
}

// pairing is what is left on each side once expected calls and real ones are paired.
type pairing struct {
	missing        []wantedCall
	matched, extra []record.Call
}

func newPairing(wanted []wantedCall, calls []record.Call, partners []int) pairing {
	var p pairing
	paired := make([]bool, len(wanted))
	for i, partner := range partners {
		if partner == unpaired {
			p.extra = append(p.extra, calls[i])
		} else {
			paired[partner], p.matched = true, append(p.matched, calls[i])
		}
	}
	for i, w := range wanted {
		if !paired[i] {
			p.missing = append(p.missing, w)
		}
	}
	return p
}

func (p pairing) finding(c *check, allowsOthers bool) finding {
	found := finding{holds: len(p.missing) == 0 && (allowsOthers || len(p.extra) == 0)}
	switch {
	case found.holds != c.Negate:
	case c.Negate && len(p.matched) == 0:
		found.detail = "The agent called no tool, but it should have."
	case c.Negate:
		found.detail, found.extra = "The agent should not have called "+describeCalls(p.matched)+".", sequenceNumbers(p.matched)
	default:
		found.detail, found.missing, found.extra = p.reason(allowsOthers), shownCalls(p.missing), sequenceNumbers(p.extra)
	}
	return found
}

func (p pairing) reason(allowsOthers bool) string {
	if len(p.missing) == 0 {
		return "The agent called " + describeCalls(p.extra) + ", which is not expected."
	}
	first := p.missing[0]
	if slices.ContainsFunc(p.extra, first.matches) {
		return fmt.Sprintf("The agent called %s out of order.", first)
	}
	reason := "The agent did not call " + listed(p.missing)
	if slices.ContainsFunc(p.matched, first.matches) {
		reason += " as often as expected"
	}
	instead := slices.DeleteFunc(slices.Clone(p.extra), func(call record.Call) bool { return allowsOthers && call.Name != first.name })
	if len(instead) > 0 {
		reason += "; it called " + describeCalls(instead)
	}
	return reason + "."
}

func describeCalls(calls []record.Call) string {
	described := make([]wantedCall, len(calls))
	for i, call := range calls {
		described[i] = wantedCall{call.Name, call.Arguments}
	}
	return listed(described)
}

func listed(calls []wantedCall) string {
	const most = 3
	var texts []string
	for _, call := range calls[:min(most, len(calls))] {
		texts = append(texts, call.String())
	}
	if len(calls) > most {
		texts = append(texts, fmt.Sprintf("%d more", len(calls)-most))
	}
	return strings.Join(texts, " and ")
}

func shownCalls(calls []wantedCall) []any {
	var shown []any
	for _, call := range calls {
		shown = append(shown, call.shown())
	}
	return shown
}

func sequenceNumbers(calls []record.Call) []int {
	var numbers []int
	for _, call := range calls {
		numbers = append(numbers, call.Seq)
	}
	return numbers
}

// unmet returns the wanted calls that no successful call of the case matches.
func unmet(wanted []wantedCall, f *Facts) []wantedCall {
	return slices.DeleteFunc(slices.Clone(wanted), func(w wantedCall) bool {
		return slices.ContainsFunc(f.Calls, func(call record.Call) bool { return !call.Failed && w.matches(call) })
	})
}

func unmetReason(missing []wantedCall, f *Facts) string {
	if slices.ContainsFunc(f.Calls, missing[0].matches) {
		return fmt.Sprintf("Every call to %s failed.", missing[0])
	}
	return "The agent did not call " + listed(missing) + "."
}

// requiredTools gathers the required_tools of some nodes.
func requiredTools(nodes []playedNode, f *Facts) ([]wantedCall, error) {
	var names []any
	for _, n := range nodes {
		filled, err := n.required.fill(f)
		if err != nil {
			return nil, err
		}
		names = append(names, value.List(filled)...)
	}
	return readCalls(names)
}

func (n *node) gradeRequiredTools(f *Facts) record.Check {
	result := record.Check{Metric: "required_tools", Target: "tool_calls", Verdict: record.Pass, Actual: brief(value.FromTexts(callNames(f.Calls)))}
	wanted, err := requiredTools([]playedNode{{node: n}}, f)
	if err != nil {
		return decided(result, misWritten(err))
	}
	result.Expected = shownCalls(wanted)
	if missing := unmet(wanted, f); len(missing) > 0 {
		result.Verdict, result.Code = record.Fail, record.LogicPlanningError
		result.Reason, result.MissingCalls = unmetReason(missing, f), shownCalls(missing)
	}
	return result
}
