package expression_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"agentv/internal/eval/expression"
	"agentv/internal/value"
)

func parse(t testing.TB, text string) any {
	t.Helper()
	v, err := value.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func environment(t testing.TB) map[string]any {
	t.Helper()
	env, _ := parse(t, `{"vip": true, "count": 3, "len": 2, "type": "gold", "now": "noon", "nothing": null,
		"id": 9007199254740993, "huge": 123456789012345678901234567890, "message": "Refund approved",
		"args": {"order": "A1", "ghost": "Z9", "amount": 40.0, "words": "forty", "number": 7, "sneaky": "a.b", "code": "{{ 6 * 7 }}"},
		"state": {"orders": {"A1": {"total": 40}, "7": {"total": 1}}, "items": [{"n": 0.1}, {"n": 0.2}]}}`).(map[string]any)
	return env
}

func eval(t testing.TB, source string) (any, error) {
	t.Helper()
	e, err := expression.NewCompiler().Expression(source)
	if err != nil {
		return nil, err
	}
	return e.Eval(environment(t))
}

func TestValues(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`vip == True and not False or None == 1`: `true`,
		`nothing == null`:                        `true`,
		`count + len`:                            `5`,
		`len(type) + count(state.items, .n > 0)`: `6`,
		`now`:                                    `"noon"`,
		`args.amount == state.orders[args.order].total`:   `true`,
		`state.orders[args.number].total`:                 `1`,
		`state.items[-1].n`:                               `0.2`,
		`id == 9007199254740992`:                          `false`,
		`id == 9007199254740992.0`:                        `false`,
		`id > 9007199254740992`:                           `true`,
		`id in [9007199254740992]`:                        `false`,
		`id * id > id`:                                    `true`,
		`args.words == 40`:                                `false`,
		`{{ count }}`:                                     `3`,
		`int(" 007") + int("2.9") + int(-2.9)`:            `7`,
		`int(1e30) > 100`:                                 `true`,
		`int("+0123456789012345678901234567890") == huge`: `true`,
		`abs(-9223372036854775807 - 1) > 0`:               `true`,
		`uniq([1, 1.0, "a", "a"])`:                        `[1, "a"]`,
		`len(uniq(1..50000))`:                             `50000`,
		`max([1, count], 2)`:                              `3`,
		`huge + 1`:                                        `123456789012345678901234567891`,
		`0.1 + 0.2`:                                       `0.3`,
		`sum(map(state.items, .n))`:                       `0.3`,
		`round(1.005, 2)`:                                 `1.01`,
		`7 / 2`:                                           `3.5`,
		`count % 2`:                                       `1`,
		`[1, {a: 2}] == [1.0, {a: 2.0}]`:                  `true`,
		`1 < state.orders.A1.total <= 40`:                 `true`,
		`"approved" in message`:                           `true`,
		`args.ghost not in state.orders`:                  `true`,
		`state.orders[args.ghost]?.total`:                 `null`,
		`args?.note`:                                      `null`,
		`absent ?? args.absent.deeper ?? 5`:               `5`,
		`let o = state.orders.A1; o.total - 1`:            `39`,
		`keys({b: 1, a: 2, c: 3})`:                        `["a", "b", "c"]`,
		`split("a,b", ",")`:                               `["a", "b"]`,
		`split("a,b", ",")[1]`:                            `"b"`,
		`[1] + [2]`:                                       `[1, 2]`,
		`1..2`:                                            `[1, 2]`,
		`fromJSON("9007199254740993")`:                    `9007199254740993`,
		`date("2030-01-02") - date("2030-01-01") > duration("23h")`: `true`,
	} {
		if got, err := eval(t, source); err != nil || !reflect.DeepEqual(got, parse(t, want)) {
			t.Errorf("%s = %#v, %v; want %s", source, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	t.Parallel()
	doubling := "let a = [1, 1]; "
	for c := 'b'; c <= 'z'; c++ {
		doubling += strings.NewReplacer("X", string(c), "Y", string(c-1)).Replace("let X = [Y, Y, Y]; ")
	}
	for source, want := range map[string]string{
		`vipp == true`:                     `nothing is named "vipp"`,
		`args.typo != 1`:                   `args has no "typo"`,
		`state.items[2]`:                   `state.items has no 2`,
		`state.orders[args.typo]?.total`:   `args has no "typo"`,
		`any(state.items, .typo == 1)`:     `has no "typo"`,
		`args.words > 1`:                   `text cannot be compared with a number`,
		`"40" == args.amount`:              `differ only in type`,
		`"40" in [1, 40]`:                  `differ only in type`,
		`vip != "TRUE"`:                    `differ only in type`,
		`int("1,200")`:                     `not a number`,
		doubling + `max(z)`:                `too much data`,
		doubling + `flatten(z)`:            `too much data`,
		`1 / 0`:                            `zero`,
		`float("NaN") > 1`:                 `cannot be compared`,
		`now()`:                            `no clock`,
		`$env`:                             `nothing is named`,
		`message.lower()`:                  `no function`,
		`1 +`:                              `not a valid expression`,
		` `:                                `empty`,
		`1..100000000`:                     `memory budget`,
		`reduce(1..60, #acc + #acc, "ab")`: `too much data`,
		doubling + `z`:                     `too much data`,
		doubling + `z == z`:                `too much data`,
		strings.Repeat("1 < (", 60) + "1" + strings.Repeat(") < 2", 60): `parts`,
	} {
		if got, err := eval(t, source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s = %v, %v; want an error with %q", source, got, err, want)
		}
	}
}

func TestBlame(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]bool{
		`state.orders[args.ghost].total`:          true,
		`args.absent`:                             true,
		`args.words > 1`:                          true,
		`find(state.items, .n == args.amount).n`:  true,
		`let o = args.ghost; state.orders[o]`:     true,
		`state.odrers[args.order].total`:          false,
		`state.orders[args.order].totl`:           false,
		`args.amount > type`:                      false,
		`args.amount > state.orders[args.order]`:  false,
		`arg.order`:                               false,
		`args.amount > 1 and state.orders.A1 > 1`: false,
	} {
		_, err := eval(t, source)
		if failure, ok := errors.AsType[*expression.Error](err); !ok || failure.Blames("args") != want {
			t.Errorf("%s: %v; want args blamed: %v", source, err, want)
		}
	}
}

func TestAConditionIsTrueOrFalse(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"count", "type", "args?.absent", "vip and count"} {
		e, err := expression.NewCompiler().Expression(source)
		if err != nil {
			t.Fatal(err)
		}
		if holds, err := e.Holds(environment(t)); err == nil {
			t.Errorf("%s gave %v, want an error", source, holds)
		}
	}
}

func TestTemplates(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`"{{ count }}"`:                           `3`,
		`"{{count}} of {{ state.orders.A1 }}"`:    `"3 of {\"total\":40}"`,
		`{"a": [1, {"{{ type }}": "{{ vip }}"}]}`: `{"a": [1, {"gold": true}]}`,
		`"say {{ args.code }}"`:                   `"say {{ 6 * 7 }}"`,
		`"{{ {a: {b: '}}'}} }}"`:                  `{"a": {"b": "}}"}}`,
		`"{{ '{{' }} x }}"`:                       `"{{ x }}"`,
		`"{\"a\": {\"b\": 1}}"`:                   `"{\"a\": {\"b\": 1}}"`,
	} {
		written := parse(t, source)
		template, err := expression.NewCompiler().Template(written)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := template.Render(environment(t)); err != nil || !reflect.DeepEqual(got, parse(t, want)) {
			t.Errorf("%s = %#v, %v; want %s", source, got, err, want)
		}
		if !reflect.DeepEqual(written, parse(t, source)) {
			t.Errorf("rendering changed %s", source)
		}
	}
	for _, source := range []string{"{{ count }", "{{ }}", "{{ 'a }}"} {
		if _, err := expression.NewCompiler().Template(source); err == nil {
			t.Errorf("%s compiled", source)
		}
	}
}

func TestASubstitutedValueStaysOneKey(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]value.Path{
		`orders.{{ args.sneaky }}.total`:           {"orders", "a.b", "total"},
		`items[{{ count }}].x-{{ args['order'] }}`: {"items", "3", "x-A1"},
		`orders['{{ args.sneaky }}']`:              {"orders", "a.b"},
	} {
		template, err := expression.NewCompiler().Path(source)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := template.Render(environment(t)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s = %q, %v; want %q", source, got, err, want)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{"a.{{ args.order }}[0]", "{{ {a: '}}'} }}", "{{ state?.x ?? 1 < 2 < 3 }}", "{{ map(1..3, # * 2) }}", "{{"} {
		f.Add(seed)
	}
	env, compiler := environment(f), expression.NewCompiler()
	f.Fuzz(func(t *testing.T, source string) {
		if path, err := compiler.Path(source); err == nil {
			_, _ = path.Render(env) // it must only not panic
		}
		template, err := compiler.Template(source)
		if err != nil {
			return
		}
		first, err := template.Render(env)
		if second, _ := template.Render(env); err == nil && !value.Equal(first, second) {
			t.Errorf("%q gave %v, then %v", source, first, second)
		}
	})
}
