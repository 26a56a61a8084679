package eval

import (
	"cmp"
	"strings"

	"agentv/internal/eval/score"
	"agentv/internal/record"
)

// maxQuoted bounds what a reason repeats of an agent's words.
const maxQuoted = 300

func (p *play) fault(f *record.Fault) {
	p.faults = append(p.faults, f)
	p.trace.Add(record.Event{Kind: record.ErrorEvent, Error: f.Reason, Verdict: f.Verdict, Code: f.Code})
}

// unexpected returns the fault of a node that ends on a reply which is no answer, unless its checks expect that.
func (p *play) unexpected(node int) error {
	reply := &p.facts.Reply
	switch {
	case reply.Action == record.FinalAnswer || p.script.sheet.Expects(node, reply.Action):
		return nil
	case reply.Fault != nil:
		return reply.Fault
	case reply.Action == record.Pause:
		return unanswered(reply.Text, "the recording ends there")
	}
	return record.Faultf(record.Fail, record.LogicAbandonment, "the agent reported failure: %s",
		record.Clip(cmp.Or(reply.Text, reply.Rule), maxQuoted))
}

func unanswered(prompt string, cause any) error {
	return record.Faultf(record.Unscored, record.SecurityIdentityHITLFailure,
		"the agent paused for a person (%q) and nobody answered: %v", record.Clip(prompt, maxQuoted), cause)
}

// doubtNegations keeps a reply that may be no answer at all from passing on what it does not say.
func (p *play) doubtNegations(checks []record.Check, status string) {
	if score.OnlyAbsences(checks) {
		p.fault(record.Faultf(record.Unscored, record.LogicUncertainty,
			"the reply is in doubt (%s), and negated checks alone cannot show that the agent finished; an unknown status can be mapped under overrides", status))
	}
}

// decide gives the case its verdict. Among causes of equal rank a broken rule comes first,
// since the checks that miss after a blocked call only follow from it.
func (p *play) decide() {
	c := p.result
	if c.UnknownStatus != "" && len(p.faults) == 0 {
		p.doubtNegations(c.Checks, c.UnknownStatus)
	}
	c.Verdict = record.Pass
	consider := func(verdict record.Verdict, code record.Code, reason string) {
		if verdict.Outranks(c.Verdict) {
			c.Verdict, c.FailureCode, c.Reason = cmp.Or(verdict, record.Error), cmp.Or(code, record.UnknownFailure), reason
		}
	}
	if p.world != nil {
		for _, f := range p.world.Faults() {
			consider(f.Verdict, f.Code, f.Reason)
		}
	}
	for _, check := range c.Checks {
		consider(check.Verdict, check.Code, check.Reason)
	}
	for _, f := range p.faults {
		consider(f.Verdict, f.Code, f.Reason)
	}
	if p.script != nil && p.script.Doubt() != "" {
		doubt := "the scenario is not checked as it was meant: " + p.script.Doubt()
		if c.Verdict != record.Pass {
			c.Reason = strings.TrimSuffix(c.Reason, ".") + "; " + doubt
		}
		consider(record.Unscored, record.InfraSimulatorException, doubt)
	}
	if len(c.Checks) == 0 {
		consider(record.Unscored, record.LogicUncertainty, "no check ran; give the scenario an expected_outcome")
	}
}
