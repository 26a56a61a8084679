package stats

import (
	"fmt"
	"strconv"
	"strings"
)

// Percent never rounds to 0% or 100%, which would hide a case.
func Percent(share float64) string {
	percent := share * 100
	if share > 0 && share < 1 {
		percent = min(99.9, max(0.1, percent))
	}
	return strings.TrimSuffix(strconv.FormatFloat(percent, 'f', 1, 64), ".0") + "%"
}

// Points gives a difference between pass rates in percentage points, with its sign.
func Points(share float64) string {
	return strings.Replace(fmt.Sprintf("%+.1f", share*100), "-0.0", "+0.0", 1)
}

func (i Interval) String() string { return Percent(i.Low) + " to " + Percent(i.High) }

func (e Estimate) String() string {
	return fmt.Sprintf("%s points (95%% interval %s to %s)", Points(e.Value), Points(e.Low), Points(e.High))
}

// Negated turns a cost into a change.
func (e Estimate) Negated() Estimate { return Estimate{-e.Value, Interval{-e.High, -e.Low}} }
