// Package value holds JSON values as the whole program sees them.
//
// A value is nil, bool, string, int64, float64, BigInt, []any or map[string]any.
// Whole numbers never pass through float64, so ids stay exact.
package value

import (
	"math"
	"math/big"
	"slices"
	"strconv"
)

// BigInt is the digits of a whole number that does not fit in an int64.
type BigInt string

// MarshalJSON writes the digits as a JSON number.
func (b BigInt) MarshalJSON() ([]byte, error) { return []byte(b), nil }

// Float returns v as a float64 if it is a number.
func Float(v any) (float64, bool) {
	switch n := v.(type) {
	case int64:
		return float64(n), true
	case int:
		return float64(n), true
	case float64:
		return n, true
	case BigInt:
		f, err := strconv.ParseFloat(string(n), 64)
		return f, err == nil
	}
	return 0, false
}

// Equal compares at every depth. Numbers are equal when their values are: 40 equals 40.0.
func Equal(a, b any) bool {
	switch x := a.(type) {
	case nil, bool, string:
		return a == b
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, Equal)
	case map[string]any:
		y, ok := b.(map[string]any)
		if !ok || len(x) != len(y) {
			return false
		}
		for key, item := range x {
			if other, found := y[key]; !found || !Equal(item, other) {
				return false
			}
		}
		return true
	}
	return equalNumbers(a, b)
}

func equalNumbers(a, b any) bool {
	x, aIsNumber := Float(a)
	y, bIsNumber := Float(b)
	if !aIsNumber || !bIsNumber || x != y {
		return false
	}
	// Above 2^53, different whole numbers share one float64.
	return math.Abs(x) < 1<<53 || exact(a).Cmp(exact(b)) == 0
}

func exact(number any) *big.Rat {
	if r, ok := new(big.Rat).SetString(Text(number)); ok {
		return r
	}
	return new(big.Rat)
}

// Clone copies v at every depth.
func Clone(v any) any {
	switch x := v.(type) {
	case []any:
		items := make([]any, len(x))
		for i, item := range x {
			items[i] = Clone(item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(x))
		for key, item := range x {
			fields[key] = Clone(item)
		}
		return fields
	}
	return v
}

// Text returns a string as it is and anything else as JSON.
func Text(v any) string {
	if s, ok := v.(string); ok {
		return s
	}
	return string(JSON(v))
}

// Kind names the type of v for a message: "text", "a number", "a list" and so on.
func Kind(v any) string {
	switch v.(type) {
	case nil:
		return "nothing"
	case bool:
		return "true or false"
	case string:
		return "text"
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	}
	return "a number"
}
