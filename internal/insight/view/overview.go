package view

import (
	"slices"

	"agentv/internal/insight/explain"
	"agentv/internal/insight/stats"
	"agentv/internal/record"
)

// How many causes are in sight before the rest are folded, and how many rows a side table has.
const (
	maxCauses = 5
	maxGroups = 8
)

// Overview is what is derived from a whole run.
type Overview struct {
	stats.Summary
	Clusters []*explain.Cluster
	Links    Links
}

// Cause is a cluster with the links to its cases.
type Cause struct {
	*explain.Cluster
	Links Links
}

// MainCauses are the largest clusters.
func (o Overview) MainCauses() []Cause { return o.causes(o.Clusters[:min(len(o.Clusters), maxCauses)]) }

// OtherCauses are the rest.
func (o Overview) OtherCauses() []Cause {
	return o.causes(o.Clusters[min(len(o.Clusters), maxCauses):])
}

func (o Overview) causes(clusters []*explain.Cluster) (causes []Cause) {
	for _, cluster := range clusters {
		causes = append(causes, Cause{cluster, o.Links})
	}
	return causes
}

// Groups is a table of pass rates, the lowest first.
type Groups struct {
	Title string
	Rows  []stats.Group
	More  int
}

// Groups gives the tables that tell parts of the run apart.
func (o Overview) Groups() (tables []Groups) {
	for _, table := range []Groups{{Title: "By industry", Rows: o.ByIndustry}, {Title: "By tag", Rows: o.ByTag}} {
		if shown := min(len(table.Rows), maxGroups); shown > 1 && !o.AllPassed() {
			tables = append(tables, Groups{table.Title, table.Rows[:shown], len(table.Rows) - shown})
		}
	}
	return tables
}

// Flakiest names the first few flaky scenarios.
func (o Overview) Flakiest() []stats.Trial { return o.Flaky[:min(len(o.Flaky), maxGroups)] }

// Bar is a rectangle of a plot, in shares of the plot's size.
type Bar struct {
	X, Y, Width, Height float64
	Class, Title        string
}

// LatencyBars is the histogram of latencies.
func (o Overview) LatencyBars() (bars []Bar) {
	if len(o.LatencyBins) == 0 {
		return nil
	}
	most := slices.MaxFunc(o.LatencyBins, func(a, b stats.Bin) int { return a.Count - b.Count }).Count
	width := 1 / float64(len(o.LatencyBins))
	for i, bin := range o.LatencyBins {
		if bin.Count == 0 {
			continue
		}
		height := max(0.03, float64(bin.Count)/float64(most)) // a lone slow case must show
		bar := Bar{X: float64(i) * width, Y: 1 - height, Width: width * 0.85, Height: height}
		if bar.Title = Plural(bin.Count, "case") + ", " + Milliseconds(bin.From) + " to " + Milliseconds(bin.To); bin.From > o.Latency.P95 {
			bar.Class = "slow"
		}
		bars = append(bars, bar)
	}
	return bars
}

// Shares divides a bar between the verdicts. What is planned but not played stays empty.
func Shares(t record.Totals, planned int) (bars []Bar) {
	x := 0.0
	for i, count := range []int{t.Passed, t.Failed, t.Errored, t.Unscored} {
		if count == 0 {
			continue
		}
		verdict := string([]record.Verdict{record.Pass, record.Fail, record.Error, record.Unscored}[i])
		share := float64(count) / float64(max(planned, t.Total))
		width := max(share, 0.008) // one failure in 100,000 must show
		bars = append(bars, Bar{X: min(x, 1-width), Width: width, Height: 1, Class: verdict, Title: Number(count) + " " + verdict})
		x += share
	}
	return bars
}

// Row is a case in a list.
type Row struct {
	Ordinal   int
	Label     string
	Verdict   record.Verdict
	Code      record.Code
	Text      string // why it did not pass, else its answer
	Turns     int
	LatencyMS float64
}

// NewRow keeps only what a list shows.
func NewRow(head *record.Head) Row {
	text := head.Reason
	if head.Verdict == record.Pass {
		text = head.Answer
	}
	return Row{head.Ordinal, record.Clip(head.Label(), 200), head.Verdict, head.FailureCode, record.Clip(text, 300), head.Turns, head.LatencyMS}
}
