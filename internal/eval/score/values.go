package score

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentv/internal/eval/expression"
	"agentv/internal/record"
	"agentv/internal/value"
)

// operand is a value from the scenario, which may hold templates.
type operand struct {
	expression.Template
	written any
}

func (s *Scorer) operand(written any) (operand, error) {
	template, err := s.options.Expressions.Template(written)
	return operand{template, written}, err
}

// cell is text that came from a dataset row. CSV has no types, so it also equals the number or boolean that it spells.
type cell string

// fill returns the value, with each text that a template made as a cell.
func (o operand) fill(f *Facts) (any, error) {
	if o.IsLiteral() {
		return o.written, nil
	}
	filled, err := o.Render(f.env())
	if err != nil {
		return nil, err
	}
	return markCells(o.written, filled), nil
}

func markCells(written, filled any) any {
	switch x := filled.(type) {
	case string:
		if written != filled {
			return cell(x)
		}
	case []any:
		if originals, ok := written.([]any); ok {
			items := slices.Clone(x)
			for i := range items {
				items[i] = markCells(originals[i], items[i])
			}
			return items
		}
	case map[string]any:
		if originals, ok := written.(map[string]any); ok {
			fields := maps.Clone(x)
			for key, item := range fields {
				fields[key] = markCells(originals[key], item)
			}
			return fields
		}
	}
	return filled
}

// spelled returns the number or boolean that text spells.
func spelled(text string) (any, bool) {
	text = strings.TrimSpace(text)
	if isTrue := strings.EqualFold(text, "true"); isTrue || strings.EqualFold(text, "false") {
		return isTrue, true
	}
	return parseNumber(text)
}

func asText(v any) (string, bool) {
	if text, ok := v.(cell); ok {
		return string(text), true
	}
	text, ok := v.(string)
	return text, ok
}

// textOf returns text as it is, and anything else as JSON.
func textOf(v any) string {
	if text, ok := asText(v); ok {
		return text
	}
	return value.Text(v)
}

// isBlank reports an expected value that gives nothing to compare.
func isBlank(v any) bool {
	text, isText := asText(v)
	items, isList := v.([]any)
	return v == nil || (isText && strings.Trim(text, " ") == "") ||
		(isList && !slices.ContainsFunc(items, func(item any) bool { return !isBlank(item) }))
}

func equals(expected, actual any) bool { return compare(expected, actual, false) }

// isSubset is equals, except that actual's objects may have more keys.
func isSubset(expected, actual any) bool { return compare(expected, actual, true) }

func compare(expected, actual any, moreKeys bool) bool {
	switch x := expected.(type) {
	case cell:
		if text, ok := actual.(string); ok {
			return text == string(x)
		}
		typed, ok := spelled(string(x))
		return ok && value.Equal(typed, actual)
	case []any:
		items, ok := actual.([]any)
		return ok && slices.EqualFunc(x, items, func(a, b any) bool { return compare(a, b, moreKeys) })
	case map[string]any:
		fields, ok := actual.(map[string]any)
		if !ok || (!moreKeys && len(fields) != len(x)) {
			return false
		}
		for key, item := range x {
			if other, found := fields[key]; !found || !compare(item, other, moreKeys) {
				return false
			}
		}
		return true
	}
	return value.Equal(expected, actual)
}

// valueSeparator joins a structure's values. A phrase does not match across it, but ".*" does,
// so a look-ahead sees them all.
const valueSeparator = "\t"

// answerText is what is searched in an answer: of a structured one, only the values.
func answerText(f *Facts) string {
	if f.Reply.Values != nil {
		return strings.Join(f.Reply.Values, valueSeparator)
	}
	return f.Reply.Text
}

func (s subject) searchText() string {
	if s.isAnswer {
		return answerText(s.facts)
	}
	return strings.Join(appendScalars(nil, s.actual), valueSeparator)
}

func appendScalars(texts []string, v any) []string {
	switch x := v.(type) {
	case nil:
	case []any:
		for _, item := range x {
			texts = appendScalars(texts, item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(x)) {
			texts = appendScalars(texts, x[key])
		}
	default:
		texts = append(texts, textOf(v))
	}
	return texts
}

const (
	maxShownBytes  = 2000
	maxQuotedBytes = 200
)

// brief returns a copy of v that is small enough for the record. The state changes after its check.
func brief(v any) any {
	if text, ok := asText(v); ok {
		return record.Clip(text, maxShownBytes)
	}
	if roomAfter(v, maxShownBytes) >= 0 {
		return value.Clone(v)
	}
	if items, ok := v.([]any); ok {
		return fmt.Sprintf("(a list of %d items)", len(items))
	}
	if fields, ok := v.(map[string]any); ok {
		return fmt.Sprintf("(an object with %d keys)", len(fields))
	}
	return record.Clip(value.Text(v), maxShownBytes)
}

// roomAfter stops as soon as room runs out, so a large state costs no more than a small one.
func roomAfter(v any, room int) int {
	switch x := v.(type) {
	case []any:
		for i := 0; i < len(x) && room >= 0; i++ {
			room = roomAfter(x[i], room)
		}
	case map[string]any:
		for key, item := range x {
			if room = roomAfter(item, room-len(key)); room < 0 {
				break
			}
		}
	case value.BigInt:
		room -= len(x)
	default:
		text, _ := asText(v)
		room -= len(text)
	}
	return room - 4
}

// quote writes a value for a reason.
func quote(v any) string {
	if text, ok := asText(v); ok {
		return string(value.JSON(record.Clip(text, maxQuotedBytes)))
	}
	return record.Clip(string(value.JSON(brief(v))), maxQuotedBytes)
}

// firstOf returns the first of these keys that is there.
func firstOf(fields map[string]any, keys ...string) any {
	for _, key := range keys {
		if v := fields[key]; v != nil {
			return v
		}
	}
	return nil
}
