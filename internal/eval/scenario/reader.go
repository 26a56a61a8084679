package scenario

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"agentv/internal/value"
)

const maxFaults = 20

// Faults is everything found wrong with one scenario. Its message is that of the first.
type Faults []error

func (f Faults) Error() string   { return f[0].Error() }
func (f Faults) Unwrap() []error { return f }

// reader turns values into a scenario's parts. It notes a fault and reads on, so that lint can list them all.
type reader struct {
	errorf  func(at value.Path, format string, args ...any) error
	faults  Faults
	unknown []UnknownKey
}

func (r *reader) failf(at value.Path, format string, args ...any) {
	if len(r.faults) < maxFaults {
		r.faults = append(r.faults, r.errorf(at, format, args...))
	}
}

func (r *reader) err() error {
	if len(r.faults) == 0 {
		return nil
	}
	r.refuseDoubts() // lint sees nothing else of an invalid scenario
	return r.faults
}

// refuseDoubts makes a fault of each doubtful key that is not one already.
func (r *reader) refuseDoubts() {
	for _, key := range r.unknown {
		if key.Doubt != "" && !slices.ContainsFunc(r.faults, func(f error) bool { return strings.HasSuffix(f.Error(), key.Doubt) }) {
			r.failf(key.At, "%s", key.Doubt)
		}
	}
}

// object is one object of the document. A key whose value is null counts as absent.
type object struct {
	*reader
	at     value.Path
	fields map[string]any
	// broken is set once a fault explains why keys may be missing.
	broken bool
	// suspect is an unknown key that may be what the object lacks.
	suspect *UnknownKey
}

// object reads v as an object of the given shape.
func (r *reader) object(at value.Path, v any, shape *shape) object {
	fields, isObject := v.(map[string]any)
	o := object{reader: r, at: at, fields: fields}
	if !isObject {
		r.failf(at, "%s must be an object%s, not %s", shape.name, shape.example, value.Kind(v))
		o.broken = true
	}
	var unknown []string
	for key := range fields {
		if !slices.Contains(shape.keys, key) {
			unknown = append(unknown, key)
		}
	}
	slices.Sort(unknown)
	for _, key := range unknown {
		meant, doubt := shape.judge(key, fields)
		if doubt != "" && o.suspect == nil {
			o.suspect = &UnknownKey{at.Key(key), meant, doubt}
		}
		if isEmpty(fields[key]) {
			doubt = "" // nothing is lost with it
		}
		if !shape.open || meant != "" || doubt != "" {
			r.unknown = append(r.unknown, UnknownKey{at.Key(key), meant, doubt})
		}
	}
	return o
}

func isEmpty(v any) bool {
	items, isList := v.([]any)
	fields, isObject := v.(map[string]any)
	return v == nil || (isList && len(items) == 0) || (isObject && len(fields) == 0)
}

// child reads the object under key, which may be absent.
func (o object) child(key string, shape *shape) object {
	if isEmpty(o.fields[key]) {
		return object{reader: o.reader, at: o.at.Key(key)}
	}
	return o.object(o.at.Key(key), o.fields[key], shape)
}

func (o object) has(key string) bool { return o.fields[key] != nil }

// either returns the first of two spellings that is present, even if null.
func (o object) either(key, other string) (name string, present bool) {
	_, hasKey := o.fields[key]
	_, hasOther := o.fields[other]
	if hasKey && hasOther && !value.Equal(o.fields[key], o.fields[other]) {
		o.failf(o.at.Key(other), "%q and %q mean the same; keep one", key, other)
	}
	if hasOther && !hasKey {
		return other, true
	}
	return key, hasKey
}

func (o object) lacks(fault string) {
	if o.suspect != nil {
		o.failf(o.suspect.At, "%s", o.suspect.Doubt)
	} else if !o.broken {
		o.failf(o.at, "%s", fault)
	}
}

func (o object) wrong(key, want string) {
	found := value.Kind(o.fields[key])
	if text, isScalar := scalarText(o.fields[key]); isScalar {
		found = fmt.Sprintf("%.40q", text)
	}
	o.failf(o.at.Key(key), "%s must be %s, not %s", key, want, found)
}

// scalarText reads numbers and booleans as text too, since YAML makes them of unquoted words.
func scalarText(v any) (string, bool) {
	switch v.(type) {
	case nil, []any, map[string]any:
		return "", false
	}
	return value.Text(v), true
}

func (o object) text(key string) string {
	text, isScalar := scalarText(o.fields[key])
	if !isScalar && o.has(key) {
		o.wrong(key, "text")
	}
	return text
}

// name reads text in which spaces at the ends mean nothing.
func (o object) name(key string) string { return strings.TrimSpace(o.text(key)) }

// word reads one of a fixed set of words, in any case.
func (o object) word(key string) string { return strings.ToLower(o.name(key)) }

// label reads text that only describes, and so is never a fault.
func (o object) label(key string) string {
	text, _ := scalarText(o.fields[key])
	return strings.TrimSpace(text)
}

func (o object) labels(key string) (labels []string) {
	o.each(key, func(_ value.Path, item any) {
		if text, _ := scalarText(item); text != "" {
			labels = append(labels, text)
		}
	})
	return labels
}

// texts reads a list of texts, or a single one.
func (o object) texts(key string) (texts []string) {
	o.each(key, func(at value.Path, item any) {
		text, isScalar := scalarText(item)
		if !isScalar {
			o.failf(at, "each entry of %s must be text, not %s", key, value.Kind(item))
		}
		texts = append(texts, text)
	})
	return texts
}

// each visits the items of a list. Any other value stands for a list of one.
func (o object) each(key string, visit func(at value.Path, item any)) {
	switch v := o.fields[key].(type) {
	case nil:
	case []any:
		at := o.at.Key(key)
		for i, item := range v {
			visit(at.Item(i), item)
		}
	default:
		visit(o.at.Key(key), v)
	}
}

// mapping reads an object whose keys the author chooses.
func (o object) mapping(key string) map[string]any {
	fields, isObject := o.fields[key].(map[string]any)
	if !isObject && !isEmpty(o.fields[key]) {
		o.wrong(key, "an object")
	}
	return fields
}

func sortedKeys(fields map[string]any) []string {
	if len(fields) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(fields))
}

func (o object) flag(key string) bool {
	switch strings.ToLower(o.label(key)) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
	default:
		if o.has(key) {
			o.wrong(key, "true or false")
		}
	}
	return false
}

// number reads a number within bounds, written as one or in quotes.
func (o object) number(key string, least, most float64, want string) (float64, bool) {
	if !o.has(key) {
		return 0, false
	}
	n, ok := value.Float(o.fields[key])
	if !ok {
		var err error
		n, err = strconv.ParseFloat(o.label(key), 64)
		ok = err == nil
	}
	if !ok || math.IsNaN(n) || n < least || n > most {
		o.wrong(key, want)
		return 0, false
	}
	return n, true
}

// count reads a whole number above zero, or gives 0 if there is none.
func (o object) count(key string) int {
	const want = "a whole number above 0"
	n, _ := o.number(key, 1, math.MaxInt32, want)
	if n != math.Trunc(n) {
		o.wrong(key, want)
	}
	return int(n)
}
