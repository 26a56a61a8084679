package score

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentv/internal/eval/expression"
	"agentv/internal/record"
	"agentv/internal/value"
)

// condition is a check of the mode expr. Its templates become variables, so a row's text is never parsed.
type condition struct {
	*expression.Expression
	holes  []*expression.Expression
	quoted []bool // by hole: it stands inside a string
}

func holeName(i int) string { return "template" + strconv.Itoa(i+1) }

func (s *Scorer) compileExpr(c *check) (test, error) {
	if isBlank(c.Expected) {
		return nil, errNothingExpected
	}
	literals, holes, err := s.options.Expressions.Holes(value.Text(c.Expected))
	if err != nil {
		return nil, err
	}
	cond := &condition{holes: holes}
	if cond.Expression, err = s.options.Expressions.Expression(cond.bind(literals)); err != nil {
		return nil, err
	}
	for _, name := range cond.Names() {
		if !slices.Contains([]string{"value", "state", "row"}, name) && (holes == nil || !strings.HasPrefix(name, "template")) {
			return nil, fmt.Errorf("the expression names %q, but a check knows only value, state and row", name)
		}
	}
	return cond.test, nil
}

// bind writes the source with a variable in each hole. A string with holes becomes a sum in brackets.
func (c *condition) bind(literals []string) string {
	var source []byte
	var quote byte // of the open string
	opened, isSum := 0, false
	for i, literal := range literals {
		for j := 0; j < len(literal); j++ {
			source = append(source, literal[j])
			switch b := literal[j]; {
			case quote == 0 && (b == '"' || b == '\'' || b == '`'):
				quote, opened = b, len(source)-1
			case quote != 0 && quote != '`' && b == '\\' && j+1 < len(literal):
				j++
				source = append(source, literal[j])
			case b == quote && isSum:
				source, quote, isSum = append(source, ')'), 0, false
			case b == quote:
				quote = 0
			}
		}
		if i == len(literals)-1 {
			break
		}
		if c.quoted = append(c.quoted, quote != 0); quote == 0 {
			source = fmt.Appendf(source, " %s ", holeName(i))
			continue
		}
		if !isSum {
			source, isSum = slices.Insert(source, opened, '('), true
		}
		source = fmt.Appendf(source, "%c + %s + %c", quote, holeName(i), quote)
	}
	return string(source)
}

func (c *condition) test(_ context.Context, s subject) (finding, *record.Fault) {
	if !c.Uses("value") && !c.Uses("state") {
		return finding{}, undecidable("The expression looks at neither value nor state, so it says nothing about the agent.")
	}
	var holds bool
	var err error
	for _, reading := range readings(s) {
		if holds, err = c.holds(reading, s.facts); err == nil {
			return finding{holds: holds}, nil
		}
	}
	if failure, ok := errors.AsType[*expression.Error](err); ok && !failure.Blames("row") && (failure.Blames("value") || failure.Blames("state")) {
		return finding{}, cannotHold("The value %s does not fit the check: %v.", quote(s.actual), err)
	}
	return finding{}, misWritten(err)
}

// readings lists what value may be, to be tried until the expression can be evaluated:
// an answer is text, and may also be the JSON that it spells.
func readings(s subject) []any {
	if !s.isAnswer {
		return []any{s.actual}
	}
	parsed, isJSON := parseAnswer(s.facts.Reply.Text)
	switch {
	case !isJSON:
		return []any{s.actual}
	case s.facts.Reply.Values != nil:
		return []any{parsed, answerText(s.facts)}
	}
	return []any{parsed, s.actual}
}

// holds takes a row's cells as text and, if that cannot be evaluated, as the numbers and booleans
// that they spell. The language refuses to compare 40 with "40", so the first try is never silently wrong.
func (c *condition) holds(actual any, f *Facts) (holds bool, err error) {
	for _, read := range []func(any) any{func(v any) any { return v }, typed} {
		env := map[string]any{"value": actual, "state": f.State}
		if f.Row != nil && c.Uses("row") {
			row := make(map[string]any, len(f.Row))
			for column, text := range f.Row {
				row[column] = read(text)
			}
			env["row"] = row
		}
		for i, hole := range c.holes {
			filled, err := hole.Eval(f.env())
			if err != nil {
				return false, err
			}
			if env[holeName(i)] = read(filled); c.quoted[i] {
				env[holeName(i)] = value.Text(filled)
			}
		}
		if holds, err = c.Holds(env); err == nil || f.Row == nil {
			break
		}
	}
	return holds, err
}

func typed(v any) any {
	if text, isText := v.(string); isText {
		if typedValue, ok := spelled(text); ok {
			return typedValue
		}
	}
	return v
}
