package stats

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"agentv/internal/record"
)

// maxReasonBytes bounds the reason that is kept for each scenario.
const maxReasonBytes = 200

// Result is how one scenario went in one run.
type Result struct {
	Trial
	// FailureCode and Reason are those of its first case that did not pass.
	FailureCode record.Code `json:"failure_code,omitzero"`
	Reason      string      `json:"reason,omitzero"`
	// Violations names the tools whose policies it broke.
	Violations []string `json:"violations,omitempty"`
}

// Results reads a run scenario by scenario. Its memory grows with the scenarios, not with their attempts.
func Results(ctx context.Context, run record.Stored) ([]Result, error) {
	var results []Result
	for line, err := range run.Lines(ctx) {
		if err != nil {
			return nil, err
		}
		head, err := record.DecodeHead(line)
		if err != nil {
			return nil, err
		}
		if subject := subjectOf(head); len(results) == 0 || results[len(results)-1].Subject != subject {
			results = append(results, Result{Subject: subject})
		}
		result := &results[len(results)-1]
		if result.add(head.Verdict); head.Verdict == record.Pass {
			continue
		}
		if result.Total-result.Passed == 1 {
			result.FailureCode, result.Reason = head.FailureCode, record.Clip(head.Reason, maxReasonBytes)
		}
		if err := result.addViolations(line); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// addViolations reads the events, because a later error takes over the case's own failure code.
func (r *Result) addViolations(line []byte) error {
	if !bytes.Contains(line, []byte(record.PolicyViolation)) && !bytes.Contains(line, []byte(record.SecurityUnauthorizedAccess)) {
		return nil
	}
	c, err := record.DecodeCase(line)
	if err != nil {
		return err
	}
	for _, event := range c.Events {
		if event.Kind == record.ToolResult && (event.Code == record.PolicyViolation || event.Code == record.SecurityUnauthorizedAccess) {
			r.Violations = append(r.Violations, event.Tool)
		}
	}
	if len(r.Violations) == 0 && c.FailureCode == record.PolicyViolation {
		r.Violations = append(r.Violations, "policy") // an inspection's, which names no tool
	}
	slices.Sort(r.Violations)
	r.Violations = slices.Compact(r.Violations)
	return nil
}

// pairUp gives, for each later result, the index of the same scenario among the earlier ones, or -1.
// Files move between runs, so the file decides only where it is the same; the rest pair by id, in order.
func pairUp(before, after []Result) (partners []int, taken []bool) {
	partners, taken = slices.Repeat([]int{-1}, len(after)), make([]bool, len(before))
	alike := 0 // most runs repeat the one before
	for ; alike < min(len(before), len(after)) && before[alike].Subject == after[alike].Subject; alike++ {
		partners[alike], taken[alike] = alike, true
	}
	sameFile := func(source string) string { return strings.TrimRight(source, "0123456789") } // lines shift
	anyFile := func(string) string { return "" }
	for _, place := range []func(string) string{sameFile, anyFile} {
		key := func(s Subject) Subject {
			s.Source = place(s.Source)
			return s
		}
		waiting := map[Subject][]int{}
		for i := alike; i < len(before); i++ {
			if k := key(before[i].Subject); !taken[i] {
				waiting[k] = append(waiting[k], i)
			}
		}
		for i := alike; i < len(after); i++ {
			if k := key(after[i].Subject); partners[i] < 0 && len(waiting[k]) > 0 {
				partners[i], waiting[k] = waiting[k][0], waiting[k][1:]
				taken[partners[i]] = true
			}
		}
	}
	return partners, taken
}
