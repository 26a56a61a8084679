package world_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"agentv/internal/record"
	"agentv/internal/testkit"
	"agentv/internal/value"
)

const shelves = `
initial_state: {a: {x: {n: 0}, y: {n: 0}, list: [0]}, b: {x: {n: 0}, y: {n: 0}, list: [0]}}
tools:
  set: {state_changes: [{path: "{{ args.shelf }}.{{ args.box }}.n", value: "{{ args.n }}"}]}
  push: {state_changes: [{path: "{{ args.shelf }}.list[{{ len(state[args.shelf].list) }}]", value: "{{ args.n }}"}]}
  copy: {state_changes: [{path: "{{ args.shelf }}", value: "{{ state[args.from] }}"}]}
  read: {output: "{{ state[args.shelf] }}"}
  jam: {state_changes: [{path: "{{ args.shelf }}.x.n", value: -1}, {path: "{{ args.shelf }}.new.n", value: 1}, {path: "a.list[99999]", value: 1}]}
`

// Whatever left the world, as a snapshot, a result or an event, must stay as it was, and the state must match a plain model.
func TestNothingThatLeftTheWorldChangesLater(t *testing.T) {
	t.Parallel()
	spec, err := compile(shelves)
	testkit.Check(t, err)
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		pick := func(words string) string { all := strings.Fields(words); return all[random.IntN(len(all))] }
		trace := record.NewTrace(nil)
		w, err := spec.New(nil, trace)
		testkit.Check(t, err)
		g := game{w, t, trace}
		model, _ := value.Clone(g.State()).(map[string]any)
		var left, copies []any
		keep := func(v any) { left, copies = append(left, v), append(copies, value.Clone(v)) }
		keep(g.State())
		for n := range int64(40) {
			tool, shelf, from, box := pick("set set push copy read jam snapshot"), pick("a b"), pick("a b"), pick("x y")
			if tool == "snapshot" {
				keep(g.State())
				continue
			}
			seen := len(trace.Events())
			keep(g.call(fmt.Sprintf(`%s {"shelf": %q, "from": %q, "box": %q, "n": %d}`, tool, shelf, from, box, n)).Result)
			for _, event := range trace.Events()[seen:] {
				keep(event.Value)
			}
			switch target, _ := model[shelf].(map[string]any); tool {
			case "set":
				target[box] = map[string]any{"n": n}
			case "push":
				target["list"] = append(target["list"].([]any), n)
			case "copy":
				model[shelf] = value.Clone(model[from])
			}
		}
		if !reflect.DeepEqual(left, copies) || !reflect.DeepEqual(g.State(), model) {
			t.Fatalf("seed %d: state %v, model %v; left %v, was %v", seed, g.State(), model, left, copies)
		}
	}
}

func TestALargeStateIsNotCopied(t *testing.T) {
	allocations := func(rows int) float64 {
		var text strings.Builder
		text.WriteString("tools: {count: {state_changes: [{path: 'rows.r0.n', value: '{{ state.rows.r0.n + 1 }}'}]}}\ninitial_state:\n  rows:\n")
		for i := range rows {
			fmt.Fprintf(&text, "    r%d: {n: 0}\n", i)
		}
		spec, err := compile(text.String())
		testkit.Check(t, err)
		return testing.AllocsPerRun(5, func() {
			w, _ := spec.New(nil, record.NewTrace(nil))
			for range 50 {
				game{World: w}.call("count")
			}
		})
	}
	// The race detector makes pools drop items at random, which the margin allows for.
	if small, large := allocations(1), allocations(10_000); large > small+300 {
		t.Errorf("50 writes allocate %v times with one row, and %v times with 10,000", small, large)
	}
}
