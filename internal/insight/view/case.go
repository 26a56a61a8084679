package view

import (
	"fmt"
	"hash/crc32"
	"slices"

	"agentv/internal/insight/explain"
	"agentv/internal/record"
)

// What one page holds of a case.
const (
	eventsPerPage = 400
	maxChecks     = 100
)

// Case is a case with its explanation and one page of its timeline.
type Case struct {
	*record.Case
	Analysis *explain.Analysis
	Link     string // of its own page; empty in a report
	From, To int    // the events shown
	Steps    []Step
	// Shown holds the checks, those that missed first.
	Shown []Check
}

// Check is a check's outcome, cut to size.
type Check struct {
	record.Check
	Want, Got Excerpt
}

// AtTrigger asks NewCase for the page that holds the event to blame.
const AtTrigger = -1

// NewCase lays out the page of a case that holds the event with this _seq.
func NewCase(c *record.Case, links Links, seq int) *Case {
	v := &Case{Case: c, Analysis: explain.Case(c)}
	if links.Run != "" {
		v.Link = links.Case(c.Ordinal)
	}
	if seq == AtTrigger {
		seq = v.Analysis.Index
	}
	v.From = max(0, min(seq, len(c.Events)-1)) / eventsPerPage * eventsPerPage
	v.To = min(v.From+eventsPerPage, len(c.Events))
	v.Steps = foldPolls(v.steps())

	var missed, held []record.Check
	for _, check := range c.Checks {
		if check.Verdict == record.Pass {
			held = append(held, check)
		} else {
			missed = append(missed, check)
		}
	}
	checks := slices.Concat(missed, held)
	for _, check := range checks[:min(len(checks), maxChecks)] {
		v.Shown = append(v.Shown, Check{check, Show(check.Expected).from(v.Record()), Show(check.Actual).from(v.Record())})
	}
	return v
}

// Record is where the whole record is downloaded, if anywhere.
func (c *Case) Record() string {
	if c.Link == "" {
		return ""
	}
	return c.Link + "/record"
}

// Anchor is the id of an event's element. A page may hold several cases, of several runs, so it tells them apart too.
func (c *Case) Anchor(seq int) string {
	return fmt.Sprintf("c%d-%04x-e%d", c.Ordinal, uint16(crc32.ChecksumIEEE([]byte(c.RunID))), seq)
}

// EventLink leads to an event, on whichever page it is.
func (c *Case) EventLink(seq int) string {
	if c.Link == "" || seq >= c.From && seq < c.To {
		return "#" + c.Anchor(seq)
	}
	return fmt.Sprintf("%s?event=%d#%s", c.Link, seq, c.Anchor(seq))
}
