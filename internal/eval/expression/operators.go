package expression

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/vm/runtime"

	"agentv/internal/value"
)

type operatorFunc = func(run *evaluation, a, b any) (any, error)

// operator returns nil for those that the library's version serves.
func operator(symbol string) operatorFunc {
	switch symbol {
	case "==", "!=":
		return func(run *evaluation, a, b any) (any, error) {
			same, err := run.equal(a, b)
			return same == (symbol == "=="), err
		}
	case "<":
		return ordering(func(order int) bool { return order < 0 })
	case "<=":
		return ordering(func(order int) bool { return order <= 0 })
	case ">":
		return ordering(func(order int) bool { return order > 0 })
	case ">=":
		return ordering(func(order int) bool { return order >= 0 })
	case "in":
		return within
	case "+":
		return add
	case "-":
		return subtract
	case "*":
		return func(_ *evaluation, a, b any) (any, error) { return arithmetic(a, b, (*big.Rat).Mul) }
	case "/":
		return divide
	}
	return nil
}

func (run *evaluation) equal(a, b any) (bool, error) {
	if a == nil || b == nil {
		return a == b, nil
	}
	x, errA := run.plain(a)
	y, errB := run.plain(b)
	if err := cmp.Or(errA, errB); err != nil {
		return false, err
	}
	if spells(x, y) || spells(y, x) {
		return false, fmt.Errorf("%s and %s differ only in type; %s", quote(x), quote(y), conversions)
	}
	return value.Equal(x, y), nil
}

const conversions = "convert one with float(), int() or string()"

// spells finds text that reads as the other number or boolean, such as a cell of a CSV file.
// To call the two different would let "40" slip past a rule about 40.
func spells(a, other any) bool {
	text, isText := a.(string)
	if !isText {
		return false
	}
	if flag, isFlag := other.(bool); isFlag {
		return strings.EqualFold(strings.TrimSpace(text), strconv.FormatBool(flag))
	}
	if _, isNumber := value.Float(other); !isNumber {
		return false
	}
	read, isNumber := readNumber(text)
	return isNumber && value.Equal(read, other)
}

func readNumber(text string) (any, bool) {
	read, err := value.ParseNumber(strings.TrimSpace(text))
	_, isFinite := finite(read)
	return read, err == nil && isFinite
}

func ordering(holds func(order int) bool) operatorFunc {
	return func(_ *evaluation, a, b any) (any, error) {
		order, ok := compare(a, b)
		if !ok {
			return nil, fmt.Errorf("%s cannot be compared with %s%s", kind(a), kind(b), hint(a, b))
		}
		return holds(order), nil
	}
}

func compare(a, b any) (order int, ok bool) {
	switch x := a.(type) {
	case string:
		y, ok := b.(string)
		return cmp.Compare(x, y), ok
	case time.Time:
		y, ok := b.(time.Time)
		return x.Compare(y), ok
	case time.Duration:
		y, ok := b.(time.Duration)
		return cmp.Compare(x, y), ok
	}
	x, aIsNumber := finite(a)
	y, bIsNumber := finite(b)
	if !aIsNumber || !bIsNumber {
		return 0, false
	}
	if x != y || math.Abs(x) < 1<<53 {
		return cmp.Compare(x, y), true
	}
	return decimal(a).Cmp(decimal(b)), true
}

func within(run *evaluation, item, container any) (any, error) {
	container, err := run.container(container)
	if err != nil {
		return nil, err
	}
	switch x := container.(type) {
	case map[string]any:
		_, found, err := run.member(x, item)
		return found, err
	case []any:
		found := slices.ContainsFunc(x, func(other any) (same bool) {
			same, err = run.equal(item, other)
			return same || err != nil
		})
		return found, err
	case string:
		if part, ok := item.(string); ok {
			return strings.Contains(x, part), nil
		}
	}
	return nil, fmt.Errorf("%s cannot be looked for in %s", kind(item), kind(container))
}

func add(run *evaluation, a, b any) (any, error) {
	switch x := a.(type) {
	case string:
		if y, ok := b.(string); ok {
			if err := run.spend(len(x) + len(y)); err != nil {
				return nil, err
			}
			return x + y, nil
		}
	case []any:
		if y, ok := b.([]any); ok {
			if err := run.spend(16 * (len(x) + len(y))); err != nil {
				return nil, err
			}
			return append(slices.Clip(x), y...), nil
		}
	case time.Time, time.Duration:
		return runtime.Add(a, b), nil
	}
	return arithmetic(a, b, (*big.Rat).Add)
}

func subtract(_ *evaluation, a, b any) (any, error) {
	switch a.(type) {
	case time.Time, time.Duration:
		return runtime.Subtract(a, b), nil
	}
	return arithmetic(a, b, (*big.Rat).Sub)
}

func divide(_ *evaluation, a, b any) (any, error) {
	if divisor, ok := finite(b); ok && divisor == 0 {
		return nil, errors.New("the divisor is zero")
	}
	return arithmetic(a, b, (*big.Rat).Quo)
}

// arithmetic works on numbers as they are written, so 0.1 + 0.2 is 0.3 and whole numbers never wrap around.
func arithmetic(a, b any, apply func(z, x, y *big.Rat) *big.Rat) (any, error) {
	_, aIsNumber := finite(a)
	_, bIsNumber := finite(b)
	if !aIsNumber || !bIsNumber {
		return nil, fmt.Errorf("%s and %s are not two numbers%s", kind(a), kind(b), hint(a, b))
	}
	x := decimal(a)
	return number(apply(x, x, decimal(b)))
}

func finite(v any) (float64, bool) {
	f, ok := value.Float(v)
	return f, ok && !math.IsNaN(f) && !math.IsInf(f, 0)
}

// decimal takes a finite number.
func decimal(v any) *big.Rat {
	switch n := v.(type) {
	case int:
		return new(big.Rat).SetInt64(int64(n))
	case int64:
		return new(big.Rat).SetInt64(n)
	case value.BigInt:
		v = string(n)
	}
	r, _ := new(big.Rat).SetString(value.Text(v))
	return r
}

func number(r *big.Rat) (any, error) {
	if r.IsInt() && r.Num().IsInt64() {
		return r.Num().Int64(), nil
	}
	f, _ := r.Float64()
	switch {
	case math.IsInf(f, 0):
		return nil, errors.New("the result is too large")
	case r.IsInt():
		return value.BigInt(r.Num().String()), nil
	}
	return f, nil
}

func hint(a, b any) string {
	if kind(a) == "text" || kind(b) == "text" {
		return "; " + conversions
	}
	return ""
}

func kind(v any) string {
	switch v.(type) {
	case time.Time:
		return "a date"
	case time.Duration:
		return "a duration"
	case []string, []int:
		return "a list"
	}
	return value.Kind(v)
}
