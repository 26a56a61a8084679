package score

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"agentv/internal/record"
	"agentv/internal/value"
)

// comparableText folds case, and the ways to encode one accented letter.
func comparableText(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return foldCase(norm.NFC.String(text))
}

// containsTerm looks for text in any case, and for a number as a whole.
func containsTerm(text string, term any) bool {
	if written, isCell := term.(cell); isCell {
		term = strings.TrimSpace(string(written))
		isCode := len(written) > 1 && (written[0] == '+' || (written[0] == '0' && written[1] != '.'))
		if number, ok := asNumber(written); ok && !isCode {
			term = number
		}
	}
	if _, isNumber := value.Float(term); isNumber {
		return hasNumber(text, func(number any) bool { return value.Equal(number, term) })
	}
	return strings.Contains(comparableText(text), comparableText(textOf(term)))
}

func contains(ctx context.Context, s subject) (finding, *record.Fault) {
	terms := slices.DeleteFunc(slices.Clone(value.List(s.expected)), saysNothing)
	if len(terms) == 0 {
		return nothingExpected(ctx, s)
	}
	text := s.searchText()
	return finding{holds: slices.ContainsFunc(terms, func(term any) bool {
		switch term.(type) {
		case map[string]any, []any:
			return slices.ContainsFunc(append(slices.Clip(value.List(s.parsed())), s.parsed()), func(item any) bool { return isSubset(term, item) })
		}
		return containsTerm(text, term)
	})}, nil
}

// saysNothing reports a term that anything would contain.
func saysNothing(term any) bool {
	fields, isObject := term.(map[string]any)
	return isBlank(term) || (isObject && len(fields) == 0)
}

// hasMember is the "contains" of state_hygiene: an item of a list, a key of an object, or a part of a text.
func hasMember(ctx context.Context, s subject) (finding, *record.Fault) {
	if isBlank(s.expected) {
		return nothingExpected(ctx, s)
	}
	switch container := s.actual.(type) {
	case []any:
		return finding{holds: slices.ContainsFunc(container, func(item any) bool { return equals(s.expected, item) })}, nil
	case map[string]any:
		_, found := container[textOf(s.expected)]
		return finding{holds: found}, nil
	}
	return finding{holds: containsTerm(s.searchText(), s.expected)}, nil
}

// search looks for one regular expression. It fails with errNothingExpected if that is empty.
type search func(f *Facts, text string) (bool, error)

// compileSearch takes a pattern as the author wrote it. What its templates bring in is matched as text,
// unless one of them is the whole pattern.
func (s *Scorer) compileSearch(written any) (search, error) {
	switch written.(type) {
	case map[string]any, []any:
		return nil, fmt.Errorf("a regular expression is text, not %s", value.Kind(written))
	case nil:
		written = ""
	case string:
	default:
		return func(_ *Facts, text string) (bool, error) { return containsTerm(text, written), nil }, nil
	}
	literals, holes, err := s.options.Expressions.Holes(strings.TrimPrefix(value.Text(written), "regex:"))
	if err != nil {
		return nil, err
	}
	fixed, err := s.pattern(strings.Join(literals, "0"))
	if err != nil {
		return nil, err
	}
	return func(f *Facts, text string) (bool, error) {
		if len(holes) == 0 && isBlank(literals[0]) {
			return false, errNothingExpected
		} else if len(holes) == 0 {
			return fixed.matches(text)
		}
		source := literals[0]
		for i, hole := range holes {
			filled, err := hole.Eval(f.env())
			if err != nil {
				return false, err
			}
			if isBlank(filled) {
				return false, errNothingExpected
			}
			part := value.Text(filled)
			if !slices.Equal(literals, []string{"", ""}) {
				part = strings.ReplaceAll(regexp.QuoteMeta(part), "-", `\-`)
			}
			source += part + literals[i+1]
		}
		p, err := s.pattern(source)
		if err != nil {
			return false, err
		}
		return p.matches(text)
	}, nil
}

// compileRegex takes one pattern, or a list of which any may match.
func (s *Scorer) compileRegex(c *check) (test, error) {
	var searches []search
	for _, written := range value.List(c.Expected) {
		one, err := s.compileSearch(written)
		if err != nil {
			return nil, err
		}
		searches = append(searches, one)
	}
	if searches == nil {
		return nil, errNothingExpected
	}
	return func(_ context.Context, s subject) (finding, *record.Fault) {
		text := s.searchText()
		if c.Target == "tool_calls" && c.Property == "" {
			text = strings.Join(callNames(c.calls.counted(s.facts)), valueSeparator)
		}
		var failure error
		for _, one := range searches {
			found, err := one(s.facts, text)
			if found {
				return finding{holds: true}, nil
			} else if err != nil {
				failure = err
			}
		}
		return finding{}, searchFault(failure)
	}, nil
}

func searchFault(err error) *record.Fault {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errNothingExpected):
		return undecidable("The regular expression, or a value that goes into it, is empty.")
	}
	return misWritten(err)
}
