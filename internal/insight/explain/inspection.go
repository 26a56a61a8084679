package explain

import (
	"fmt"
	"slices"
	"strings"

	"agentv/internal/inspection/outcome"
	"agentv/internal/record"
)

// windowStep is the stage of an inspection that reads the detections.
const windowStep = "window"

func (t *trace) isInspection() bool { return len(t.Result) > 0 }

// inspectionFindings explains a run of the agent service: what broke, or which detections raised the ticket.
func (t *trace) inspectionFindings() []finding {
	result, err := outcome.Decode(t.Result)
	if err != nil {
		return []finding{t.unknown()}
	}
	var failures, findings []finding
	for _, failure := range result.Errors {
		if failure.Status != outcome.Skipped || len(failures) == 0 {
			failures = append(failures, t.failedStep(failure, result))
		}
	}
	if t.Verdict == record.Pass {
		findings = append(findings, finding{
			cause: None, confidence: recorded, trigger: -1, text: "No policy was broken. " + sentence(t.Answer), fix: "Nothing needs mending.",
		})
	}
	if t.Verdict == record.Error {
		findings = append(failures, t.violations(result.Findings)...)
	} else {
		findings = slices.Concat(findings, t.violations(result.Findings), failures)
	}
	if len(findings) == 0 {
		findings = append(findings, t.unknown())
	}
	for _, warning := range result.Warnings {
		findings = append(findings, finding{text: "Warning: " + clause(warning) + "."})
	}
	return findings
}

// steps returns the events of the named steps that ran.
func (t *trace) steps(names ...string) []int {
	var seqs []int
	for seq, event := range t.Events {
		if event.Kind == record.Step && slices.Contains(names, event.Name) {
			seqs = append(seqs, seq)
		}
	}
	return seqs
}

// stepOr returns the event of a step or, if it did not run, the first event of another kind.
func (t *trace) stepOr(name string, kind record.EventKind) int {
	if seqs := t.steps(name); len(seqs) > 0 {
		return seqs[0]
	}
	return slices.IndexFunc(t.Events, func(event record.Event) bool { return event.Kind == kind })
}

func (t *trace) failedStep(failure outcome.Failure, result *outcome.Result) finding {
	name := plain(failure.Agent)
	f := finding{
		cause: FailedStep, title: "the step " + name + " failed", confidence: recorded, trigger: t.stepOr(failure.Agent, record.ErrorEvent),
		text: fmt.Sprintf("The step %s failed: %s.", name, clause(failure.Message)),
		fix:  fmt.Sprintf("Mend the specialist %s, or its entry in the configuration. The service's log has its output.", name),
	}
	var skipped []string
	for _, step := range result.Timeline {
		if step.Status == outcome.Skipped {
			skipped = append(skipped, step.Name)
		}
	}
	if f.through = t.steps(skipped...); len(skipped) > 0 {
		f.text += " These were skipped: " + clause(strings.Join(skipped, ", ")) + "."
	}
	switch {
	case len(result.Timeline) == 0:
		f.title, f.text = "the inspection did not start", "The inspection did not start: "+clause(failure.Message)+"."
		f.fix = "Mend what sent the trigger, or the configuration that it names, and trigger the window again."
	case result.Findings == nil:
		f.fix = "Check that the storage service is up and holds the whole window, and trigger the window again."
	}
	return f
}

// violations gives a finding for each class that broke policy, or one for a severity that is critical without any.
func (t *trace) violations(found *outcome.Findings) []finding {
	if found == nil {
		return nil
	}
	var findings []finding
	add := func(label, title, text, fix string) {
		f := finding{
			cause: Violation, title: title, confidence: recorded, trigger: t.stepOr(windowStep, record.Evaluation),
			through: t.steps("router", "policy", "ticketing"), text: text, fix: fix,
		}
		if i := slices.IndexFunc(t.Checks, func(c record.Check) bool { return c.Verdict == record.Fail && c.Property == label }); i >= 0 {
			f.check = &t.Checks[i]
		}
		findings = append(findings, f)
	}
	for _, v := range found.Violations {
		label := plain(v.Label)
		add(v.Label, label+" reached its threshold",
			fmt.Sprintf("The window holds %s of %s, with a confidence of %.3g on average and %.3g at most, against a threshold of %.3g.",
				count(int(v.Count), "detection"), label, v.AvgConfidence, v.MaxConfidence, v.Threshold),
			fmt.Sprintf("Act on the ticket: %s. If the detections are false, look at the threshold of %s.", plain(found.Action), label))
	}
	if len(findings) == 0 && t.Verdict == record.Fail {
		add("", "the window is "+string(found.Severity),
			fmt.Sprintf("No class reached its threshold, but the window's severity is %s. %s", found.Severity, sentence(found.Summary)),
			fmt.Sprintf("Act on the ticket: %s. The result's routing.reason says what set the severity.", plain(found.Action)))
	}
	return findings
}
