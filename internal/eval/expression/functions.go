package expression

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"

	"agentv/internal/value"
)

// function returns nil for those that the library's version serves. The library
// lists objects in random order, reads ids as floats, adds money in binary and lets whole numbers wrap around.
func function(name string, arguments int) operation {
	if name == "round" && arguments == 2 {
		return roundTo
	}
	if arguments != 1 {
		return nil
	}
	switch name {
	case "keys":
		return listing(func(key string, _ any) any { return key })
	case "values":
		return listing(func(_ string, item any) any { return item })
	case "toPairs":
		return listing(func(key string, item any) any { return []any{key, item} })
	case "string":
		return writing(value.Text)
	case "toJSON":
		return writing(func(v any) string { return string(value.JSON(v)) })
	case "fromJSON":
		return fromJSON
	case "sum":
		return sum
	case "uniq":
		return unique
	case "abs":
		return absolute
	case "int":
		return whole
	}
	return nil
}

// descends lists the library's functions that walk nested lists without counting the work.
func descends(name string) bool {
	return slices.Contains([]string{"min", "max", "mean", "median", "flatten"}, name)
}

// weigh counts the work of walking a value, and passes it on.
func weigh(run *evaluation, operands []any) (any, error) {
	_, err := run.plain(operands[0])
	return operands[0], err
}

func (run *evaluation) list(v any) ([]any, error) {
	list, err := run.plain(v)
	items, ok := list.([]any)
	if err == nil && !ok {
		err = fmt.Errorf("%s is not a list", kind(list))
	}
	return items, err
}

func listing(entry func(key string, item any) any) operation {
	return func(run *evaluation, operands []any) (any, error) {
		object, err := run.container(operands[0])
		if err != nil {
			return nil, err
		}
		fields, ok := object.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("%s has no keys", kind(object))
		}
		entries := make([]any, 0, len(fields))
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			entries = append(entries, entry(key, fields[key]))
		}
		return entries, run.spend(16 * len(entries))
	}
}

func writing(write func(any) string) operation {
	return func(run *evaluation, operands []any) (any, error) {
		v, err := run.plain(operands[0])
		if err != nil {
			return nil, err
		}
		return write(v), nil
	}
}

func fromJSON(run *evaluation, operands []any) (any, error) {
	text, ok := operands[0].(string)
	if !ok {
		return nil, fmt.Errorf("fromJSON takes text, not %s", kind(operands[0]))
	}
	if err := run.spend(len(text)); err != nil {
		return nil, err
	}
	return value.Parse([]byte(text))
}

func sum(run *evaluation, operands []any) (any, error) {
	items, err := run.list(operands[0])
	if err != nil {
		return nil, err
	}
	total := new(big.Rat)
	for _, item := range items {
		if _, ok := finite(item); !ok {
			return nil, fmt.Errorf("sum takes numbers, not %s", kind(item))
		}
		total.Add(total, decimal(item))
	}
	return number(total)
}

func unique(run *evaluation, operands []any) (any, error) {
	items, err := run.list(operands[0])
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(items), func(item any) bool {
		key := string(value.JSON(item))
		repeated := seen[key]
		seen[key] = true
		return repeated
	}), err
}

func absolute(_ *evaluation, operands []any) (any, error) {
	if _, ok := finite(operands[0]); !ok {
		return nil, fmt.Errorf("abs takes a number, not %s", kind(operands[0]))
	}
	return number(new(big.Rat).Abs(decimal(operands[0])))
}

// whole drops the fraction of a number, or of text that spells one.
func whole(_ *evaluation, operands []any) (any, error) {
	v := operands[0]
	if text, isText := v.(string); isText {
		var isNumber bool
		if v, isNumber = readNumber(text); !isNumber {
			return nil, fmt.Errorf("%s is not a number", quote(text))
		}
	}
	if _, ok := finite(v); !ok {
		return nil, fmt.Errorf("int takes a number or text, not %s", kind(operands[0]))
	}
	exact := decimal(v)
	return number(exact.SetInt(new(big.Int).Quo(exact.Num(), exact.Denom())))
}

// roundTo rounds halves away from zero.
func roundTo(_ *evaluation, operands []any) (any, error) {
	_, isNumber := finite(operands[0])
	places, ok := finite(operands[1])
	if !isNumber || !ok || places < 0 || places > 20 {
		return nil, errors.New("round takes a number, and from 0 to 20 decimal places")
	}
	exact := decimal(operands[0])
	exact.SetString(exact.FloatString(int(places)))
	return number(exact)
}
