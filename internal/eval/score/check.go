package score

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agentv/internal/eval/expression"
	"agentv/internal/eval/scenario"
	"agentv/internal/llm"
	"agentv/internal/record"
	"agentv/internal/value"
)

// check is an entry of expected_outcome, or a rule on the state.
type check struct {
	*scenario.Check
	shim       value.Path // of the target shim:NAME
	property   expression.PathTemplate
	expected   operand
	calls      callFilter
	test       test
	cannotFail bool
}

// test compares. A Fault means that it could not, and stands whether or not the check is negated.
type test func(ctx context.Context, s subject) (finding, *record.Fault)

// subject is what a test compares.
type subject struct {
	facts            *Facts
	actual, expected any
	isAnswer         bool // actual is the answer's text, which may spell JSON
	missing          bool // only a rule on existence is asked about a missing path
}

type finding struct {
	holds bool
	// detail explains the finding. If empty, the reason is made of the mode and the two values.
	detail  string
	score   *float64
	missing []any
	extra   []int
}

func (s *Scorer) compileCheck(spec *scenario.Check) (c *check, err error) {
	c = &check{Check: spec}
	if name, isShim := strings.CutPrefix(spec.Target, "shim:"); isShim {
		if c.shim, err = value.ParsePath(name); err != nil || len(c.shim) == 0 {
			return nil, fmt.Errorf("the target %q needs a name, as in shim:orders", spec.Target)
		}
	} else if !isTarget(spec.Target) {
		return nil, fmt.Errorf("unknown target %q; use message, response, action, http_status, latency_ms, state, shim:NAME or tool_calls", spec.Target)
	}
	if spec.Property != "" {
		if c.property, err = s.options.Expressions.Path(spec.Property); err != nil {
			return nil, err
		}
	}
	if c.expected, err = s.operand(spec.Expected); err != nil {
		return nil, err
	}
	if spec.Target == "tool_calls" {
		if c.calls, err = newCallFilter(spec.Fields); err != nil {
			return nil, err
		}
	}
	if c.test, err = s.compileMode(c); errors.Is(err, errNothingExpected) {
		c.test, err = nothingExpected, nil
	}
	return c, err
}

func isTarget(name string) bool {
	switch name {
	case "message", "response", "action", "http_status", "latency_ms", "state", "tool_calls":
		return true
	}
	return false
}

var errNothingExpected = errors.New("nothing is expected")

func nothingExpected(context.Context, subject) (finding, *record.Fault) {
	return finding{}, undecidable("The check's expected value is empty, so there is nothing to compare.")
}

// compileStateRule compiles an entry of expected_state_changes or state_hygiene.
func (s *Scorer) compileStateRule(path, op string, expected any) (*check, error) {
	c, err := s.compileCheck(&scenario.Check{
		Target: "state", Property: path, Mode: "exact", Expected: expected, Fields: map[string]any{"expected": expected},
	})
	if err != nil {
		return nil, err
	}
	switch op {
	case "eq":
	case "contains":
		c.Mode, c.test = op, hasMember
	case "exists", "not_exists":
		c.Mode, c.test = op, func(_ context.Context, s subject) (finding, *record.Fault) {
			return finding{holds: (s.missing || s.actual == nil) == (op == "not_exists")}, nil
		}
	default:
		return nil, fmt.Errorf("unknown op %q; use eq, exists, not_exists or contains", op)
	}
	return c, nil
}

func (c *check) grade(ctx context.Context, f *Facts) record.Check {
	result := record.Check{Target: c.Target, Property: c.Property, Mode: c.Mode, Negate: c.Negate, Code: c.code()}
	s, fault := c.observe(f, &result)
	var found finding
	if fault == nil {
		found, fault = c.test(ctx, s)
	}
	result.Score = found.score
	switch {
	case fault != nil:
		return decided(result, fault)
	case found.holds != c.Negate:
		result.Verdict, result.Code = record.Pass, ""
		if found.score != nil {
			result.Reason = found.detail
		}
	default:
		result.Verdict, result.Reason = record.Fail, record.Clip(c.reason(result, found), maxShownBytes)
		result.MissingCalls, result.ExtraCalls = found.missing, found.extra
	}
	return result
}

func (c *check) code() record.Code {
	switch {
	case c.Target == "state" || c.shim != nil:
		return record.LogicStateMismatch
	case c.Target == "tool_calls":
		return record.LogicPlanningError
	case c.Target == "latency_ms":
		return record.InfraTimeout
	}
	return record.LogicObjectiveMisalignment
}

// observe finds the two values to compare, and notes them in result.
func (c *check) observe(f *Facts, result *record.Check) (subject, *record.Fault) {
	s := subject{facts: f, isAnswer: c.Target == "message" && c.Property == ""}
	var path value.Path
	var err error
	if s.expected, err = c.expected.fill(f); err == nil && c.Property != "" {
		path, err = c.property.Render(f.env())
	}
	if err != nil {
		result.Expected = brief(c.Expected)
		return s, misWritten(err)
	}
	result.Expected = brief(s.expected)
	if c.Target == "http_status" && f.Reply.HTTPStatus == 0 {
		return s, undecidable("The agent's protocol has no HTTP status.")
	}
	root, path := c.root(f, path)
	if c.Target == "state" || strings.Contains(c.Property, "{{") {
		result.Property = path[len(c.shim):].String()
	}
	var found bool
	if s.actual, found = path.Get(root); found {
		result.Actual = brief(s.actual)
		return s, nil
	}
	if s.missing = true; c.Mode == "exists" || c.Mode == "not_exists" {
		return s, nil
	}
	if _, isText := root.(string); isText && (c.Target == "message" || c.Target == "response") {
		result.Actual = brief(root)
		return s, cannotHold("The %s is not a JSON object, so it has no %s.", c.Target, path)
	}
	return s, cannotHold("The %s has no %s.", c.noun(), path)
}

// cannotHold fails a check, negated or not, with the check's own code.
func cannotHold(format string, args ...any) *record.Fault {
	return record.Faultf(record.Fail, "", format, args...)
}

// root returns the target's value, and the path to follow in it.
func (c *check) root(f *Facts, path value.Path) (any, value.Path) {
	switch c.Target {
	case "message":
		if len(path) == 0 {
			return f.Reply.Text, path
		}
		parsed, _ := parseAnswer(f.Reply.Text)
		return parsed, path
	case "response":
		return f.Reply.Raw, path
	case "action":
		return string(f.Reply.Action), path
	case "http_status":
		return int64(f.Reply.HTTPStatus), path
	case "latency_ms":
		return f.LatencyMS, path
	case "tool_calls":
		return callValues(c.calls.counted(f)), path
	}
	if c.shim != nil {
		return f.State, append(c.shim[:len(c.shim):len(c.shim)], path...)
	}
	if len(path) == 0 {
		return f.State, path
	}
	if _, own := f.State[path[0]]; !own && (path[0] == "world" || path[0] == "shims") {
		return f.State, path[1:]
	} else if !own && path[0] == "shared" {
		return map[string]any{"shared": f.Shared}, sharedPath(f.Shared, path)
	}
	return f.State, path
}

// sharedPath lets shared.ns.key and shared.key stand for the keys "ns:key" and "global:key".
func sharedPath(shared map[string]any, path value.Path) value.Path {
	if len(path) > 2 {
		if _, found := shared[path[1]+":"+path[2]]; found {
			return append(value.Path{"shared", path[1] + ":" + path[2]}, path[3:]...)
		}
	}
	if len(path) > 1 {
		if _, found := shared["global:"+path[1]]; found {
			return append(value.Path{"shared", "global:" + path[1]}, path[2:]...)
		}
	}
	return path
}

// parseAnswer reads an answer that is JSON, bare or in a code fence. Any other comes back as text.
func parseAnswer(text string) (parsed any, isJSON bool) {
	parsed, err := value.Parse([]byte(llm.Unfence(text)))
	if err != nil {
		return text, false
	}
	return parsed, true
}

func (c *check) noun() string {
	switch {
	case c.shim != nil:
		return "state"
	case c.Target == "http_status":
		return "HTTP status"
	case c.Target == "latency_ms":
		return "latency in ms"
	case c.Target == "tool_calls":
		return "list of tool calls"
	}
	return c.Target
}

func (c *check) reason(result record.Check, found finding) string {
	if found.score != nil || (found.detail != "" && c.comparesCalls()) {
		return found.detail
	}
	what := "The " + c.noun()
	if at := strings.Trim(c.shim.String()+"."+result.Property, "."); at != "" {
		what += "'s " + at
	}
	actual, expected := quote(result.Actual), quote(result.Expected)
	var should string
	switch c.Mode {
	case "exists":
		return what + " does not exist."
	case "not_exists":
		should = "not exist"
	case "exact":
		should = "be " + expected
	case "contains":
		if _, isList := result.Expected.([]any); isList {
			expected = "any of " + expected
		}
		should = "contain " + expected
	case "regex":
		should = "match " + expected
	case "json_schema":
		should = "fit the schema"
	case "expr":
		should = "satisfy " + expected
	default:
		should = "be near " + expected
	}
	if c.Negate {
		should = "not " + should
	}
	if found.detail != "" {
		should += " (" + found.detail + ")"
	}
	return fmt.Sprintf("%s should %s, but it is %s.", what, should, actual)
}
