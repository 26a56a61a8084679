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
