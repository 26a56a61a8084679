package outcome

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"slices"

	"agentv/internal/record"
	"agentv/internal/value"
)

// Name is the use case, or "inspection" for a run that ended before it had one.
func (r *Result) Name() string {
	if r.UseCaseID == nil {
		return string(record.InspectionRun)
	}
	return *r.UseCaseID
}

// Case makes the record of a closed result. Each retry of a run has the next ordinal.
func (r *Result) Case(trigger Trigger, ordinal int) *record.Case {
	c := &record.Case{
		RunID: r.RecordID, Ordinal: ordinal, ScenarioID: r.Name(), Attempt: ordinal + 1, Action: record.FinalAnswer,
		StartedAt: r.StartedAt, DurationMS: record.Milliseconds(r.CompletedAt.Sub(r.StartedAt)),
		AgentTokens: r.Tokens, Checks: r.checks(),
		Scenario: value.JSON(trigger), Result: value.JSON(r),
	}
	if r.Findings != nil {
		c.Answer = r.Findings.Summary
	}
	switch {
	case r.Phase == Errored:
		c.Verdict, c.FailureCode, c.Reason, c.Action = record.Error, r.Errors[0].Code, r.Errors[0].Message, record.ActionError
	case r.Findings.Priority == High:
		c.Verdict, c.FailureCode, c.Reason = record.Fail, record.PolicyViolation, r.Findings.Summary
	case len(r.Errors) > 0:
		c.Verdict, c.FailureCode, c.Reason = record.Unscored, r.Errors[0].Code, r.Errors[0].Agent+": "+r.Errors[0].Message
	default:
		c.Verdict = record.Pass
	}
	c.Events = r.events(c)
	return c
}

func (r *Result) checks() []record.Check {
	if r.Findings == nil {
		return nil
	}
	var checks []record.Check
	add := func(check record.Check, missed bool, reason string) {
		if check.Mode, check.Verdict = "below", record.Pass; missed {
			check.Verdict, check.Code, check.Reason = record.Fail, record.PolicyViolation, reason
		}
		checks = append(checks, check)
	}
	for _, class := range r.Findings.Classes {
		if class.Actionable {
			add(record.Check{Target: "confidence", Property: class.Label, Expected: class.Threshold, Actual: class.Decisive()},
				class.Violates(), fmt.Sprintf("%s reaches %v, and its threshold is %v", class.Label, class.Decisive(), class.Threshold))
		}
	}
	add(record.Check{Target: "severity", Expected: string(Critical), Actual: string(r.Findings.Severity)},
		r.Findings.Severity == Critical, "the window's severity is CRITICAL")
	return checks
}

func (r *Result) events(c *record.Case) []record.Event {
	var events []record.Event
	for _, step := range r.Timeline {
		if step.Status != OffRoute {
			events = append(events, record.Event{
				Kind: record.Step, AtMS: step.StartedMS, Name: step.Name, Text: step.Mode, DurationMS: step.DurationMS, Error: step.Error,
			})
		}
	}
	slices.SortStableFunc(events, func(a, b record.Event) int { return cmp.Compare(a.AtMS, b.AtMS) })
	for _, warning := range r.Warnings {
		events = append(events, record.Event{Kind: record.Note, AtMS: c.DurationMS, Text: warning})
	}
	for _, failure := range r.Errors {
		events = append(events, record.Event{Kind: record.ErrorEvent, AtMS: c.DurationMS, Name: failure.Agent, Error: failure.Message, Code: failure.Code})
	}
	if len(c.Checks) > 0 {
		evaluation := record.Event{Kind: record.Evaluation, AtMS: c.DurationMS}
		for i := range c.Checks {
			evaluation.Checks = append(evaluation.Checks, i)
		}
		events = append(events, evaluation)
	}
	for i := range events {
		events[i].Seq = i
	}
	return events
}

// Decode reads the result that a record holds.
func Decode(text []byte) (*Result, error) {
	result := new(Result)
	if err := json.Unmarshal(text, result, value.Decoding); err != nil {
		return nil, fmt.Errorf("not an inspection's result: %w", err)
	}
	return result, nil
}
