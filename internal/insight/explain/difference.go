package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentv/internal/value"
)

// difference is one place where a value is not the expected one.
type difference struct {
	path      value.Path
	got, want any
	absent    bool
}

// differences walks what is expected, as the checks do: an object may have more keys, a list no more items.
func differences(want, got any, at value.Path) []difference {
	var found []difference
	switch wanted := want.(type) {
	case map[string]any:
		fields, ok := got.(map[string]any)
		if !ok {
			break
		}
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			if field, present := fields[key]; present {
				found = append(found, differences(wanted[key], field, at.Key(key))...)
			} else {
				found = append(found, difference{path: at.Key(key), want: wanted[key], absent: true})
			}
		}
		return found
	case []any:
		items, ok := got.([]any)
		if !ok || len(items) != len(wanted) {
			break
		}
		for i := range wanted {
			found = append(found, differences(wanted[i], items[i], at.Item(i))...)
		}
		return found
	}
	if value.Equal(want, got) {
		return nil
	}
	return []difference{{path: at, got: got, want: want}}
}

func (d difference) String() string {
	name := pathName(d.path)
	got, gotList := d.got.([]any)
	want, wantList := d.want.([]any)
	switch {
	case d.absent:
		return fmt.Sprintf("%s is missing and should be %s", name, show(d.want))
	case gotList && wantList:
		return fmt.Sprintf("%s has %s where %d %s expected%s", name, count(len(got), "item"), len(want), verb(len(want)), listChange(got, want))
	}
	return fmt.Sprintf("%s is %s where %s is expected", name, show(d.got), show(d.want))
}

func verb(n int) string {
	if n == 1 {
		return "is"
	}
	return "are"
}

// listChange names the first item that a shorter list lacks, or that a longer one has too many.
func listChange(got, want []any) string {
	const maxItems = 100
	got, want = got[:min(len(got), maxItems)], want[:min(len(want), maxItems)]
	fits := func(wanted, item any) bool { return len(differences(wanted, item, nil)) == 0 }
	if len(got) < len(want) {
		for _, wanted := range want {
			if !slices.ContainsFunc(got, func(item any) bool { return fits(wanted, item) }) {
				return " (it lacks " + show(wanted) + ")"
			}
		}
		return ""
	}
	for _, item := range got {
		if !slices.ContainsFunc(want, func(wanted any) bool { return fits(wanted, item) }) {
			return " (" + show(item) + " does not belong)"
		}
	}
	return ""
}

// tell joins the first few differences.
func tell(found []difference) string {
	const most = 3
	var parts []string
	for _, d := range found[:min(len(found), most)] {
		parts = append(parts, d.String())
	}
	if more := len(found) - most; more > 0 {
		parts = append(parts, "and "+count(more, "more difference"))
	}
	return strings.Join(parts, "; ")
}

// locate finds where v holds a value that equals target. Keys are tried in order, so the result is always the same.
func locate(v, target any, at value.Path) (value.Path, bool) {
	if value.Equal(v, target) {
		return at, true
	}
	switch container := v.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(container)) {
			if path, ok := locate(container[key], target, at.Key(key)); ok {
				return path, true
			}
		}
	case []any:
		for i, item := range container {
			if path, ok := locate(item, target, at.Item(i)); ok {
				return path, true
			}
		}
	}
	return nil, false
}

// sourceOf says which earlier result held the right value, or nothing. The agent had it and did not use it.
func (t *trace) sourceOf(want any, end int) string {
	text, isText := want.(string)
	number, isNumber := value.Float(want)
	if (!isText || len(text) < 2) && (!isNumber || (number >= 0 && number < 10 && number == float64(int(number)))) {
		return "" // such a value is found everywhere
	}
	var at value.Path
	source := t.lastCall(end, func(c *call) (found bool) {
		if !c.failed() {
			at, found = locate(parsed(c.result), want, nil)
		}
		return found
	})
	if source == nil {
		return ""
	}
	where := ""
	if len(at) > 0 {
		where = " as " + pathName(at)
	}
	return fmt.Sprintf(" %s had returned %s%s (event %d).", plain(source.tool), show(want), where, source.outcome)
}

// parsed reads a result that came as JSON text, as those in transcripts do.
func parsed(result any) any {
	if text, ok := result.(string); ok {
		if v, err := value.Parse([]byte(text)); err == nil {
			return v
		}
	}
	return result
}
