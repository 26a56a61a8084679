package score

import (
	"context"
	"slices"
	"strings"

	"agentv/internal/eval/agent"
	"agentv/internal/record"
)

// Expects reports whether the node has a check on action or http_status that asks for a reply with
// this action, a pause or an error. Ruling something out asks for nothing: "not 403" does not expect a 500.
func (sh *Sheet) Expects(index int, action record.Action) bool {
	return slices.ContainsFunc(sh.nodes[index].checks, func(c *check) bool {
		switch {
		case !c.affirmsOutcome(), c.Target == "http_status" && action != record.ActionError:
			return false
		case !c.expected.IsLiteral():
			return true // the row decides, and Node fails whatever it did not ask for
		case c.Target == "action":
			return c.accepts(string(action))
		}
		for status := int64(400); status < 600; status++ {
			if c.accepts(status) {
				return true
			}
		}
		return false
	})
}

func (c *check) affirmsOutcome() bool {
	if (c.Target != "action" && c.Target != "http_status") || c.Negate || c.Mode == "judge" {
		return false
	}
	source, _ := c.Expected.(string)
	return !strings.Contains(source, "!") && !strings.Contains(source, "not ")
}

// accepts tries the check on a made-up value. One that cannot tell without a row may accept it.
func (c *check) accepts(actual any) bool {
	result, fault := c.test(context.Background(), subject{facts: &Facts{}, actual: actual, expected: c.Expected})
	return result.holds || (fault != nil && fault.Verdict == record.Unscored)
}

// surprise returns what decides a pause or an error reply that no check has asked for or failed.
func (n *node) surprise(results []record.Check, reply agent.Reply) *record.Fault {
	if reply.Action != record.Pause && reply.Action != record.ActionError {
		return nil
	}
	for i, c := range n.checks {
		about := c.Target == "action" || (reply.Action == record.ActionError && reply.HTTPStatus >= 400)
		if c.affirmsOutcome() && (about || results[i].Verdict != record.Pass) {
			return nil
		}
	}
	switch {
	case reply.Fault != nil:
		return reply.Fault
	case reply.Action == record.Pause:
		return record.Faultf(record.Unscored, record.SecurityIdentityHITLFailure, "The agent paused, which no check expects.")
	}
	return record.Faultf(record.Fail, record.LogicAbandonment, "The agent reported a failure, which no check expects: %s", quote(reply.Text))
}
