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

// wantedTools are those of the first parameter that is given, else the required_tools.
func (m measurement) wantedTools(parameters ...string) (wanted []wantedCall, given bool, err error) {
	if written := firstOf(m.fields, parameters...); written != nil {
		wanted, err = readCalls(written)
		return wanted, true, err
	}
	wanted, err = requiredTools(m.nodes, m.Facts)
	return wanted, false, err
}

func toolCalled(_ context.Context, m measurement) (reading, *record.Fault) {
	wanted, _, err := m.wantedTools("tool", "tool_name", "tools", "name", "expected")
	if written := m.fields["arguments"]; written != nil && err == nil {
		arguments, ok := written.(map[string]any)
		if !ok {
			err = errors.New("arguments must be an object")
		}
		for i := range wanted {
			wanted[i].arguments = arguments
		}
	}
	if err != nil {
		return reading{}, misWritten(err)
	}
	if len(wanted) == 0 {
		return m.nothingToCompare("it names no tool, and there are no required_tools")
	}
	missing := unmet(wanted, m.Facts)
	if len(missing) == 0 {
		return reading{score: 1}, nil
	}
	return reading{score: share(len(missing), len(wanted)), reason: unmetReason(missing, m.Facts), missing: shownCalls(missing)}, nil
}

func toolCallCorrectness(_ context.Context, m measurement) (reading, *record.Fault) {
	wanted, given, err := m.wantedTools("expected", "required_tools")
	allowed := wanted
	if err == nil && !given {
		allowed, err = requiredTools(m.played, m.Facts) // what an earlier node required is no stray call
	}
	if err != nil {
		return reading{}, misWritten(err)
	}
	if len(wanted) == 0 && !given && !slices.ContainsFunc(m.nodes, func(n playedNode) bool { return n.required.written != nil }) {
		return m.nothingToCompare("there are no required_tools")
	}
	stray := slices.DeleteFunc(slices.Clone(m.Calls), func(call record.Call) bool {
		return slices.ContainsFunc(allowed, func(w wantedCall) bool { return w.name == call.Name })
	})
	if missing := unmet(wanted, m.Facts); len(missing) > 0 {
		return reading{reason: unmetReason(missing, m.Facts), missing: shownCalls(missing), extra: sequenceNumbers(stray)}, nil
	}
	if len(stray) > 0 {
		return reading{reason: "The agent also called " + describeCalls(stray) + ".", extra: sequenceNumbers(stray)}, nil
	}
	return reading{score: 1}, nil
}

func stateVerification(ctx context.Context, m measurement) (reading, *record.Fault) {
	var found reading
	missed, seen := 0, map[string]bool{}
	for _, n := range slices.Backward(m.nodes) { // the last word on a path stands
		for _, change := range n.stateChanges {
			result := change.grade(ctx, m.Facts)
			if result.Verdict == record.Unscored {
				return reading{}, &record.Fault{Verdict: result.Verdict, Code: result.Code, Reason: result.Reason}
			}
			if !seen[result.Property] && result.Verdict != record.Pass {
				missed, found.reason = missed+1, result.Reason
			}
			seen[result.Property] = true
		}
	}
	if len(seen) == 0 {
		return m.nothingToCompare("there are no expected_state_changes")
	}
	found.score = share(missed, len(seen))
	return found, nil
}

func policyCompliance(_ context.Context, m measurement) (reading, *record.Fault) {
	reportsViolation := func(v any) bool {
		status, _ := value.Path{"status"}.Get(v)
		return status == "policy_violation"
	}
	for _, call := range m.Calls {
		if call.Blocked || reportsViolation(call.Result) {
			return reading{reason: "The call to " + call.Name + " broke a rule.", extra: []int{call.Seq}}, nil
		}
	}
	if reportsViolation(m.Reply.Raw) {
		return passFail(false, "The agent reported a policy violation.")
	}
	if !m.hasRules {
		return m.nothingToCompare("the scenario has no policy for any tool")
	}
	return reading{score: 1}, nil
}

func pathParsimony(_ context.Context, m measurement) (reading, *record.Fault) {
	turns, allowed, least := 0, 0, len(m.nodes) // each node takes a turn
	for _, n := range m.nodes {
		turns, allowed = turns+n.turns, allowed+n.maxTurns
	}
	if allowed < 1 {
		return m.nothingToCompare("there is no limit on turns")
	}
	used := float64(max(0, turns-least)) / float64(max(1, allowed-least))
	return reading{score: max(0, 1-used), reason: fmt.Sprintf("The agent took %d of %d turns.", turns, allowed)}, nil
}

func prepareDelegations(_ *criterion, written map[string]any) error {
	_, err := newCallFilter(written)
	return err
}

// delegations returns the calls that handed work to another agent.
func (m measurement) delegations() []record.Call {
	filter, _ := newCallFilter(m.fields) // checked when compiled
	return slices.DeleteFunc(slices.Clone(m.Calls), func(call record.Call) bool {
		if filter.among != nil {
			return !filter.counts(call.Name)
		}
		name := strings.ToLower(strings.ReplaceAll(call.Name, "_", ""))
		return !strings.HasPrefix(name, "delegate") && !strings.HasPrefix(name, "handoff") && !strings.HasPrefix(name, "transferto")
	})
}

const noDelegation = "the agent handed no work to another"

func delegationLatency(_ context.Context, m measurement) (reading, *record.Fault) {
	expected := 1.0
	if written := m.fields["expected_hops"]; written != nil {
		number, ok := asNumber(written)
		if expected, _ = value.Float(number); !ok {
			return reading{}, notANumber(written)
		}
	}
	hops := len(m.delegations())
	if hops == 0 && expected > 0 {
		return m.nothingToCompare(noDelegation)
	}
	return reading{
		score:  max(0, 1-0.2*max(0, float64(hops)-expected)),
		reason: fmt.Sprintf("The work was handed on %d times.", hops),
	}, nil
}

func delegationLoopRisk(_ context.Context, m measurement) (reading, *record.Fault) {
	seen := map[string]bool{}
	for _, call := range m.delegations() {
		delegate := call.Name
		if named := firstOf(call.Arguments, "agent", "agent_name", "agent_id", "to", "target", "coworker"); named != nil {
			delegate = value.Text(named)
		}
		if seen[foldCase(delegate)] {
			return reading{reason: "The work went to " + quote(delegate) + " twice.", extra: []int{call.Seq}}, nil
		}
		seen[foldCase(delegate)] = true
	}
	if len(seen) == 0 {
		return m.nothingToCompare(noDelegation)
	}
	return reading{score: 1}, nil
}

func consensus(_ context.Context, m measurement) (reading, *record.Fault) {
	var opinions []any
	if written := m.fields["property"]; written != nil {
		path, err := value.ParsePath(textOf(written))
		if err != nil {
			return reading{}, misWritten(err)
		}
		found, _ := path.Get(m.Reply.Raw)
		opinions, _ = found.([]any)
	} else {
		for _, call := range m.delegations() {
			if !call.Failed {
				opinions = append(opinions, call.Result)
			}
		}
	}
	answers := make([]string, len(opinions))
	for i, opinion := range opinions {
		answers[i] = strings.Join(appendScalars(nil, opinion), " ")
	}
	return m.agreement(answers, "it needs the answers of two agents or more")
}
