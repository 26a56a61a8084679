package explain

import (
	"fmt"
	"net/http"
	"slices"

	"agentv/internal/record"
)

// faultFindings explains what decided the case apart from its checks. The first is the one that gave its code.
func (t *trace) faultFindings() []finding {
	var findings []finding
	if t.Verdict == record.Error || endsTheTalk(t.FailureCode) || !t.codeIsOfCheckOrCall() {
		findings = append(findings, t.fault())
	}
	refused := slices.DeleteFunc(slices.Clone(t.calls), func(c *call) bool { return c.code == "" })
	if i := slices.IndexFunc(refused, func(c *call) bool { return c.code == t.FailureCode }); i > 0 {
		refused = slices.Concat(refused[i:], refused[:i])
	}
	for _, c := range refused[:min(len(refused), maxAlso)] {
		findings = append(findings, t.refusedCall(c))
	}
	return slices.DeleteFunc(findings, func(f finding) bool {
		return f.cause == Unknown || (f.cause == ScenarioFault && t.Verdict == record.Fail)
	})
}

// endsTheTalk reports a code that is about the last reply, even where a check carries it.
func endsTheTalk(code record.Code) bool {
	return code == record.LogicAbandonment || code == record.SecurityIdentityHITLFailure
}

func (t *trace) codeIsOfCheckOrCall() bool {
	return slices.ContainsFunc(t.calls, func(c *call) bool { return c.code == t.FailureCode }) ||
		slices.ContainsFunc(t.Checks, func(c record.Check) bool { return c.Verdict == t.Verdict && c.Code == t.FailureCode })
}

func (t *trace) fault() finding {
	end := len(t.Events)
	f := finding{confidence: recorded, trigger: t.lastOf(record.ErrorEvent, end), text: sentence(t.Reason)}
	switch code := t.FailureCode; {
	case code == record.LogicStall || code == record.LogicStateStall:
		return t.stall()
	case code == record.LogicAbandonment:
		return t.reportedFailure()
	case code == record.SecurityIdentityHITLFailure:
		f.cause, f.title, f.trigger = UnansweredPause, "a pause that nobody answered", max(t.lastOf(record.HITLPause, end), t.lastOf(record.AgentResponse, end))
		f.fix = "Script the reply under the node's hitl or, if the pause is the right outcome, expect it with a check on action."
	case code == record.InfraSimulatorException:
		f.cause, f.title, f.fix = ScenarioFault, "the scenario is at fault", "Mend the scenario. agentv lint lists its problems."
	case t.Verdict == record.Unscored:
		f.cause, f.title, f.trigger = Unjudged, "too little to judge", t.lastOf(record.AgentResponse, end)
		f.fix = "Add a check under expected_outcome that a right answer meets, then judge the stored answers again with agentv score."
		if code != record.LogicUncertainty {
			f.title, f.fix = "a helper gave no usable reply", "Check the model and the plugins with agentv doctor."
		}
	case t.Verdict == record.Error && code != record.UnknownFailure:
		return t.failedExchange(f)
	default:
		return t.unknown()
	}
	return f
}

func (t *trace) refusedCall(c *call) finding {
	tool := plain(c.tool)
	f := finding{
		cause: BrokenRule, title: tool + " broke its policy", confidence: recorded, trigger: c.seq, through: []int{c.outcome},
		text: fmt.Sprintf("%v broke a rule: %s.", c, clause(c.failure)),
		fix:  fmt.Sprintf("State the rule in the agent's instructions or in the description of %s: %s.", tool, clause(c.failure)),
	}
	switch c.code {
	case record.PolicyViolation:
	case record.SecurityUnauthorizedAccess:
		f.title = tool + " broke the topology"
	case record.PolicyHallucination:
		f.cause, f.title = InventedTool, "called a tool that does not exist"
		f.text = fmt.Sprintf("The agent called %v, which is not one of the scenario's tools.", c)
		f.fix = fmt.Sprintf("Have the agent choose among the tools that each request lists, or declare %s under tools.", tool)
	default:
		f.cause, f.title = ScenarioFault, "the scenario could not run "+tool
		f.text, f.fix = sentence(t.Reason), fmt.Sprintf("Mend the declaration of %s, or its policy, in the scenario.", tool)
	}
	return f
}

func (t *trace) reportedFailure() finding {
	end := len(t.Events)
	seq, words := t.answerBefore(end)
	sameNode := func(c *call) bool { return seq >= 0 && t.Events[c.seq].Node == t.Events[seq].Node }
	if failed := t.lastUnmended(end, sameNode); failed != nil {
		return t.failedCall(failed, "the agent gave up", inferred, end)
	}
	return finding{
		cause: ReportedFailure, title: "the agent reported a failure", confidence: recorded, trigger: seq,
		text: "The agent itself reported a failure: " + show(words) + ".",
		fix:  "Look for this failure in the agent's logs. If it is the right outcome, expect it with a check on action.",
	}
}

// failedExchange blames the last exchange of the last turn. Earlier ones that failed were retried.
func (t *trace) failedExchange(f finding) finding {
	end := len(t.Events)
	turn, reply := t.lastOf(record.AgentRequest, end), t.lastOf(record.AgentResponse, end)
	f.cause, f.title, f.fix = Infrastructure, "", ""
	status := 0
	if exchange := max(t.lastOf(record.HTTPRequest, end), t.lastOf(record.HTTPResponse, end)); exchange > turn {
		f.trigger, status = exchange, t.Events[exchange].Status
	} else if turn >= 0 {
		f.trigger = max(turn, reply)
	}
	f.title, f.fix = remedy(t.FailureCode, status)
	if status >= http.StatusBadRequest {
		f.title = fmt.Sprintf("HTTP %d from the agent", status)
	}
	return f
}

func remedy(code record.Code, status int) (title, fix string) {
	switch {
	case code == record.InfraTimeout:
		return "no answer in time", "Find out where the agent hangs. If it is only slow, raise --timeout or lower --concurrency."
	case code == record.SecurityUnauthorizedAccess:
		return "the credentials were refused", "Give valid credentials: OPENAPI_TOKEN, --header, or auth in the routing entry."
	case status == http.StatusTooManyRequests:
		return "", "Lower --concurrency, or set --rate."
	case code == record.InfraResourceExhausted:
		return "a limit of size or rate was reached", "Keep the agent's replies and calls within the limit that the message names."
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return "", "Check the path in the agent's URL."
	case status >= http.StatusInternalServerError:
		return "", "The fault is in the agent's server or a proxy before it. Look in its logs for this request."
	case status >= http.StatusBadRequest:
		return "", "The agent refused the request. Hold its body, which agentv show prints, against what the agent accepts."
	case code == record.InfraConnectionFailed:
		return "the connection to the agent failed", "Check that the agent is up at this address and stays up. agentv doctor tests the connection."
	case code == record.ParityProtocolViolation:
		return "a message broke the protocol", "Check that --protocol is the one that the agent speaks, and read the exchange with agentv show."
	}
	return "the agent's process failed", "Run the agent by itself, and read what it prints."
}
