// Package gate decides whether a run may be released.
package gate

import (
	"fmt"
	"strings"

	"agentv/internal/insight/stats"
	"agentv/internal/record"
	"agentv/internal/record/seal"
)

// maxNamed is how many scenarios a reason names.
const maxNamed = 5

// Outcome is what a gate decided.
type Outcome string

// The outcomes.
const (
	Holds     Outcome = "holds"
	Fails     Outcome = "fails"
	Undecided Outcome = "undecided" // a scenario stopped passing, with too few attempts to tell that from chance
)

// Rules are what the gate asks beyond a verified, complete run. With none, and no baseline, every case must pass.
type Rules struct {
	MinPassRate *float64
	Commit      string // the sealed git commit must start with it
}

// Evidence is a run's audit and, if it is verified, its results.
type Evidence struct {
	seal.Audit
	Results []stats.Result
}

// Reason is one thing that keeps the gate from holding.
type Reason struct {
	Rule string `json:"rule"`
	Text string `json:"text"`
}

// Contrast is a run beside its baseline. There is a Comparison only if both are verified.
type Contrast struct {
	Run        seal.Audit        `json:"run"`
	Baseline   *seal.Audit       `json:"baseline,omitzero"`
	Comparison *stats.Comparison `json:"comparison,omitzero"`
}

// Compare pairs a run with a baseline, which may be nil.
func Compare(run Evidence, baseline *Evidence) *Contrast {
	c := &Contrast{Run: run.Audit}
	if baseline != nil {
		c.Baseline = &baseline.Audit
		if run.Verified && baseline.Verified {
			c.Comparison = stats.Compare(baseline.Results, run.Results)
		}
	}
	return c
}

// Gaps says why either run is not whole evidence. A baseline counts too: what it lacks could neither break nor vanish.
func (c *Contrast) Gaps() []Reason {
	gaps := gapsIn("run", c.Run)
	if c.Baseline != nil {
		gaps = append(gaps, gapsIn("baseline", *c.Baseline)...)
	}
	return gaps
}

func gapsIn(role string, audit seal.Audit) []Reason {
	switch run := audit.Run; {
	case !audit.Verified:
		return []Reason{{"verified", fmt.Sprintf("The %s is not verified: %s.", role, audit.Reason)}}
	case run.Status != record.Complete || run.Totals.Total == 0:
		return []Reason{{"complete", fmt.Sprintf("The %s is incomplete: %d of %d cases were played.", role, run.Totals.Total, run.Planned)}}
	}
	return nil
}

// Decision is a gate's outcome with its grounds.
type Decision struct {
	Outcome Outcome  `json:"outcome"`
	Passed  bool     `json:"passed"`
	Reasons []Reason `json:"reasons"`
	Contrast
	// Failing lists the scenarios that did not always pass, when there is no baseline.
	Failing []stats.Change `json:"failing,omitempty"`
}

// Decide applies the rules. baseline may be nil.
func Decide(run Evidence, baseline *Evidence, rules Rules) *Decision {
	d := &Decision{Outcome: Holds, Contrast: *Compare(run, baseline)}
	for _, gap := range d.Gaps() {
		d.fail(gap.Rule, "%s", gap.Text)
	}
	if run.Verified {
		d.requireCommit(rules.Commit)
		d.requirePasses(rules.MinPassRate, baseline != nil)
	}
	if baseline == nil {
		d.listFailing(run.Results)
	} else if d.Comparison != nil {
		d.requireNoRegression()
	}
	d.Passed = d.Outcome == Holds
	return d
}

func (d *Decision) fail(rule, format string, args ...any) {
	d.Outcome = Fails
	d.Reasons = append(d.Reasons, Reason{rule, fmt.Sprintf(format, args...)})
}

func (d *Decision) requireCommit(commit string) {
	switch sealed := d.Run.Run.GitCommit; {
	case commit == "":
	case sealed == "":
		d.fail("commit", "The seal names no git commit, so it cannot be of %s.", commit)
	case !strings.HasPrefix(strings.ToLower(sealed), strings.ToLower(commit)):
		d.fail("commit", "The run was made at commit %s, not at %s.", sealed, commit)
	}
}

func (d *Decision) requirePasses(minRate *float64, hasBaseline bool) {
	totals := d.Run.Run.Totals
	rate := stats.Count{Passed: totals.Passed, Total: totals.Total}.Rate()
	switch {
	case minRate != nil && rate < *minRate:
		d.fail("min_pass_rate", "%d of %d cases passed, which is under the minimum of %.6g%%.", totals.Passed, totals.Total, *minRate*100)
	case minRate == nil && !hasBaseline && totals.Passed < totals.Total:
		d.fail("all_passed", "%d of %d cases did not pass.", totals.Total-totals.Passed, totals.Total)
	}
}

func (d *Decision) listFailing(results []stats.Result) {
	for _, r := range results {
		if r.Passed < r.Total {
			d.Failing = append(d.Failing, stats.Change{Subject: r.Subject, After: r.Count, FailureCode: r.FailureCode, Reason: r.Reason})
		}
	}
}

func (d *Decision) requireNoRegression() {
	c := d.Comparison
	var significant, doubtful []stats.Change
	for _, change := range c.Broke {
		if change.Significant {
			significant = append(significant, change)
		} else if change.AlwaysToNever() {
			doubtful = append(doubtful, change)
		}
	}
	if len(c.NewViolations) > 0 {
		d.fail("new_violation", "A policy is newly broken in %s.", names(c.NewViolations))
	}
	if len(c.Vanished) > 0 {
		d.fail("vanished", "The run lacks %s, which the baseline has.", names(c.Vanished))
	}
	if c.SignificantDrop {
		d.fail("overall_drop", "The pass rate fell from %v to %v, more than chance explains (p = %.2g).", c.Before, c.After, c.PValue)
	}
	if len(significant) > 0 {
		d.fail("scenario_drop", "The pass rate of %s fell by more than chance explains.", names(significant))
	}
	if d.Outcome == Holds && len(doubtful) > 0 {
		d.Outcome = Undecided
		d.Reasons = append(d.Reasons, Reason{"too_few_attempts", fmt.Sprintf(
			"%s went from always to never passing, with too few attempts to tell that from chance. Make both runs with --attempts %d.",
			names(doubtful), c.AttemptsToTell)})
	}
}

func names(changes []stats.Change) string {
	var labels []string
	for _, change := range changes[:min(len(changes), maxNamed)] {
		labels = append(labels, change.Label())
	}
	if more := len(changes) - len(labels); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(labels, ", "), more)
	}
	return strings.Join(labels, ", ")
}
