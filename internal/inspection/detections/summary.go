package detections

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"agentv/internal/value"
)

// counts holds the rows of each folded label. No count is zero.
type counts map[string]int64

func (c counts) total() (total int64) {
	for _, n := range c {
		total += n
	}
	return total
}

// take removes part, and reports whether all of it was there.
func (c counts) take(part counts) bool {
	for label, n := range part {
		if c[label] -= n; c[label] < 0 {
			return false
		} else if c[label] == 0 {
			delete(c, label)
		}
	}
	return true
}

// difference names one label on which the rows and the summary disagree.
func (c counts) difference(summary counts) string {
	labels := slices.Concat(slices.Sorted(maps.Keys(summary)), slices.Sorted(maps.Keys(c)))
	label := labels[slices.IndexFunc(labels, func(label string) bool { return c[label] != summary[label] })]
	return fmt.Sprintf("%d of %.80q where its summary has %d", c[label], label, summary[label])
}

// maxCount keeps the sum of a summary's counts from overflowing.
const maxCount = 1 << 40

// parseSummary reads {"by_class": [{label, count}]}, or an object that maps each label to its {count}.
func parseSummary(body []byte) (counts, error) {
	parsed, err := value.Parse(body)
	if err != nil {
		return nil, breachf("the storage's summary is not JSON: %v", err)
	}
	classes, isObject := parsed.(map[string]any)
	if !isObject {
		return nil, breachf("the storage's summary is %s, not an object", value.Kind(parsed))
	}
	found := counts{}
	switch byClass := classes["by_class"].(type) {
	case []any:
		for _, class := range byClass {
			if !found.add("", class) {
				return nil, breachf("a class in the storage's summary has no label or no whole count: %.200s", value.JSON(class))
			}
		}
		return found, nil
	case map[string]any:
		classes = byClass
	}
	// Keys that are no class, such as a total, are passed over. Rows that the rest leave out fail the later check.
	understood := len(classes) == 0
	for label, class := range classes {
		understood = found.add(label, class) || understood || label == "by_class"
	}
	if !understood {
		return nil, breachf("the storage's summary has neither by_class nor a count for each label: %.200s", body)
	}
	return found, nil
}

func (c counts) add(key string, class any) bool {
	fields, _ := class.(map[string]any)
	label := key
	if fields["label"] != nil {
		label = cmp.Or(value.Text(fields["label"]), key)
	}
	count, isNumber := value.Float(fields["count"])
	if Fold(label) == "" || !isNumber || count < 0 || count > maxCount || count != math.Trunc(count) {
		return false
	}
	if count > 0 {
		c[Fold(label)] += int64(count)
	}
	return true
}
