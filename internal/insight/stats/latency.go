package stats

import (
	"maps"
	"math"
	"slices"
)

// Latency is the time that a case spent waiting for the agent, in milliseconds, to three significant digits.
type Latency struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P95 float64 `json:"p95"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

// histogram counts whole microseconds cut to three significant digits: at most 900 entries for each power of ten.
type histogram map[int64]int

func (h histogram) add(milliseconds float64) {
	if milliseconds <= 0 {
		return // the agent was not called
	}
	microseconds, unit := int64(math.Round(milliseconds*1000)), int64(1)
	for microseconds/unit >= 1000 {
		unit *= 10
	}
	h[(microseconds+unit/2)/unit*unit]++
}

func (h histogram) percentiles() Latency {
	values, total := slices.Sorted(maps.Keys(h)), 0
	for _, count := range h {
		total += count
	}
	nearestRank := func(percent int) float64 {
		seen := 0
		for _, microseconds := range values {
			if seen += h[microseconds]; seen*100 >= total*percent {
				return float64(microseconds) / 1000
			}
		}
		return 0
	}
	return Latency{nearestRank(50), nearestRank(90), nearestRank(95), nearestRank(99), nearestRank(100)}
}

// Bin counts the cases whose latency lies between two bounds, in milliseconds.
type Bin struct {
	From, To float64
	Count    int
}

// bins spreads the latencies over a logarithmic scale that spans at least a factor of two.
func (h histogram) bins() []Bin {
	values := slices.Sorted(maps.Keys(h))
	if len(values) == 0 {
		return nil
	}
	bins := make([]Bin, 32)
	low := float64(max(values[0], 1))
	step := math.Log(max(2, float64(values[len(values)-1])/low)) / float64(len(bins))
	for i := range bins {
		bins[i].From, bins[i].To = low*math.Exp(step*float64(i))/1000, low*math.Exp(step*float64(i+1))/1000
	}
	for microseconds, count := range h {
		i := int(math.Log(max(1, float64(microseconds)/low)) / step)
		bins[min(i, len(bins)-1)].Count += count
	}
	return bins
}
