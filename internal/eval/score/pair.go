package score

import (
	"slices"

	"agentv/internal/record"
)

const unpaired = -1

// pairInOrder gives, for each call, the expected call that it meets. Taking the earliest
// match finds the whole sequence whenever it is there.
func pairInOrder(wanted []wantedCall, calls []record.Call) []int {
	partners := slices.Repeat([]int{unpaired}, len(calls))
	next := 0
	for w, want := range wanted {
		if skipped := slices.IndexFunc(calls[next:], want.matches); skipped >= 0 {
			partners[next+skipped] = w
			next += skipped + 1
		}
	}
	return partners
}

// pairAnyOrder finds a largest one-to-one pairing. Taking first matches is not enough:
// a broad expectation could use up the only call that meets a narrow one.
func pairAnyOrder(wanted []wantedCall, calls []record.Call) []int {
	partners := slices.Repeat([]int{unpaired}, len(calls))
	tried := make([]bool, len(calls))
	var place func(w int) bool
	place = func(w int) bool {
		for i, call := range calls {
			if partners[i] == unpaired && wanted[w].matches(call) {
				partners[i] = w
				return true
			}
		}
		for i, call := range calls {
			if !tried[i] && wanted[w].matches(call) {
				if tried[i] = true; place(partners[i]) {
					partners[i] = w
					return true
				}
			}
		}
		return false
	}
	for w := range wanted {
		// A search that failed changed nothing, so its dead ends stay dead.
		if place(w) {
			clear(tried)
		}
	}
	return partners
}
