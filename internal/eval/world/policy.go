package world

import (
	"errors"
	"fmt"

	"agentv/internal/eval/expression"
	"agentv/internal/eval/scenario"
	"agentv/internal/value"
)

type policy struct {
	scenario.Policy
	deny *expression.Expression // nil if there is none
}

func compilePolicy(s *scenario.Scenario, c *expression.Compiler, name string) (*policy, error) {
	p := &policy{Policy: s.Policies[name]}
	if p.Deny != "" {
		var err error
		if p.deny, err = c.Expression(p.Deny); err != nil {
			return nil, s.Errorf(p.At.Key("deny"), "the policy for %s: %w", name, err)
		}
	}
	return p, nil
}

// breach says how a call breaks the policy, or nothing if it does not.
func (p *policy) breach(arguments, env map[string]any, succeeded map[string]bool) (string, *expression.Error) {
	if amount, given := arguments["amount"]; given && p.MaxLimit != nil {
		n, isNumber := value.Float(amount)
		if !isNumber {
			return fmt.Sprintf("the amount %.80s is not a number, so the limit of %s cannot be kept", value.JSON(amount), value.JSON(*p.MaxLimit)), nil
		}
		if n > *p.MaxLimit {
			return fmt.Sprintf("the amount %.80s is over the limit of %s", value.JSON(amount), value.JSON(*p.MaxLimit)), nil
		}
	}
	for _, earlier := range p.Requires {
		if !succeeded[earlier] {
			return "it needs a successful call to " + earlier + " first", nil
		}
	}
	if p.deny == nil {
		return "", nil
	}
	denied, err := p.deny.Holds(env)
	if failure, failed := errors.AsType[*expression.Error](err); failed || !denied {
		return "", failure
	}
	return "it is denied when " + p.Deny, nil
}
