package report

import (
	"fmt"
	"slices"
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
		text := stats.Percent(mutation.PassRate) + " pass"
		if cost := mutation.Cost; cost != nil {
			text += ", " + cost.Negated().String()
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
	facts := append([]Fact{{"pass rate", fmt.Sprintf("%s (95%% interval %s)", stats.Percent(s.PassRate), s.Interval)}}, Highlights(s)...)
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
			return []string{g.Name, g.String(), stats.Percent(g.PassRate), g.Interval.String()}
		})
	}
	return []Table{table("Industry", s.ByIndustry), table("Tag", s.ByTag)}
}

func byK(figures stats.ByK) string {
	var parts []string
	for i, figure := range figures {
		if k := i + 1; k == len(figures) || slices.Contains([]int{1, 2, 3, 5, 10, 100}, k) {
			parts = append(parts, fmt.Sprintf("k=%d %s", k, stats.Percent(figure)))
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

func duration(milliseconds float64) string {
	return time.Duration(milliseconds * float64(time.Millisecond)).Round(time.Microsecond).String()
}
