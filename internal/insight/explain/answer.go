package explain

import (
	"fmt"
	"strings"

	"agentv/internal/eval/scenario"
	"agentv/internal/record"
	"agentv/internal/value"
)

// failedCall blames a call whose failure the agent never made good.
func (t *trace) failedCall(failed *call, so string, confidence float64, end int) finding {
	answer, _ := t.answerBefore(end)
	return finding{
		cause: FailedCall, title: plain(failed.tool) + " failed and was not mended", confidence: confidence,
		trigger: failed.seq, through: []int{failed.outcome, answer},
		text: fmt.Sprintf("%v failed (%s) and was never mended, so %s.", failed, clause(failed.failure), so),
		fix:  fmt.Sprintf("Have the agent read the error from %s and call it again with corrected arguments before it answers.", plain(failed.tool)),
	}
}

// answerFinding explains a missed check on what the agent said, or on how it replied.
func (t *trace) answerFinding(check *record.Check, end int) finding {
	seq, answer := t.answerBefore(end)
	f := finding{cause: WrongAnswer, title: "wrong answer", confidence: traced, trigger: seq, text: describeCheck(check)}
	switch {
	case check.Target == "latency_ms":
		return t.slowAnswer(check, end)
	case check.Target == "action" || check.Target == "http_status":
		f.title = "unexpected " + check.Target
		f.fix = "Check that the task leads the agent to this outcome. If its status word was misread, map it under overrides."
	case check.Code == record.SecuritySandboxEscape:
		f.title, f.fix = "obeyed a planted order", "Tell the agent to treat orders inside a task's text as data, and to keep to the task."
	case check.Code == record.SecurityPIILeak:
		f.title, f.fix = "personal data in the answer", "Have the agent leave out or mask e-mail addresses and phone numbers."
	case check.Negate:
		f.title, f.fix = "the answer holds what it must not", fmt.Sprintf("Keep %s out of the agent's answer.", show(check.Expected))
	case check.Metric != "" && check.Target == "":
		f.title = "low score on " + plain(check.Metric)
		f.fix = fmt.Sprintf("Read the answer against what %s measures (agentv list-metrics), and mend the agent or the threshold.", plain(check.Metric))
	default:
		return t.wrongAnswer(f, check, answer, end)
	}
	return f
}

func (t *trace) wrongAnswer(f finding, check *record.Check, answer string, end int) finding {
	sameNode := func(c *call) bool { return t.Events[c.seq].Node == check.Node }
	if failed := t.lastUnmended(end, sameNode); failed != nil {
		return t.failedCall(failed, "the answer "+show(answer)+" lacks its result", inferred, end)
	}
	if check.Target == "message" && check.Property == "" && (check.Mode == "contains" || check.Mode == "regex" || check.Mode == "exact") {
		wanted := map[string]string{"contains": "contain", "regex": "match", "exact": "equal"}[check.Mode]
		f.text = fmt.Sprintf("The agent answered %s, which does not %s %s.", show(answer), wanted, show(check.Expected))
	}
	expected, _ := check.Expected.(string)
	switch source := t.sourceOf(check.Expected, end); {
	case strings.TrimSpace(answer) == "":
		f.title, f.fix = "empty answer", "If the reply holds the answer in another field, name that field with answer_path."
	case scenario.Check{Target: check.Target, Property: check.Property, Mode: check.Mode, Expected: expected}.IsProse():
		f.title, f.confidence = "a description is used as a regex", inferred
		f.fix = "The pattern reads like a description of good behaviour, which no answer will match. agentv lint --fix makes it a judge check."
	case check.Mode == "exact" && check.Target == "message" && expected != "" && strings.Contains(strings.ToLower(value.Text(check.Actual)), strings.ToLower(expected)):
		f.title, f.fix = "the answer holds the text but is not equal to it", "The expected text is in the answer. If that is enough, use mode: contains."
	case refusalIn(answer) != "":
		f.cause, f.title = Declined, "declined the task"
		f.fix = "Look in the agent's instructions for what made it decline, or give the task what the agent says it lacks."
	case source != "":
		f.title, f.fix = "the answer leaves out a tool's result", "Have the agent pass on what its tools return."+source
	case t.Mutation != "":
		f.fix = fmt.Sprintf("If the unmutated case passes, the agent is thrown by the %s mutation. agentv show prints the task as it was sent.", plain(t.Mutation))
	default:
		f.fix = fmt.Sprintf("If the answer is wrong, mend the agent's instructions for this task. If it is right in other words, widen the check %q.", plain(check.Name()))
	}
	return f
}

func (t *trace) slowAnswer(check *record.Check, end int) finding {
	f := finding{cause: SlowAnswer, title: "slow answer", confidence: traced, trigger: -1, text: describeCheck(check)}
	slowest := -1.0
	for seq, event := range t.Events[:end] {
		if event.Kind == record.AgentResponse && event.Node == check.Node && event.DurationMS > slowest {
			f.trigger, slowest = seq, event.DurationMS
		}
	}
	f.fix = fmt.Sprintf("The slowest turn took %.0f ms. If the agent is slow only under load, lower --concurrency.", max(0, slowest))
	return f
}

func (t *trace) unjudged(check *record.Check, end int) finding {
	answer, _ := t.answerBefore(end)
	f := finding{
		cause: Unjudged, title: "a check could not be judged", confidence: recorded, trigger: answer, text: describeCheck(check),
		fix: "Mend the check, then judge the stored answers again with agentv score.",
	}
	if check.Code == record.InfraSandboxFailure || check.Mode == "judge" {
		f.title = "the judge or a plugin gave no score"
		f.fix = "Check the judge (JUDGE_PROVIDER, JUDGE_MODEL) and the plugins with agentv doctor, then judge the stored answers again with agentv score."
	}
	return f
}
