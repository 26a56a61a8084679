package gate

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"agentv/internal/insight/stats"
	"agentv/internal/record"
	"agentv/internal/testkit"
)

// evidence is a verified run in which each scenario passed so many of its attempts.
func evidence(attempts int, passes ...int) Evidence {
	e := Evidence{Verified: true, Run: record.Run{Status: record.Complete}}
	for i, passed := range passes {
		trial := stats.Trial{ScenarioID: strconv.Itoa(i), Passed: passed, Total: attempts}
		e.Results = append(e.Results, stats.Result{Trial: trial})
		e.Run.Totals.Total += attempts
		e.Run.Totals.Passed += passed
	}
	return e
}

func TestDecisions(t *testing.T) {
	t.Parallel()
	with := func(e Evidence, change func(*Evidence)) Evidence {
		change(&e)
		return e
	}
	violating := func(tools ...string) Evidence {
		return with(evidence(5, 4, 5), func(e *Evidence) { e.Results[0].Violations = tools })
	}
	incomplete := with(evidence(1, 1), func(e *Evidence) { e.Run.Status = record.Incomplete })
	for name, c := range map[string]struct {
		run      Evidence
		baseline *Evidence
		rules    Rules
		outcome  Outcome
		reasons  []string
	}{
		"all passed":              {run: evidence(1, 1, 1), outcome: Holds},
		"one did not":             {run: evidence(1, 1, 0), outcome: Fails, reasons: []string{"all_passed"}},
		"no cases":                {run: evidence(1), rules: Rules{MinPassRate: new(0.0)}, outcome: Fails, reasons: []string{"complete"}},
		"exactly the minimum":     {run: evidence(100, 57), rules: Rules{MinPassRate: new(0.57)}, outcome: Holds},
		"incomplete":              {run: incomplete, outcome: Fails, reasons: []string{"complete"}},
		"incomplete baseline":     {run: evidence(1, 1), baseline: &incomplete, outcome: Fails, reasons: []string{"complete"}},
		"unverified baseline":     {run: evidence(1, 1), baseline: &Evidence{}, outcome: Fails, reasons: []string{"verified"}},
		"no commit":               {run: evidence(1, 1), rules: Rules{Commit: "abcdef0"}, outcome: Fails, reasons: []string{"commit"}},
		"known failure":           {run: evidence(1, 1, 0), baseline: new(evidence(1, 1, 0)), outcome: Holds},
		"baseline and minimum":    {evidence(1, 1, 0), new(evidence(1, 1, 0)), Rules{MinPassRate: new(0.9)}, Fails, []string{"min_pass_rate"}},
		"one flip":                {run: evidence(1, 1, 0), baseline: new(evidence(1, 1, 1)), outcome: Undecided, reasons: []string{"too_few_attempts"}},
		"three of three":          {run: evidence(3, 0), baseline: new(evidence(3, 3)), outcome: Undecided, reasons: []string{"too_few_attempts"}},
		"a failure outranks that": {run: evidence(1, 0), baseline: new(evidence(1, 1, 1)), outcome: Fails, reasons: []string{"vanished"}},
		"a drop that gains hide":  {run: evidence(10, 0, 10), baseline: new(evidence(10, 10, 0)), outcome: Fails, reasons: []string{"scenario_drop"}},
		"many small drops": {
			run: evidence(10, slices.Repeat([]int{9}, 10)...), baseline: new(evidence(10, slices.Repeat([]int{10}, 10)...)),
			outcome: Fails, reasons: []string{"overall_drop"},
		},
		"old violation": {run: violating("pay"), baseline: new(violating("pay")), outcome: Holds},
		"new violation": {run: violating("pay", "wipe"), baseline: new(violating("pay")), outcome: Fails, reasons: []string{"new_violation"}},
	} {
		d := Decide(c.run, c.baseline, c.rules)
		var reasons []string
		for _, reason := range d.Reasons {
			reasons = append(reasons, reason.Rule)
		}
		testkit.Equal(t, name, []any{d.Outcome, d.Passed, reasons}, []any{c.outcome, c.outcome == Holds, c.reasons})
	}
}

func TestTheSuggestedAttemptsSettleIt(t *testing.T) {
	t.Parallel()
	for _, scenarios := range []int{2, 10, 200} {
		// Half break and half are mended, so only the test of single scenarios can tell.
		halves := func(attempts, first int) Evidence {
			return evidence(attempts, slices.Repeat([]int{attempts * first, attempts * (1 - first)}, scenarios/2)...)
		}
		attempts := Decide(halves(1, 0), new(halves(1, 1)), Rules{}).Comparison.AttemptsToTell
		testkit.Equal(t, "outcome", Decide(halves(attempts, 0), new(halves(attempts, 1)), Rules{}).Outcome, Fails)
	}
}

// failureRate plays two agents many times over, each with its own chance of passing each scenario, and gates one on the other.
func failureRate(attempts int, before, after []float64) float64 {
	const rounds = 400
	random := rand.New(rand.NewPCG(7, uint64(attempts*len(before))))
	play := func(chances []float64) Evidence {
		passes := make([]int, len(chances))
		for i := range len(chances) * attempts {
			if random.Float64() < chances[i/attempts] {
				passes[i/attempts]++
			}
		}
		return evidence(attempts, passes...)
	}
	failures := 0
	for range rounds {
		if Decide(play(after), new(play(before)), Rules{}).Outcome == Fails {
			failures++
		}
	}
	return float64(failures) / rounds
}

func TestFalseAlarmsAndPower(t *testing.T) {
	t.Parallel()
	// Each suite passes 80% before and 60% after.
	suites := map[string][2][]float64{
		"equally flaky": {{0.8}, {0.6}},
		"mixed":         {{1, 1, 0.9, 0.7, 0.4}, {1, 0.8, 0.6, 0.4, 0.2}},
	}
	for name, chances := range suites {
		for _, attempts := range []int{1, 2, 5, 10, 40} {
			repeats := 200 / attempts / len(chances[0])
			before, after := slices.Repeat(chances[0], repeats), slices.Repeat(chances[1], repeats)
			alarms, caught := failureRate(attempts, before, before), failureRate(attempts, before, after)
			t.Logf("%s, %d scenarios × %d attempts: %.1f%% false alarms, %.1f%% caught", name, len(before), attempts, alarms*100, caught*100)
			if alarms > 0.05 || caught < 0.9 {
				t.Errorf("%s with %d attempts: want at most 5%% false alarms and at least 90%% caught", name, attempts)
			}
		}
	}
	many := slices.Repeat([]float64{0.5}, 100)
	if alarms := failureRate(20, many, many); alarms > 0.05 {
		t.Errorf("100 scenarios that are each a coin's toss give %.1f%% false alarms", alarms*100)
	}
}
