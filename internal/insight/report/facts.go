package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentv/internal/insight/stats"
	"agentv/internal/record"
)

// maxNamed is how many scenarios one line names.
const maxNamed = 5

// Fact is one line of statistics, for people.
type Fact struct{ Name, Text string }

// Highlights are the facts that the totals hide: what repeats and mutations showed. A plain run has none.
func Highlights(s stats.Summary) []Fact {
	var facts []Fact
	if s.Attempts > 1 {
		facts = append(facts,
			Fact{"pass@k", byK(s.PassAtK) + " (at least one of k attempts passes)"},
			Fact{"pass^k", byK(s.PassHatK) + " (all k attempts pass)"})
	}
	if s.FlakyCount > 0 {
		facts = append(facts, Fact{"flaky", flaky(s)})
	}
	for _, mutation := range s.ByMutation {
		text := Percent(mutation.PassRate) + " pass"
		if cost := mutation.Cost; cost != nil {
			text += ", " + Change(stats.Estimate{Value: -cost.Value, Interval: stats.Interval{Low: -cost.High, High: -cost.Low}})
		}
		facts = append(facts, Fact{"mutation", mutation.Name + ": " + text})
	}
	return facts
}

// Facts are the pass rate, the highlights, the latency and the tokens.
func Facts(s stats.Summary) []Fact {
	if s.Total == 0 {
		return nil
	}
	facts := append([]Fact{{"pass rate", fmt.Sprintf("%s (95%% interval %s)", Percent(s.PassRate), span(s.Interval))}}, Highlights(s)...)
	if l := s.Latency; l.Max > 0 {
		facts = append(facts, Fact{"latency", fmt.Sprintf("p50 %s, p90 %s, p95 %s, p99 %s, max %s",
			duration(l.P50), duration(l.P90), duration(l.P95), duration(l.P99), duration(l.Max))})
	}
	tokens := func(name string, t record.Tokens) {
		if t != (record.Tokens{}) {
			facts = append(facts, Fact{name, fmt.Sprintf("%d in, %d out", t.Input, t.Output)})
		}
	}
	tokens("agent tokens", s.AgentTokens)
	tokens("judge tokens", s.JudgeTokens)
	return facts
}

// Groups gives the pass rates by industry and by tag, the lowest first, up to limit rows each.
func Groups(s stats.Summary, limit int) []Table {
	table := func(name string, groups []stats.Group) Table {
		return newTable("By "+strings.ToLower(name), []string{name, "Passed", "Rate", "95% interval"}, groups, limit, func(g stats.Group) []string {
			return []string{g.Name, g.String(), Percent(g.PassRate), span(g.Interval)}
		})
	}
	return []Table{table("Industry", s.ByIndustry), table("Tag", s.ByTag)}
}

func byK(figures stats.ByK) string {
	var parts []string
	for i, figure := range figures {
		if k := i + 1; k == len(figures) || slices.Contains([]int{1, 2, 3, 5, 10, 100}, k) {
			parts = append(parts, fmt.Sprintf("k=%d %s", k, Percent(figure)))
		}
	}
	return strings.Join(parts, ", ")
}

func flaky(s stats.Summary) string {
	var names []string
	for _, trial := range s.Flaky[:min(len(s.Flaky), maxNamed)] {
		names = append(names, trial.Label()+" "+trial.String())
	}
	if s.FlakyCount > len(names) {
		names = append(names, "…")
	}
	return fmt.Sprintf("%d of %d scenarios: %s", s.FlakyCount, s.Scenarios, strings.Join(names, ", "))
}

// Percent never rounds to 0% or 100%, which would hide a case.
func Percent(share float64) string {
	percent := share * 100
	if share > 0 && share < 1 {
		percent = min(99.9, max(0.1, percent))
	}
	return strings.TrimSuffix(strconv.FormatFloat(percent, 'f', 1, 64), ".0") + "%"
}

// Change gives a difference between pass rates in percentage points.
func Change(e stats.Estimate) string {
	points := func(share float64) string { return strings.Replace(fmt.Sprintf("%+.1f", share*100), "-0.0", "+0.0", 1) }
	return fmt.Sprintf("%s points (95%% interval %s to %s)", points(e.Value), points(e.Low), points(e.High))
}

func span(i stats.Interval) string { return Percent(i.Low) + " to " + Percent(i.High) }

func duration(milliseconds float64) string {
	return time.Duration(milliseconds * float64(time.Millisecond)).Round(time.Microsecond).String()
}
