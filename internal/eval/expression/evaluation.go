package expression

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"agentv/internal/value"
)

// evaluation is one run of one expression.
type evaluation struct {
	env       map[string]any
	work      int
	deadline  time.Time // set by the first loop
	exhausted bool
}

func (run *evaluation) spend(work int) error {
	if run.work += work; run.work > maxWork {
		run.exhausted = true
		return errors.New("it builds or reads too much data")
	}
	return nil
}

// keepTime follows each round of a loop, and passes its result on.
func keepTime(run *evaluation, operands []any) (any, error) {
	if run.deadline.IsZero() {
		run.deadline = time.Now().Add(maxDuration)
	} else if time.Until(run.deadline) < 0 {
		run.exhausted = true
		return nil, fmt.Errorf("it takes longer than %v", maxDuration)
	}
	return operands[0], nil
}

// member looks up a key or an index. A number finds the key that spells it, as in a path.
func (run *evaluation) member(container, key any) (found any, ok bool, err error) {
	step, isText := key.(string)
	if !isText {
		if _, isNumber := value.Float(key); !isNumber {
			return nil, false, nil
		}
		step = value.Text(key)
	}
	if container, err = run.container(container); err != nil {
		return nil, false, err
	}
	found, ok = value.Path{step}.Get(container)
	return found, ok, nil
}

// container is plain for the top level only, so that looking into a large value does not walk it.
func (run *evaluation) container(v any) (any, error) {
	switch v.(type) {
	case map[string]any, []any:
		return v, nil
	}
	return run.plain(v)
}

// plain turns what the library's functions return into a value of package value, sharing what already is one.
func (run *evaluation) plain(v any) (any, error) {
	result, _, err := run.convert(v, 0)
	return result, err
}

func (run *evaluation) convert(v any, depth int) (result any, changed bool, err error) {
	if depth > value.MaxDepth {
		return nil, false, value.ErrTooDeep
	}
	if err := run.spend(8); err != nil {
		return nil, false, err
	}
	switch x := v.(type) {
	case nil, bool, int64, value.BigInt:
		return v, false, nil
	case string:
		return v, false, run.spend(len(x) / 2)
	case float64:
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return nil, false, errors.New("the result is not a finite number")
		}
		return v, false, nil
	case int:
		return int64(x), true, nil
	case time.Time:
		return x.Format(time.RFC3339Nano), true, nil
	case time.Duration:
		return x.String(), true, nil
	case []any:
		return run.convertList(x, depth)
	case map[string]any:
		return run.convertObject(x, depth)
	}
	result, _, err = run.convert(untyped(reflect.ValueOf(v)), depth)
	return result, true, err
}

func (run *evaluation) convertList(items []any, depth int) (result any, copied bool, err error) {
	for i, item := range items {
		converted, changed, err := run.convert(item, depth+1)
		if err != nil {
			return nil, false, err
		}
		if changed {
			if !copied {
				items, copied = slices.Clone(items), true
			}
			items[i] = converted
		}
	}
	return items, copied, nil
}

func (run *evaluation) convertObject(fields map[string]any, depth int) (result any, copied bool, err error) {
	for key, item := range fields {
		converted, changed, err := run.convert(item, depth+1)
		if err != nil {
			return nil, false, err
		}
		if changed {
			if !copied {
				fields, copied = maps.Clone(fields), true
			}
			fields[key] = converted
		}
	}
	return fields, copied, nil
}

func untyped(v reflect.Value) any {
	switch {
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = v.Index(i).Interface()
		}
		return items
	case v.Kind() == reflect.Map:
		fields := make(map[string]any, v.Len())
		for key, item := range v.Seq2() {
			fields[fmt.Sprint(key)] = item.Interface()
		}
		return fields
	case v.CanInt():
		return v.Int()
	}
	return fmt.Sprint(v)
}

func quote(v any) string {
	if text, ok := v.(string); ok {
		return fmt.Sprintf("%.80q", text)
	}
	return fmt.Sprintf("%.80s", value.JSON(v))
}
