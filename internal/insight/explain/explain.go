// Package explain works back from what a case missed to the event that caused it. It calls no model.
package explain

import (
	"cmp"
	"slices"

	"agentv/internal/record"
)

// Cause is the kind of thing that went wrong. It is finer than a failure code, which says what was missed.
type Cause string

// The causes. docs/explain.md gives the rule for each.
const (
	None            Cause = "none"
	WrongWrite      Cause = "wrong_write"
	WrongTarget     Cause = "wrong_target"
	FailedCall      Cause = "failed_call"
	ClaimedSuccess  Cause = "claimed_success"
	MissingCall     Cause = "missing_call"
	HandedOver      Cause = "handed_over"
	WrongArgument   Cause = "wrong_argument"
	WrongTool       Cause = "wrong_tool"
	ExtraCall       Cause = "extra_call"
	WrongOrder      Cause = "wrong_order"
	BrokenRule      Cause = "broken_rule"
	InventedTool    Cause = "invented_tool"
	Loop            Cause = "loop"
	OutOfTurns      Cause = "out_of_turns"
	WrongAnswer     Cause = "wrong_answer"
	Declined        Cause = "declined"
	SlowAnswer      Cause = "slow_answer"
	ReportedFailure Cause = "reported_failure"
	UnansweredPause Cause = "unanswered_pause"
	Infrastructure  Cause = "infrastructure"
	ScenarioFault   Cause = "scenario_fault"
	Unjudged        Cause = "unjudged"
	FailedStep      Cause = "failed_step"
	Violation       Cause = "violation"
	Unknown         Cause = "unknown"
)

// Confidence ranks the evidence. It is not a measured probability.
const (
	recorded = 1.0 // the record itself names the event
	traced   = 0.9 // a rule led from the check to one event
	inferred = 0.6 // the likeliest of several readings
)

// Analysis explains one case.
type Analysis struct {
	ScenarioID  string         `json:"scenario_id"`
	Case        string         `json:"case"` // its label
	Ordinal     int            `json:"ordinal"`
	Verdict     record.Verdict `json:"verdict,omitzero"`
	FailureCode record.Code    `json:"failure_code"`
	Cause       Cause          `json:"cause"`
	Index       int            `json:"index"` // the trigger's _seq, or -1
	Confidence  float64        `json:"confidence"`
	RootCause   string         `json:"root_cause"`
	Suggestion  string         `json:"suggestion"`
	Trigger     *record.Event  `json:"trigger"` // nil if no event is to blame
	CausalChain []Link         `json:"causal_chain"`
	// Also holds the case's other faults, a sentence each.
	Also []string `json:"also,omitempty"`

	title string // the cause without what is particular to the case; failures cluster by it
}

// Link is one event of a causal chain.
type Link struct {
	Kind     record.EventKind `json:"event"`
	Seq      int              `json:"_seq"` // -1 for a fault that came before any event
	Node     string           `json:"node,omitzero"`
	Tool     string           `json:"tool,omitzero"`
	Sentence string           `json:"sentence"`
}

// finding is what one rule concludes.
type finding struct {
	cause      Cause
	title      string
	confidence float64
	trigger    int   // -1 for none
	through    []int // the other events of the chain
	text, fix  string
	detail     string        // follows text when this is the root cause
	check      *record.Check // the one that was missed, if any
	// minor marks a slip that the agent mended. It is blamed only when nothing else is.
	minor bool
}

const (
	maxAlso  = 5
	maxLinks = 12
)

// Case explains one case.
func Case(c *record.Case) *Analysis {
	t := newTrace(c)
	findings := t.findings()
	f := findings[0]
	a := &Analysis{
		ScenarioID: c.ScenarioID, Case: c.Label(), Ordinal: c.Ordinal, Verdict: c.Verdict,
		FailureCode: cmp.Or(c.FailureCode, record.UnknownFailure),
		Cause:       f.cause, Index: f.trigger, Confidence: f.confidence, RootCause: tidy(f.text + " " + f.detail), Suggestion: tidy(f.fix), title: f.title,
	}
	if c.Verdict == record.Pass {
		a.FailureCode = record.Success
	}
	if f.trigger >= 0 {
		a.Trigger = lightCopy(c.Events[f.trigger])
	}
	if f.cause != None {
		a.CausalChain = t.chain(f)
	}
	for _, other := range findings[1:] {
		if len(a.Also) < maxAlso && other.cause != Unknown && other.text != f.text && !slices.Contains(a.Also, tidy(other.text)) {
			a.Also = append(a.Also, tidy(other.text))
		}
	}
	return a
}

// findings returns at least one, the root cause first.
func (t *trace) findings() []finding {
	if t.isInspection() {
		return t.inspectionFindings()
	}
	if t.Verdict == record.Pass {
		return []finding{{cause: None, confidence: recorded, trigger: -1, text: "Every check held.", fix: "Nothing needs mending."}}
	}
	findings := append(t.faultFindings(), t.checkFindings()...)
	if len(findings) == 0 {
		return []finding{t.unknown()}
	}
	return findings
}

func (t *trace) unknown() finding {
	return finding{
		cause: Unknown, title: "unknown cause", trigger: -1,
		text: "The cause is unknown. " + sentence(t.Reason), fix: "Read the case's exchanges with agentv show.",
	}
}

// checkFindings puts what the agent did before what it said, and an earlier step before a later one.
func (t *trace) checkFindings() []finding {
	var findings []finding
	for i := range t.Checks {
		check := &t.Checks[i]
		if told := check.Verdict == record.Error || endsTheTalk(check.Code); told || check.Verdict == record.Pass ||
			(check.Verdict != record.Fail && t.Verdict == record.Fail) {
			continue
		}
		for _, f := range t.explainCheck(check, t.judgedAt(i)) {
			f.check = check
			findings = append(findings, f)
		}
	}
	rank := func(f finding) int {
		switch {
		case f.trigger < 0:
			return 3
		case f.minor:
			return 2
		case !aboutDeeds(f.check):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.trigger, b.trigger))
	})
	return findings
}

func aboutDeeds(check *record.Check) bool {
	_, onState := statePath(check)
	return onState || onCalls(check)
}

// explainCheck looks at the events before end, which is where the check ran.
func (t *trace) explainCheck(check *record.Check, end int) []finding {
	if check.Verdict != record.Fail {
		return []finding{t.unjudged(check, end)}
	}
	if path, onState := statePath(check); onState {
		return t.stateFindings(check, path, end)
	}
	if onCalls(check) {
		return t.callFindings(check, end)
	}
	return []finding{t.answerFinding(check, end)}
}

// chain tells the events from the trigger to the missed check, or to the fault that ended the case.
func (t *trace) chain(f finding) []Link {
	last := t.lastOf(record.ErrorEvent, len(t.Events))
	if f.check != nil {
		last = t.judgedAt(t.indexOf(f.check))
	}
	var seqs []int
	for _, seq := range append(f.through, f.trigger) {
		if seq >= max(0, f.trigger) && seq < len(t.Events) && seq != last {
			seqs = append(seqs, seq)
		}
	}
	slices.Sort(seqs)
	seqs = slices.Compact(seqs)
	if len(seqs) >= maxLinks {
		seqs = slices.Delete(seqs, maxLinks-2, len(seqs)-1)
	}
	var links []Link
	for _, seq := range seqs {
		event := &t.Events[seq]
		links = append(links, Link{event.Kind, seq, event.Node, event.Tool, tidy(Describe(t.Case, seq))})
	}
	end := Link{Kind: record.ErrorEvent, Seq: -1, Sentence: "The case ended as " + string(t.Verdict) + ": " + clause(t.Reason) + "."}
	if f.check != nil {
		end.Kind, end.Sentence = record.Evaluation, describeCheck(f.check)
	}
	if last >= 0 && last < len(t.Events) {
		end.Seq, end.Node = last, t.Events[last].Node
	}
	end.Sentence = tidy(end.Sentence)
	return append(links, end)
}

// maxTriggerText bounds the body and the text of a trigger. The record keeps them whole.
const maxTriggerText = 8 << 10

func lightCopy(event record.Event) *record.Event {
	event.Text = record.Clip(event.Text, maxTriggerText)
	if len(event.Body) > maxTriggerText {
		event.Body, event.Omitted = nil, append(slices.Clip(event.Omitted), "body")
	}
	return &event
}
