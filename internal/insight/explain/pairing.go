package explain

import (
	"cmp"
	"math"
	"slices"

	"agentv/internal/record"
	"agentv/internal/value"
)

// wanted is a call that a check expects.
type wanted struct {
	tool      string
	arguments any  // nil if any will do
	untyped   bool // the values may come from a dataset, where "40" is also 40
}

func (t *trace) wantedCalls(expected any) []wanted {
	entries, _ := expected.([]any)
	var calls []wanted
	for _, entry := range entries[:min(len(entries), maxPaired)] {
		fields, isObject := entry.(map[string]any)
		if !isObject {
			fields = map[string]any{"name": entry}
		}
		calls = append(calls, wanted{value.Text(fields["name"]), fields["arguments"], t.RowData != nil})
	}
	return calls
}

func (w wanted) String() string {
	if _, listed := w.arguments.(map[string]any); !listed {
		return plain(w.tool)
	}
	return signature(w.tool, w.arguments)
}

func (w wanted) differences(c *call) []difference {
	if w.arguments == nil {
		return nil
	}
	return slices.DeleteFunc(differences(w.arguments, c.arguments, nil), func(d difference) bool {
		return w.untyped && !d.absent && value.Equal(parsed(d.want), d.got)
	})
}

func (w wanted) metBy(c *call) bool { return w.tool == c.tool && len(w.differences(c)) == 0 }

// spareCalls are those that may have been meant as a missing one: those that matched nothing, and unmended failures.
func (t *trace) spareCalls(check *record.Check, missing []wanted, extra map[int]bool, end int) []*call {
	var calls, spare []*call
	for _, c := range t.callsBefore(end) {
		if t.inScope(check, c) && slices.ContainsFunc(missing, func(w wanted) bool { return w.tool == c.tool }) {
			calls = append(calls, c)
		}
	}
	calls = calls[max(0, len(calls)-maxPaired):]
	for i, c := range calls {
		if extra[c.seq] || (c.failed() && !mended(c, calls[i+1:], missing)) {
			spare = append(spare, c)
		}
	}
	return spare
}

// mended reports whether a later call that worked is at least as like a failed call as any missing one is.
func mended(failed *call, later []*call, missing []wanted) bool {
	closest := math.MaxInt
	for _, w := range missing {
		if w.tool == failed.tool {
			closest = min(closest, distance(w.differences(failed)))
		}
	}
	return slices.ContainsFunc(later, func(c *call) bool {
		return c.tool == failed.tool && !c.failed() && distance(differences(c.arguments, failed.arguments, nil)) <= closest
	})
}

// nearest gives each missing call the closest spare call to the same tool, or nil. The closest pairs choose first.
func nearest(missing []wanted, spare []*call) []*call {
	type pair struct {
		wanted, distance int
		made             *call
	}
	var pairs []pair
	for i, w := range missing {
		for _, c := range slices.Backward(spare) {
			if c.tool != w.tool {
				continue
			}
			p := pair{i, distance(w.differences(c)), c}
			if c.failed() && p.distance > 0 {
				p.distance += math.MaxInt32 / 2 // a wrong call that took effect comes before any that failed
			}
			pairs = append(pairs, p)
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.distance, b.distance) })
	partners, taken := make([]*call, len(missing)), map[*call]bool{}
	for _, p := range pairs {
		if partners[p.wanted] == nil && !taken[p.made] {
			partners[p.wanted], taken[p.made] = p.made, true
		}
	}
	return partners
}

// distance counts the arguments that differ, so that one long list does not outweigh an id.
func distance(found []difference) int {
	const argumentWeight = 100
	total := min(len(found), argumentWeight-1)
	for i, d := range found {
		if i == 0 || !overlap(d.path[:min(1, len(d.path))], found[i-1].path) {
			total += argumentWeight
		}
	}
	return total
}
