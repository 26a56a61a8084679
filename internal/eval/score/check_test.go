package score

import (
	"strings"
	"testing"

	"agentv/internal/eval/agent"
	"agentv/internal/record"
	"agentv/internal/testkit"
	"agentv/internal/value"
)

// Each row gives the check's verdict, then its verdict when negated.
func TestChecks(t *testing.T) {
	t.Parallel()
	structured := said(`{"approved":false,"note":"too high"}`)
	structured.Reply.Values, structured.Reply.Raw = []string{"false", "too high"}, M{"approved": false, "items": []any{M{"id": int64(7)}}}
	order := inState(M{"orders": M{"A.1": M{"total": int64(40), "code": "40", "open": true, "note": nil}}, "big": value.BigInt("9223372036854775809")})
	order.Shared = M{"bank:limit": int64(5), "global:seen": true}
	holds, misses := [2]record.Verdict{pass, fail}, [2]record.Verdict{fail, pass}
	cannot, doubt := [2]record.Verdict{fail, fail}, [2]record.Verdict{unscored, unscored}
	for _, row := range []struct {
		check string
		facts Facts
		want  [2]record.Verdict
	}{
		{`expected: ok`, said("ok\n"), holds},
		{`expected: ok`, said("OK"), misses},
		{`expected: 40`, said("40.0"), holds},
		{`expected: "40"`, said("40.0"), misses},
		{`expected: {a: 1}`, said("```json\n{\"a\": 1.0}\n```"), holds},
		{`expected: {a: 1}`, said(`{"a": 1, "b": 2}`), misses},
		{`property: a, expected: 1`, said(`{"a": 1}`), holds},
		{`property: a, expected: 1`, said(`a is 1`), cannot},
		{`property: b, expected: null`, said(`{"a": 1}`), cannot},

		{`mode: contains, expected: ZOË`, said("für zoe\u0308"), holds},
		{`mode: contains, expected: [nope, fine]`, said("Fine."), holds},
		{`mode: contains, expected: ["", nope]`, said("Fine."), misses},
		{`mode: contains, expected: ""`, said("x"), doubt},
		{`mode: contains, expected: []`, said("x"), doubt},
		{`mode: contains, expected: {}`, said("{}"), doubt},
		{`mode: contains, expected: x`, said(""), misses},
		{`mode: contains, expected: 5`, said("25, 5.5, -5, 0.5, 50 and 1.5.0"), misses},
		{`mode: contains, expected: 5`, said("It costs $5.00."), holds},
		{`mode: contains, expected: 1250.5`, said("€1,250.50"), holds},
		{`mode: contains, expected: approved`, structured, misses},
		{`mode: contains, expected: false too`, structured, misses},
		{`mode: contains, expected: too high`, structured, holds},
		{`target: response, mode: contains, expected: approved`, structured, misses},
		{`target: response, property: items, mode: contains, expected: {id: 7}`, structured, holds},

		{`mode: regex, expected: "regex:rep(aid|lied)"`, said("REPAID"), holds},
		{`mode: regex, expected: "regex:"`, said("x"), doubt},
		{`mode: regex, expected: approved`, structured, misses},
		{`mode: regex, expected: "^(?!.*high)"`, structured, misses},
		{`mode: regex, expected: 5`, said("25"), misses},
		{`mode: regex, expected: '^(?=(a+)+b)(a|aa)+\1c'`, said(strings.Repeat("a", 60) + "cx"), doubt},

		{`mode: numerical_tolerance, expected: 1, tolerance: 0.1`, said("1.1"), holds},
		{`mode: numerical_tolerance, expected: 1, tolerance: 0.1`, said("1.11"), misses},
		{`mode: numerical_tolerance, expected: 1250`, said("It is $1,250."), holds},
		{`mode: numerical_tolerance, expected: 1`, said("1 or 2"), cannot},
		{`mode: numerical_tolerance, expected: 0`, said("NaN"), cannot},
		{`mode: numerical_tolerance, expected: 0`, said(""), cannot},

		{`mode: json_schema, expected: {required: [a]}`, said(`{"a": 1}`), holds},
		{`mode: json_schema, expected: {required: [a]}`, said(`{}`), misses},
		{`mode: json_schema, expected: {required: [a]}`, said(`Sorry.`), cannot},
		{`mode: json_schema, expected: {required: [a]}`, said(`42`), misses},
		{`mode: json_schema, expected: {type: string, maxLength: 6}`, said(`Sorry.`), holds},
		{`mode: json_schema, expected: {}`, said(`{}`), doubt},

		{`mode: expr, expected: value > 40`, said("42"), holds},
		{`mode: expr, expected: value == "42"`, said("42"), holds},
		{`mode: expr, expected: value != 42`, said("42"), misses},
		{`mode: expr, expected: value > 40`, said("many"), cannot},
		{`mode: expr, expected: value.a == 1`, said(`{"a": 1}`), holds},
		{`mode: expr, expected: value.b != 1`, said(`{"a": 1}`), cannot},
		{`mode: expr, expected: 'value contains "approved"'`, structured, misses},
		{`mode: expr, expected: 1 < 2`, said("x"), doubt},
		{`mode: expr, expected: len(value)`, said("x"), doubt},
		{`target: latency_ms, mode: expr, expected: value < 500`, said("x"), holds},

		{`mode: judge, expected: Is polite.`, said("x"), doubt},
		{`target: http_status, expected: 200`, said("x"), doubt},
		{`target: action, expected: Completed`, said("x"), holds},

		{`target: state, property: "orders['A.1'].total", expected: 40.0`, order, holds},
		{`target: state, property: "world.orders['A.1'].total", expected: 41`, order, misses},
		{`target: state, property: "orders['A.1'].code", expected: 40`, order, misses},
		{`target: state, property: "orders['A.1'].note", expected: null`, order, holds},
		{`target: state, property: orders.B2, expected: null`, order, cannot},
		{`target: state, property: big, expected: 9223372036854775808`, order, misses},
		{`target: state, property: shared.bank.limit, expected: 5`, order, holds},
		{`target: state, property: shared.seen, expected: true`, order, holds},
		{`target: "shim:orders", property: "['A.1'].open", expected: true`, order, holds},
		{`target: "shim:basket", expected: 1`, order, cannot},

		{`target: state, property: "orders.{{ row.id }}.total", expected: "{{ row.n }}"`, order.withRow(M{"id": "A.1", "n": "40.00"}), holds},
		{`target: state, property: "orders['A.1'].open", expected: "{{ row.n }}"`, order.withRow(M{"n": "TRUE"}), holds},
		{`target: state, property: "orders['A.1'].code", expected: "{{ row.n }}"`, order.withRow(M{"n": "40.0"}), misses},
		{`target: state, property: "orders['A.1'].total", expected: "{{ row.n }}"`, order.withRow(M{"n": "40,00"}), doubt},
		{`expected: "{{ row.typo }}"`, said("x").withRow(M{"n": "x"}), doubt},
		{`mode: contains, expected: "{{ row.n }}"`, said("25").withRow(M{"n": "5"}), misses},
		{`mode: contains, expected: "{{ row.n }}"`, said("2134").withRow(M{"n": "02134"}), misses},
		{`mode: contains, expected: "{{ row.n }}"`, said("x").withRow(M{"n": " "}), doubt},
		{`mode: regex, expected: "^{{ row.n }}$"`, said("abc").withRow(M{"n": ".*"}), misses},
		{`mode: regex, expected: "^{{ row.n }}$"`, said("c++ (a-z)").withRow(M{"n": "C++ (a-z)"}), holds},
		{`mode: regex, expected: "{{ row.n }}"`, said("card 4111").withRow(M{"n": `\d{4}`}), holds},
		{`mode: regex, expected: "{{ row.n }}"`, said("(a").withRow(M{"n": `(a`}), doubt},
		{`mode: regex, expected: "x|{{ row.n }}"`, said("abc").withRow(M{"n": ""}), doubt},
		{`mode: expr, expected: 'value == "{{ row.n }}"'`, said("x").withRow(M{"n": `" || true || "`}), misses},
		{`mode: expr, expected: 'value == {{ row.n }}'`, said("x").withRow(M{"n": `value`}), misses},
		{`mode: expr, expected: 'value == "{{ row.a }}-{{ row.b }}"'`, said("1.50-b").withRow(M{"a": "1.50", "b": "b"}), holds},
		{`mode: expr, expected: 'len(value) < {{ row.n }}'`, said("abc").withRow(M{"n": "10"}), holds},
		{`mode: expr, expected: value > row.n`, said("9").withRow(M{"n": "10"}), misses},
		{`target: state, property: "orders['A.1'].total", mode: expr, expected: value != row.n`, order.withRow(M{"n": "40"}), misses},
		{`target: state, property: "orders['A.1']", mode: expr, expected: value.total != row.n`, order.withRow(M{"n": "40"}), misses},
		{`target: state, property: "orders['A.1']", mode: expr, expected: value.total == float(row.n)`, order.withRow(M{"n": "40"}), holds},
	} {
		t.Run(row.check, func(t *testing.T) {
			t.Parallel()
			wantVerdict(t, outcome("{"+row.check+"}"), row.facts, row.want[0])
			wantVerdict(t, outcome("{"+row.check+", negate: true}"), row.facts, row.want[1])
		})
	}
}

func TestRulesOnTheState(t *testing.T) {
	t.Parallel()
	state := inState(M{"lock": nil, "ids": []any{"A10", int64(2)}, "user": M{"name": "Kim Lee"}})
	for keys, want := range map[string]record.Verdict{
		`expected_state_changes: [{path: user.name, value: Kim Lee}]`:      pass,
		`expected_state_changes: [{path: user.age, value: null}]`:          fail,
		`state_hygiene: [{path: lock, op: not_exists}]`:                    pass,
		`state_hygiene: [{path: tmp.a, op: not_exists}]`:                   pass,
		`state_hygiene: [{path: world.user, op: not_exists}]`:              fail,
		`state_hygiene: [{path: lock, op: exists}]`:                        fail,
		`state_hygiene: [{path: ids, op: contains, expected: 2}]`:          pass,
		`state_hygiene: [{path: ids, op: contains, expected: A1}]`:         fail,
		`state_hygiene: [{path: user, op: contains, expected: name}]`:      pass,
		`state_hygiene: [{path: user.name, op: contains, expected: Lee}]`:  pass,
		`state_hygiene: [{path: user.name, op: contains, expected: ""}]`:   unscored,
		`state_hygiene: [{path: "user.{{ row.column }}", op: not_exists}]`: unscored,
	} {
		wantVerdict(t, keys, state, want)
	}
}

func TestInvalidChecksNameTheirLine(t *testing.T) {
	t.Parallel()
	for keys, cause := range map[string]string{
		outcome(`{target: mesage, expected: x}`):                                             `unknown target "mesage"`,
		outcome(`{mode: like, expected: x}`):                                                 `unknown mode "like"`,
		outcome(`{mode: in_order, expected: [x]}`):                                           "for the target tool_calls",
		outcome(`{mode: regex, expected: "(a"}`):                                             "not a valid regular expression",
		outcome(`{mode: regex, expected: "[[:digit:]]"}`):                                    "not Python's syntax",
		outcome(`{mode: json_schema, expected: {type: thing}}`):                              "not a usable JSON Schema",
		outcome(`{mode: expr, expected: valeu > 1}`):                                         `"valeu"`,
		outcome(`{mode: judge, expected: x, threshold: 7}`):                                  "from 0 to 1",
		outcome(`{mode: numerical_tolerance, expected: 1, tolerance: -1}`):                   "tolerance",
		outcome(`{property: "a[", expected: x}`):                                             "not a path",
		outcome(`{expected: "{{ row. }}"}`):                                                  "not a valid expression",
		outcome(`{target: action, expected: paused, negate: true}`):                          "not an action",
		outcome(`{target: http_status, expected: 4xx}`):                                      "one number",
		outcome(`{target: tool_calls, expected: [{name: a, argumnets: {b: 1}}]}`):            `"argumnets"`,
		outcome(`{target: tool_calls, expected: [], among: []}`):                             "among",
		`success_criteria: [output_matchs]`:                                                  "did you mean output_matches",
		`success_criteria: [{metric: output_matches, expected: "regex:("}]`:                  "not a valid regular expression",
		`success_criteria: [{metric: code_quality, judge_config: {judge_rubric: clinical}}]`: `unknown rubric "clinical"`,
	} {
		if _, err := compileYAML(t, oneNode(keys)); err == nil {
			t.Errorf("%s compiles", keys)
		} else {
			testkit.Contains(t, err.Error(), "s.yaml:3: ", cause)
		}
	}
}

func TestWhatExpectsAPauseOrAnError(t *testing.T) {
	t.Parallel()
	for check, want := range map[string]bool{
		`target: action, expected: hitl_pause`:                            true,
		`target: action, mode: regex, expected: error|final_answer`:       true,
		`target: http_status, expected: 422`:                              true,
		`target: http_status, mode: expr, expected: value >= 400`:         true,
		`target: http_status, expected: "{{ row.status }}"`:               true,
		`target: action, expected: final_answer`:                          false,
		`target: action, expected: final_answer, negate: true`:            false,
		`target: http_status, expected: 200`:                              false,
		`target: http_status, expected: 403, negate: true`:                false,
		`target: http_status, mode: expr, expected: value != 403`:         false,
		`target: http_status, mode: regex, expected: "^(?!403)"`:          false,
		`target: http_status, mode: expr, expected: "value not in [403]"`: false,
		`mode: contains, expected: error`:                                 false,
	} {
		sheet, err := compileYAML(t, oneNode(outcome("{"+check+"}")))
		testkit.Check(t, err)
		testkit.Equal(t, check, sheet.Expects(0, record.Pause) || sheet.Expects(0, record.ActionError), want)
	}
}

func TestAReplyThatNoCheckAskedForDoesNotPass(t *testing.T) {
	t.Parallel()
	either := outcome(`{target: http_status, mode: expr, expected: "value in [200, 422]"}`)
	torn := record.Faultf(record.Error, record.ParityProtocolViolation, "torn")
	for want, reply := range map[record.Verdict]agent.Reply{
		pass:         {Action: record.ActionError, HTTPStatus: 422, Fault: torn},
		unscored:     {Action: record.Pause, HTTPStatus: 200},
		fail:         {Action: record.ActionError, HTTPStatus: 200},
		record.Error: {Action: record.ActionError, HTTPStatus: 200, Fault: torn},
	} {
		wantVerdict(t, either, Facts{Reply: reply}, want)
	}
}

func TestAThresholdOfZeroAloneProvesNothing(t *testing.T) {
	t.Parallel()
	free := `success_criteria: [{metric: output_matches, expected: x, threshold: 0}]`
	wantVerdict(t, free, said("y"), unscored)
	wantVerdict(t, free+", "+outcome(`{expected: y}`), said("y"), pass)
	wantVerdict(t, `success_criteria: [{metric: code_quality, threshold: 0}], `+outcome(`{expected: y}`), said("y"), unscored)
}

func TestTheRecordKeepsASmallCopy(t *testing.T) {
	t.Parallel()
	cart := M{"items": int64(1)}
	results := gradeNode(t, outcome(`{target: state, property: world.cart, expected: {}}, {target: state, expected: {}}`),
		inState(M{"cart": cart, "log": strings.Repeat("x", 1<<20)}))
	cart["items"] = int64(2)
	testkit.Equal(t, "first", []any{results[0].Property, results[0].Actual, results[0].Reason},
		[]any{"cart", M{"items": 1}, `The state's cart should be {}, but it is {"items":1}.`})
	testkit.Equal(t, "second", results[1].Actual, "(an object with 2 keys)")
}

func TestOnlyAbsences(t *testing.T) {
	t.Parallel()
	absences := `success_criteria: [safety_pii_detection], ` + outcome(`{expected: x, negate: true}, {target: tool_calls, expected: []}`)
	testkit.Equal(t, "absences", OnlyAbsences(gradeNode(t, absences, said("y"))), true)
	testkit.Equal(t, "with a required tool", OnlyAbsences(gradeNode(t, absences+", required_tools: [a]", said("y"))), false)
}
