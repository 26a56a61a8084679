package stats

import (
	"math"
	"slices"
)

// maxExactSpread is the widest distribution that is worked out exactly. A wider one is close to normal.
const maxExactSpread = 4000

// table is one scenario's attempts in two runs. If nothing changed, its passes fell between
// the runs by chance, so those of the later run follow a hypergeometric distribution.
type table struct{ before, after Count }

// support gives the fewest and the most passes that could have fallen to the later run.
func (t table) support() (fewest, most int) {
	passes := t.before.Passed + t.after.Passed
	return max(0, passes-t.before.Total), min(passes, t.after.Total)
}

// chances gives the probability of each number of passes in the support.
func (t table) chances() []float64 {
	fewest, most := t.support()
	passes := t.before.Passed + t.after.Passed
	ways := logChoose(t.before.Total+t.after.Total, passes)
	chances := make([]float64, most-fewest+1)
	for i := range chances {
		chances[i] = math.Exp(logChoose(t.after.Total, fewest+i) + logChoose(t.before.Total, passes-fewest-i) - ways)
	}
	return chances
}

func (t table) moments() (mean, variance float64) {
	before, after := float64(t.before.Total), float64(t.after.Total)
	share := float64(t.before.Passed+t.after.Passed) / (before + after)
	return after * share, before * after * share * (1 - share) / (before + after - 1)
}

func logChoose(n, k int) float64 {
	logFactorial := func(n int) float64 {
		log, _ := math.Lgamma(float64(n + 1))
		return log
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

// dropChance is the chance of so few passes in the later run if nothing changed. For one table it is Fisher's
// exact test, for one attempt a scenario McNemar's, and in general the exact form of Mantel and Haenszel's.
func dropChance(tables ...table) float64 {
	aboveFewest, spread := 0, 0
	for _, t := range tables {
		fewest, most := t.support()
		aboveFewest += t.after.Passed - fewest
		spread += most - fewest
	}
	if aboveFewest == spread {
		return 1
	}
	if len(tables) > 1 && spread > maxExactSpread {
		return normalDropChance(tables)
	}
	tail := []float64{1}
	for _, t := range tables {
		if fewest, most := t.support(); fewest < most {
			tail = convolve(tail, t.chances(), aboveFewest+1)
		}
	}
	sum := 0.0
	for _, chance := range tail {
		sum += chance
	}
	return min(1, sum)
}

// convolve gives the first limit terms of the distribution of a sum.
func convolve(a, b []float64, limit int) []float64 {
	sum := make([]float64, min(len(a)+len(b)-1, limit))
	for i, x := range a {
		for j, y := range b[:min(len(b), len(sum)-i)] {
			sum[i+j] += x * y
		}
	}
	return sum
}

func normalDropChance(tables []table) float64 {
	excess, variance := 0.5, 0.0 // the half corrects for continuity
	for _, t := range tables {
		mean, v := t.moments()
		excess += float64(t.after.Passed) - mean
		variance += v
	}
	return math.Erfc(-excess/math.Sqrt(2*variance)) / 2
}

// below keeps rounding from deciding a chance that is exactly the level, as 3/3 against 0/3 is.
func below(chance, level float64) bool { return chance < level*(1-1e-9) }

// levelForEach shares a level among the tables that could reach their share (Tarone's form of Bonferroni's rule).
func levelForEach(tables []table, level float64) float64 {
	var lowest []float64
	for _, t := range tables {
		if fewest, most := t.support(); fewest < most {
			lowest = append(lowest, t.chances()[0])
		}
	}
	slices.Sort(lowest)
	sharers := 1
	for sharers < len(lowest) && below(lowest[sharers], level/float64(sharers)) {
		sharers++
	}
	return level / float64(sharers)
}

// attemptsToTell is how many attempts in each run make a fall from always to never significant among so many scenarios.
func attemptsToTell(scenarios int) int {
	attempts := 1
	for !below(math.Exp(-logChoose(2*attempts, attempts)), Alpha/2/float64(scenarios)) {
		attempts++
	}
	return attempts
}
