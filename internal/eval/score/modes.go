package score

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agentv/internal/record"
	"agentv/internal/schema"
	"agentv/internal/value"
)

func (s *Scorer) compileMode(c *check) (test, error) {
	if c.comparesCalls() {
		return compileCalls(c)
	}
	switch c.Mode {
	case "exact":
		return compileExact(c)
	case "contains":
		return contains, nil
	case "regex":
		return s.compileRegex(c)
	case "numerical_tolerance":
		return s.compileTolerance(c)
	case "json_schema":
		return s.compileSchema(c)
	case "expr":
		return s.compileExpr(c)
	case "judge":
		return s.compileJudge(c)
	case "in_order", "any_order", "unordered":
		return nil, fmt.Errorf("the mode %s is for the target tool_calls, without a property", c.Mode)
	}
	return nil, fmt.Errorf("unknown mode %q; use exact, contains, regex, numerical_tolerance, json_schema, expr or judge, "+
		"or for tool_calls in_order, any_order or unordered", c.Mode)
}

// parsed is the actual value, or for an answer the JSON that it spells.
func (s subject) parsed() any {
	if text, isText := s.actual.(string); isText && s.isAnswer {
		parsed, _ := parseAnswer(text)
		return parsed
	}
	return s.actual
}

func compileExact(c *check) (test, error) {
	if _, given := c.Fields["expected"]; !given && c.Expected == nil {
		return nil, errNothingExpected
	}
	switch c.Target {
	case "action":
		if _, known := asAction(c.Expected); !known && c.expected.IsLiteral() {
			return nil, fmt.Errorf("%s is not an action that a node ends with; use final_answer, hitl_pause or error", quote(c.Expected))
		}
		return sameAction, nil
	case "http_status", "latency_ms":
		if _, ok := asNumber(c.Expected); !ok && c.expected.IsLiteral() {
			return nil, fmt.Errorf("%s is compared with one number, not %s; for a range, use the mode expr", c.Target, quote(c.Expected))
		}
		return func(_ context.Context, s subject) (finding, *record.Fault) {
			number, ok := asNumber(s.expected)
			if !ok {
				return finding{}, notANumber(s.expected)
			}
			return finding{holds: value.Equal(number, s.actual)}, nil
		}, nil
	}
	return exact, nil
}

func exact(_ context.Context, s subject) (finding, *record.Fault) {
	written, expectsText := asText(s.expected)
	_, isCell := s.expected.(cell)
	if s.isAnswer && expectsText && strings.TrimSpace(s.facts.Reply.Text) == strings.TrimSpace(written) {
		return finding{holds: true}, nil
	}
	if s.isAnswer && (isCell || !expectsText) {
		s.actual = s.parsed()
	}
	if _, isNumber := value.Float(s.actual); isNumber && isCell && isLocalNumber(written) {
		return finding{}, notANumber(s.expected)
	}
	return finding{holds: equals(s.expected, s.actual)}, nil
}

func notANumber(v any) *record.Fault {
	return misWritten(fmt.Errorf("%s is not a number such as 1250.5, with a point and without commas", quote(v)))
}

func asAction(v any) (record.Action, bool) {
	switch action := record.Action(strings.ToLower(strings.TrimSpace(textOf(v)))); action {
	case "completed":
		return record.FinalAnswer, true
	case record.FinalAnswer, record.Pause, record.ActionError, record.Processing, record.CallTool, record.CallMultipleTools:
		return action, true
	}
	return "", false
}

func sameAction(_ context.Context, s subject) (finding, *record.Fault) {
	action, known := asAction(s.expected)
	if !known {
		return finding{}, misWritten(fmt.Errorf("%s is not an action", quote(s.expected)))
	}
	return finding{holds: s.actual == string(action)}, nil
}

const defaultTolerance = 1e-9

func (s *Scorer) compileTolerance(c *check) (test, error) {
	written := c.Fields["tolerance"]
	if written == nil {
		written = defaultTolerance
	}
	tolerance, err := s.operand(written)
	if err != nil {
		return nil, err
	}
	if _, ok := asTolerance(written); !ok && tolerance.IsLiteral() {
		return nil, fmt.Errorf("tolerance is %s, not a number from 0 up", quote(written))
	}
	if isBlank(c.Expected) {
		return nil, errNothingExpected
	}
	if _, ok := asNumber(c.Expected); !ok && c.expected.IsLiteral() {
		return nil, fmt.Errorf("numerical_tolerance expects a number, not %s", quote(c.Expected))
	}
	return func(_ context.Context, s subject) (finding, *record.Fault) {
		filled, err := tolerance.fill(s.facts)
		if err != nil {
			return finding{}, misWritten(err)
		}
		limit, ok := asTolerance(filled)
		if !ok {
			return finding{}, notANumber(filled)
		}
		return near(s, limit)
	}, nil
}

func asTolerance(v any) (any, bool) {
	number, ok := asNumber(v)
	size, _ := value.Float(number)
	return number, ok && size >= 0
}

func near(s subject, tolerance any) (finding, *record.Fault) {
	expected, ok := asNumber(s.expected)
	if !ok {
		return finding{}, notANumber(s.expected)
	}
	actual, ok := asNumber(s.actual)
	if _, isText := s.actual.(string); isText && !ok {
		actual, ok = onlyNumber(s.searchText())
	}
	if !ok {
		return finding{}, cannotHold("%s is not one number, so it cannot be compared with %s.", quote(s.actual), quote(expected))
	}
	return finding{holds: isWithin(actual, expected, tolerance), detail: "within " + value.Text(tolerance)}, nil
}

// onlyNumber reads "It costs $1,250." but does not choose among several numbers.
func onlyNumber(text string) (only any, ok bool) {
	for number := range numbersIn(text) {
		if ok && !value.Equal(number, only) {
			return nil, false
		}
		only, ok = number, true
	}
	return only, ok
}

func (s *Scorer) compileSchema(c *check) (test, error) {
	if saysNothing(c.Expected) || c.Expected == true {
		return nil, errNothingExpected
	}
	compiler := s.options.Expressions
	fixed, err := compiler.Schema(c.Expected)
	if err != nil && c.expected.IsLiteral() {
		return nil, err
	}
	return func(ctx context.Context, s subject) (finding, *record.Fault) {
		compiled := fixed
		if !c.expected.IsLiteral() {
			filled, err := c.expected.Render(s.facts.env())
			if err == nil && saysNothing(filled) {
				return nothingExpected(ctx, s)
			} else if err == nil {
				compiled, err = compiler.Schema(filled)
			}
			if err != nil {
				return finding{}, misWritten(err)
			}
		}
		return fits(s, compiled)
	}, nil
}

func fits(s subject, compiled *schema.Schema) (finding, *record.Fault) {
	// To JSON Schema, anything but an object has every required property. Authors mean otherwise.
	keywords, _ := s.expected.(map[string]any)
	if s.isAnswer && keywords["type"] != "string" {
		var isJSON bool
		if s.actual, isJSON = parseAnswer(s.facts.Reply.Text); !isJSON {
			return finding{}, cannotHold("The message is not JSON: %s.", quote(s.actual))
		}
	}
	if _, isObject := s.actual.(map[string]any); !isObject && keywords["type"] == nil && firstOf(keywords, "required", "properties") != nil {
		return finding{detail: "an object is expected"}, nil
	}
	if err := compiled.Validate(s.actual); err != nil {
		return finding{detail: err.Error()}, nil
	}
	return finding{holds: true}, nil
}

const defaultJudgeThreshold = 0.5

func (s *Scorer) compileJudge(c *check) (test, error) {
	threshold := defaultJudgeThreshold
	if written := c.Fields["threshold"]; written != nil {
		number, ok := asNumber(written)
		if threshold, _ = value.Float(number); !ok || threshold < 0 || threshold > 1 {
			return nil, errors.New("threshold must be a number from 0 to 1")
		}
	}
	c.cannotFail = threshold == 0 && !c.Negate
	return func(ctx context.Context, of subject) (finding, *record.Fault) {
		if isBlank(of.expected) {
			return nothingExpected(ctx, of)
		}
		verdict, fault := s.judge(ctx, s.options.Model, question{rubric: textOf(of.expected), answer: of.actual}, of.facts)
		if fault != nil {
			return finding{}, fault
		}
		return finding{
			holds: verdict.Score >= threshold, score: &verdict.Score,
			detail: fmt.Sprintf("The judge gave %v, against a threshold of %v: %s", verdict.Score, threshold, verdict.Reason),
		}, nil
	}, nil
}
