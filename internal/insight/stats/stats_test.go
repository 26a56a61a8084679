package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"agentv/internal/record"
	"agentv/internal/testkit"
)

// play adds the attempts of one scenario, the passes first.
func play(a *Accumulator, head record.Head, passed, total int) {
	for i := range total {
		attempt := head
		if attempt.Attempt, attempt.Verdict = i+1, record.Fail; i < passed {
			attempt.Verdict = record.Pass
		}
		a.Add(&attempt)
	}
}

func binomial(random *rand.Rand, n int, p float64) (passed int) {
	for range n {
		if random.Float64() < p {
			passed++
		}
	}
	return passed
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestPassAtKIsUnbiased(t *testing.T) {
	t.Parallel()
	// Weighing the estimate of each possible outcome by its chance must give the true figure exactly.
	const attempts, p = 6, 0.3
	var atK, hatK [attempts]float64
	for passed := range attempts + 1 {
		a := NewAccumulator()
		play(a, record.Head{}, passed, attempts)
		s := a.Summary(attempts)
		chance := math.Exp(logChoose(attempts, passed)) * math.Pow(p, float64(passed)) * math.Pow(1-p, float64(attempts-passed))
		for i := range attempts {
			atK[i] += chance * s.PassAtK[i]
			hatK[i] += chance * s.PassHatK[i]
		}
	}
	for i := range attempts {
		near(t, fmt.Sprint("pass@", i+1), atK[i], 1-math.Pow(1-p, float64(i+1)), 1e-12)
		near(t, fmt.Sprint("pass^", i+1), hatK[i], math.Pow(p, float64(i+1)), 1e-12)
	}
}

func TestFilesThatShareAnIDAreDifferentScenarios(t *testing.T) {
	t.Parallel()
	a := NewAccumulator()
	play(a, record.Head{ScenarioID: "s", Source: "a.json", Tags: []string{"x", "x"}}, 2, 2)
	play(a, record.Head{ScenarioID: "s", Source: "b.json", Tags: []string{"x"}}, 0, 2)
	play(a, record.Head{ScenarioID: "cut short", Source: "c.json"}, 1, 1)
	s := a.Summary(6)
	testkit.Equal(t, "counts", []int{s.Scenarios, s.Attempts, s.FlakyCount, s.NotPlayed}, []int{3, 2, 0, 1})
	testkit.Equal(t, "pass@k", s.PassAtK, testkit.M{"1": 2.0 / 3, "2": 0.5})
	testkit.Equal(t, "tag", s.ByTag[0].Count, Count{2, 4})
}

func TestIntervalOfSingleAttemptsIsWilsons(t *testing.T) {
	t.Parallel()
	var r rate
	for i := range 100 {
		r.add(Count{min(1, i%5), 1})
	}
	near(t, "low", r.interval().Low, 0.7112, 1e-4)
	near(t, "high", r.interval().High, 0.8666, 1e-4)
}

func TestIntervalAllowsForRepeats(t *testing.T) {
	t.Parallel()
	populations := map[string]func(*rand.Rand) float64{ // each has a mean of 0.8
		"attempts always agree": func(r *rand.Rand) float64 { return float64(min(1, r.IntN(5))) },
		"all equally flaky":     func(*rand.Rand) float64 { return 0.8 },
		"mixed":                 func(r *rand.Rand) float64 { return math.Pow(r.Float64(), 0.25) },
	}
	for name, draw := range populations {
		for _, scenarios := range []int{5, 20, 100} {
			random, covered := rand.New(rand.NewPCG(1, 2)), 0
			const rounds = 1500
			for range rounds {
				var r rate
				for range scenarios {
					r.add(Count{binomial(random, 10, draw(random)), 10})
				}
				if i := r.interval(); i.Low <= 0.8 && 0.8 <= i.High {
					covered++
				}
			}
			if share := float64(covered) / rounds; share < 0.93 {
				t.Errorf("%s, %d scenarios: the interval held the true rate %.1f%% of the time", name, scenarios, share*100)
			}
		}
	}
}

func TestLatencyPercentiles(t *testing.T) {
	t.Parallel()
	h := histogram{}
	h.add(0)
	for i := range 1000 {
		h.add(float64(i+1) * 1.234)
	}
	testkit.Equal(t, "percentiles", h.percentiles(), Latency{617, 1110, 1170, 1220, 1230})
	for i := range 200_000 {
		h.add(float64(i) * 0.37)
	}
	if len(h) > 5000 {
		t.Errorf("%d entries are kept", len(h))
	}
}

func TestMutationCostIsPaired(t *testing.T) {
	t.Parallel()
	a := NewAccumulator()
	play(a, record.Head{ScenarioID: "hard, and nothing to mutate"}, 0, 2)
	play(a, record.Head{ScenarioID: "easy"}, 2, 2)
	play(a, record.Head{ScenarioID: "easy", Mutation: "typo"}, 1, 2)
	typo := a.Summary(6).ByMutation[0]
	testkit.Equal(t, "typo", []any{typo.Name, typo.PassRate, typo.Cost.Value}, []any{"typo", 0.5, 0.5})
}

func TestDropChanceMatchesKnownTests(t *testing.T) {
	t.Parallel()
	near(t, "Fisher's tea tasting", dropChance(table{Count{3, 4}, Count{1, 4}}), 17.0/70, 1e-12)
	broke, mended, same := table{Count{1, 1}, Count{0, 1}}, table{Count{0, 1}, Count{1, 1}}, table{Count{1, 1}, Count{1, 1}}
	near(t, "McNemar", dropChance(broke, broke, same, broke, broke, broke, mended), 7.0/64, 1e-12)
	near(t, "no change", dropChance(same), 1, 0)

	var tables []table
	for i := range maxExactSpread {
		if tables = append(tables, broke); i%100 < 48 {
			tables[i] = mended
		}
	}
	near(t, "the normal approximation", normalDropChance(tables), dropChance(tables...), 1e-5)
}

func TestPairing(t *testing.T) {
	t.Parallel()
	results := func(sources ...string) (list []Result) {
		for _, source := range sources {
			list = append(list, Result{ScenarioID: "s", Source: source})
		}
		return list
	}
	for name, c := range map[string]struct {
		before, after []Result
		want          []int
	}{
		"a file moved":        {results("old/s.json"), results("new/s.json"), []int{0}},
		"the first twin left": {results("a.json", "b.json"), results("b.json"), []int{1}},
		"a twin came":         {results("b.json"), results("a.json", "b.json"), []int{-1, 0}},
		"lines shifted":       {results("f.jsonl:3", "f.jsonl:4"), results("f.jsonl:4", "f.jsonl:5"), []int{0, 1}},
	} {
		partners, _ := pairUp(c.before, c.after)
		testkit.Equal(t, name, partners, c.want)
	}
}
