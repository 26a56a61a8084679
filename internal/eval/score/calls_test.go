package score

import (
	"math/rand/v2"
	"slices"
	"testing"

	"agentv/internal/record"
	"agentv/internal/testkit"
)

func TestToolCallModes(t *testing.T) {
	t.Parallel()
	facts := called(
		call("lookup", M{"order": "A1", "options": M{"full": true, "depth": int64(2)}}), call("lookup", M{"order": "A1"}),
		failed("refund"), call("refund", M{"amount": 40.0, "items": []any{M{"id": "a", "n": int64(1)}, M{"id": "b"}}}),
	).withRow(M{"amount": "40", "tool": "refund"})
	for check, want := range map[string]record.Verdict{
		`expected: [lookup, lookup, refund, refund]`:                                                pass,
		`expected: [lookup, lookup, refund]`:                                                        fail,
		`expected: [lookup, refund, lookup, refund]`:                                                fail,
		`expected: [lookup, lookup, refund], succeeded_only: true`:                                  pass,
		`mode: unordered, expected: [refund, lookup, refund, lookup]`:                               pass,
		`mode: unordered, expected: [refund], among: [refund]`:                                      fail,
		`mode: unordered, expected: [lookup, refund, refund], among: refund`:                        pass,
		`mode: in_order, expected: [lookup, refund]`:                                                pass,
		`mode: in_order, expected: [refund, lookup]`:                                                fail,
		`mode: in_order, expected: []`:                                                              fail,
		`mode: any_order, expected: []`:                                                             fail,
		`mode: any_order, expected: [], among: [delete]`:                                            pass,
		`mode: any_order, expected: [lookup], among: [delete]`:                                      unscored,
		`mode: any_order, expected: null`:                                                           unscored,
		`mode: any_order, expected: [lookup, lookup, lookup]`:                                       fail,
		`mode: any_order, expected: [lookup, {name: lookup, arguments: {options: {depth: 2}}}]`:     pass,
		`mode: any_order, expected: [{name: refund, arguments: {items: [{id: a}, {id: b}]}}]`:       pass,
		`mode: any_order, expected: [{name: refund, arguments: {items: [{id: a}]}}]`:                fail,
		`mode: any_order, expected: [{name: refund, arguments: {note: null}}]`:                      fail,
		`mode: any_order, expected: [{name: refund, arguments: {amount: "40"}}]`:                    fail,
		`mode: any_order, expected: [{name: "{{ row.tool }}", args: {amount: "{{ row.amount }}"}}]`: pass,
		`mode: contains, expected: [delete, refund], negate: true`:                                  fail,
		`mode: contains, expected: [delete, ref], negate: true`:                                     pass,
		`mode: regex, expected: "^lookup\\b.*refund$"`:                                              pass,
		`mode: expr, expected: "count(value, .failed) == 1"`:                                        pass,
		`property: "[-1].arguments.amount", expected: 40`:                                           pass,
	} {
		wantVerdict(t, outcome("{target: tool_calls, "+check+"}"), facts, want)
	}
}

func TestAMissedCallIsNamed(t *testing.T) {
	t.Parallel()
	facts := called(call("lookup", nil), call("refund", M{"amount": int64(4)}))
	result := gradeNode(t, outcome(`{target: tool_calls, expected: [lookup, {name: refund, arguments: {amount: 40}}]}`), facts)[0]
	testkit.Equal(t, "result", []any{result.Reason, result.MissingCalls, result.ExtraCalls, result.Code}, []any{
		`The agent did not call refund {"amount":40}; it called refund {"amount":4}.`,
		[]M{{"name": "refund", "arguments": M{"amount": 40}}}, []int{2}, record.LogicPlanningError,
	})
}

func TestWhichCallsANodeSees(t *testing.T) {
	t.Parallel()
	facts := called(call("lookup", nil), failed("refund"))
	facts.FirstCall = 1
	wantVerdict(t, outcome(`{target: tool_calls, expected: [refund]}`), facts, pass)
	wantVerdict(t, `required_tools: [lookup]`, facts, pass)
	testkit.Equal(t, "reason", wantVerdict(t, `required_tools: [refund]`, facts, fail)[0].Reason, "Every call to refund failed.")
}

// mostPairs tries every assignment.
func mostPairs(wanted []wantedCall, calls []record.Call, inOrder bool) int {
	if len(wanted) == 0 {
		return 0
	}
	most := mostPairs(wanted[1:], calls, inOrder)
	for i, c := range calls {
		if rest := calls[i+1:]; wanted[0].matches(c) {
			if !inOrder {
				rest = slices.Concat(calls[:i], rest)
			}
			most = max(most, 1+mostPairs(wanted[1:], rest, inOrder))
		}
	}
	return most
}

func TestPairingAgreesWithExhaustiveSearch(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	arguments := func(oneIn int) M {
		fields := M{}
		for _, key := range []string{"a", "b", "c", "d"} {
			if random.IntN(oneIn) == 0 {
				fields[key] = true
			}
		}
		return fields
	}
	for range 3000 {
		wanted, calls := make([]wantedCall, random.IntN(6)), make([]record.Call, random.IntN(7))
		for i := range wanted {
			wanted[i] = wantedCall{"t", arguments(4)}
		}
		for i := range calls {
			calls[i] = call("t", arguments(2))
		}
		anyOrder, inOrder := newPairing(wanted, calls, pairAnyOrder(wanted, calls)), newPairing(wanted, calls, pairInOrder(wanted, calls))
		most := mostPairs(wanted, calls, false)
		if len(anyOrder.matched) != most || len(anyOrder.missing) != len(wanted)-most ||
			(len(inOrder.missing) == 0) != (mostPairs(wanted, calls, true) == len(wanted)) {
			t.Fatalf("%v against %v: got %v and, in order, %v", wanted, calls, anyOrder, inOrder)
		}
	}
}
