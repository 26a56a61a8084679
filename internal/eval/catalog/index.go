package catalog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"agentv/internal/value"
)

// index is one state of the catalog. It never changes, so searches need no lock.
type index struct {
	items      []*Item // by path
	vocabulary vocabulary
	facets     [facetCount]facet
	allCounts  map[string]map[string]int // for a search that matches everything
	problems   []problem
	builtAt    time.Time
}

const facetCount = 4

var facetNames = [facetCount]string{"industry", "difficulty", "tag", "compliance_level"}

func (item *Item) facetValues() [facetCount][]string {
	var difficulty string
	if item.Difficulty != nil {
		difficulty = value.Text(item.Difficulty)
	}
	return [facetCount][]string{{item.Industry}, {difficulty}, item.Tags, {item.ComplianceLevel}}
}

func newIndex(files []*file) *index {
	x := &index{builtAt: time.Now()}
	for i := range x.facets {
		x.facets[i] = facet{codes: map[string]int32{}, starts: []int32{0}}
	}
	for _, f := range files {
		x.items, x.problems = append(x.items, f.items...), append(x.problems, f.problems...)
	}
	x.vocabulary = newVocabulary(x.items)
	for _, item := range x.items {
		for j, labels := range item.facetValues() {
			x.facets[j].add(labels)
		}
	}
	x.allCounts = x.countFacets(x.match(Query{}))
	return x
}

func (x *index) countFacets(hits []hit) map[string]map[string]int {
	if len(hits) == len(x.items) && x.allCounts != nil {
		return x.allCounts
	}
	counts := make(map[string]map[string]int, facetCount)
	for i, name := range facetNames {
		counts[name] = x.facets[i].count(hits)
	}
	return counts
}

// facet numbers the values of one field, so that filtering and counting compare no text.
type facet struct {
	codes  map[string]int32 // by facetKey
	labels []string         // by code, as first spelt
	// Item i has the codes values[starts[i]:starts[i+1]].
	values, starts []int32
}

// facetKey makes one value of "Real Estate" and "real_estate".
func facetKey(label string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(label), func(r rune) bool { return r == ' ' || r == '_' || r == '-' }), " ")
}

func (f *facet) add(labels []string) {
	start := len(f.values)
	for _, label := range labels {
		key := facetKey(label)
		if key == "" {
			continue
		}
		code, known := f.codes[key]
		if !known {
			code = int32(len(f.labels))
			f.codes[key], f.labels = code, append(f.labels, label)
		}
		f.values = append(f.values, code)
	}
	slices.Sort(f.values[start:])
	f.values = f.values[:start+len(slices.Compact(f.values[start:]))]
	f.starts = append(f.starts, int32(len(f.values)))
}

func (f *facet) of(item int32) []int32 { return f.values[f.starts[item]:f.starts[item+1]] }

func (f *facet) narrow(hits []hit, key string) []hit {
	code, known := f.codes[key]
	kept := hits[:0]
	for _, h := range hits {
		if known && slices.Contains(f.of(h.item), code) {
			kept = append(kept, h)
		}
	}
	return kept
}

// maxFacetValues keeps a reply small when, say, every scenario has a tag of its own.
const maxFacetValues = 200

// count gives the commonest values among the hits.
func (f *facet) count(hits []hit) map[string]int {
	counts := make([]int, len(f.labels))
	for _, h := range hits {
		for _, code := range f.of(h.item) {
			counts[code]++
		}
	}
	var seen []int32
	for code, n := range counts {
		if n > 0 {
			seen = append(seen, int32(code))
		}
	}
	if len(seen) > maxFacetValues {
		slices.SortFunc(seen, func(a, b int32) int { return cmp.Or(counts[b]-counts[a], int(a-b)) })
		seen = seen[:maxFacetValues]
	}
	byLabel := make(map[string]int, len(seen))
	for _, code := range seen {
		byLabel[f.labels[code]] = counts[code]
	}
	return byLabel
}
