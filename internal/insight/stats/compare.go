package stats

import (
	"cmp"
	"slices"

	"agentv/internal/record"
)

// Alpha bounds the chance that a comparison finds any drop when nothing changed.
const Alpha = 0.05

// Comparison pairs the scenarios of two runs. Its counts and its test cover those that both runs have.
type Comparison struct {
	Paired int   `json:"paired"`
	Before Count `json:"before"`
	After  Count `json:"after"`
	// Change is the mean change in a scenario's pass rate. It is nil if no scenario is paired.
	Change *Estimate `json:"change,omitzero"`
	// PValue is the chance of at least this overall drop if nothing changed.
	PValue          float64 `json:"p_value"`
	SignificantDrop bool    `json:"significant_drop"`

	Broke    []Change `json:"broke"`  // passes less often; the surest first
	Mended   []Change `json:"mended"` // passes more often
	Vanished []Change `json:"vanished"`
	Added    []Change `json:"added"` // those that do not always pass come first
	// NewViolations are the scenarios that break a tool's policy which they did not break before.
	NewViolations []Change `json:"new_violations"`
	// AttemptsToTell, in both runs, is enough to settle any fall from always to never passing.
	AttemptsToTell int `json:"attempts_to_tell"`
}

// Change is one scenario in two runs. A run that lacks it has no count.
type Change struct {
	Subject
	Before      Count       `json:"before,omitzero"`
	After       Count       `json:"after,omitzero"`
	PValue      float64     `json:"p_value,omitzero"`
	Significant bool        `json:"significant,omitzero"`
	FailureCode record.Code `json:"failure_code,omitzero"`
	Reason      string      `json:"reason,omitzero"`
	Violations  []string    `json:"new_violations,omitempty"`
}

// AlwaysToNever reports whether the scenario passed every attempt before, and none now.
func (c Change) AlwaysToNever() bool {
	return c.Before.Total > 0 && c.Before.Passed == c.Before.Total && c.After.Total > 0 && c.After.Passed == 0
}

// Compare tests for a drop overall and in each scenario. Each kind of test has half of Alpha.
func Compare(before, after []Result) *Comparison {
	c := new(Comparison)
	var tables []table
	var changes difference
	partners, taken := pairUp(before, after)
	for i, now := range after {
		var then Result
		if partners[i] >= 0 {
			then = before[partners[i]]
			tables = append(tables, table{then.Count, now.Count})
			changes.add(now.Rate() - then.Rate())
			c.Before.merge(then.Count)
			c.After.merge(now.Count)
		}
		c.file(newChange(then, now))
	}
	for i, then := range before {
		if !taken[i] {
			c.Vanished = append(c.Vanished, Change{Subject: then.Subject, Before: then.Count})
		}
	}
	if c.Paired = len(tables); c.Paired > 0 {
		c.Change = changes.estimate()
	}
	c.test(tables)
	slices.SortStableFunc(c.Broke, func(a, b Change) int { return cmp.Compare(a.PValue, b.PValue) })
	slices.SortStableFunc(c.Added, func(a, b Change) int { return cmp.Compare(a.After.Rate(), b.After.Rate()) })
	return c
}

func newChange(then, now Result) Change {
	change := Change{Subject: now.Subject, Before: then.Count, After: now.Count, FailureCode: now.FailureCode, Reason: now.Reason}
	for _, tool := range now.Violations {
		if !slices.Contains(then.Violations, tool) {
			change.Violations = append(change.Violations, tool)
		}
	}
	return change
}

func (c *Comparison) file(change Change) {
	if len(change.Violations) > 0 {
		c.NewViolations = append(c.NewViolations, change)
	}
	switch {
	case change.Before.Total == 0:
		c.Added = append(c.Added, change)
	case change.After.Rate() < change.Before.Rate():
		c.Broke = append(c.Broke, change)
	case change.After.Rate() > change.Before.Rate():
		c.Mended = append(c.Mended, change)
	}
}

func (c *Comparison) test(tables []table) {
	level := Alpha / 2
	if len(tables) == 1 {
		level = Alpha // the two tests are the same one
	}
	c.PValue = dropChance(tables...)
	c.SignificantDrop = below(c.PValue, level)
	c.AttemptsToTell = attemptsToTell(max(1, len(tables)))
	each := levelForEach(tables, level)
	for i := range c.Broke {
		change := &c.Broke[i]
		change.PValue = dropChance(table{change.Before, change.After})
		change.Significant = below(change.PValue, each)
	}
}
