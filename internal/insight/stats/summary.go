// Package stats sums up a run and tells a change between two runs from noise.
// docs/reports.md gives the methods.
package stats

import (
	"context"
	"slices"

	"agentv/internal/record"
)

// maxFlakyListed bounds Summary.Flaky. FlakyCount is always whole.
const maxFlakyListed = 100

// Summary holds a run's statistics. Every verdict but pass counts as not passed.
type Summary struct {
	record.Totals
	// NotPlayed counts the planned cases that have no record.
	NotPlayed int `json:"not_played"`
	// Scenarios counts each dataset row and each mutation as one.
	Scenarios int      `json:"scenarios"`
	Attempts  int      `json:"attempts"` // the most that any scenario had
	PassRate  float64  `json:"pass_rate"`
	Interval  Interval `json:"pass_rate_interval"`
	// PassAtK is the chance that at least one of k attempts passes, and PassHatK that all k do.
	PassAtK  ByK `json:"pass_at_k"`
	PassHatK ByK `json:"pass_hat_k"`

	FlakyCount int     `json:"flaky_count"`
	Flaky      []Trial `json:"flaky"`

	Latency     Latency       `json:"latency_ms,omitzero"`
	LatencyBins []Bin         `json:"-"`
	AgentTokens record.Tokens `json:"agent_tokens"`
	JudgeTokens record.Tokens `json:"judge_tokens"`

	FailureCodes map[record.Code]int `json:"failure_codes"`
	ByIndustry   []Group             `json:"by_industry"`
	ByTag        []Group             `json:"by_tag"`
	ByMutation   []MutationGroup     `json:"by_mutation"`
}

// Summarize reads a run once, in memory that does not grow with its cases.
func Summarize(ctx context.Context, run record.Stored) (Summary, error) {
	sums := NewAccumulator()
	for head, err := range run.Heads(ctx) {
		if err != nil {
			return Summary{}, err
		}
		sums.Add(head)
	}
	return sums.Summary(run.Run.Planned), nil
}

// Accumulator builds a Summary from cases in order of ordinal, in which those of one scenario are neighbours.
type Accumulator struct {
	summary    Summary
	overall    rate
	attempts   attemptSums
	latencies  histogram
	industries groups
	tags       groups
	mutations  groups
	costs      map[string]*difference

	// The scenario and row being read: its first case, and a trial for each mutation.
	first  *record.Head
	trials []Trial
}

// NewAccumulator returns one that has seen no case.
func NewAccumulator() *Accumulator {
	return &Accumulator{
		summary:   Summary{FailureCodes: map[record.Code]int{}},
		latencies: histogram{}, industries: groups{}, tags: groups{}, mutations: groups{}, costs: map[string]*difference{},
	}
}

// Add counts the next case.
func (a *Accumulator) Add(head *record.Head) {
	subject := subjectOf(head)
	if a.first == nil || subjectOf(a.first).unmutated() != subject.unmutated() {
		a.closeScenario()
		a.first = head
	}
	if len(a.trials) == 0 || a.trials[len(a.trials)-1].Subject != subject {
		a.trials = append(a.trials, Trial{Subject: subject})
	}
	a.trials[len(a.trials)-1].add(head.Verdict)

	a.summary.Add(head.Verdict)
	if head.Verdict != record.Pass && head.FailureCode != "" {
		a.summary.FailureCodes[head.FailureCode]++
	}
	a.summary.AgentTokens.Add(head.AgentTokens)
	a.summary.JudgeTokens.Add(head.JudgeTokens)
	a.latencies.add(head.LatencyMS)
}

// closeScenario counts the attempts and mutations of one scenario and row as one observation, since they are alike.
func (a *Accumulator) closeScenario() {
	if len(a.trials) == 0 {
		return
	}
	var all Count
	for _, trial := range a.trials {
		all.merge(trial.Count)
		a.closeTrial(trial)
	}
	a.overall.add(all)
	if a.first.Industry != "" {
		a.industries.add(a.first.Industry, all)
	}
	for _, tag := range slices.Compact(slices.Sorted(slices.Values(a.first.Tags))) {
		a.tags.add(tag, all)
	}
	a.trials = a.trials[:0]
}

func (a *Accumulator) closeTrial(trial Trial) {
	a.summary.Scenarios++
	a.attempts.add(trial.Count)
	if trial.Passed > 0 && trial.Passed < trial.Total {
		if a.summary.FlakyCount++; len(a.summary.Flaky) < maxFlakyListed {
			a.summary.Flaky = append(a.summary.Flaky, trial)
		}
	}
	if trial.Mutation == "" {
		return
	}
	a.mutations.add(trial.Mutation, trial.Count)
	if i := slices.IndexFunc(a.trials, func(t Trial) bool { return t.Mutation == "" }); i >= 0 {
		if a.costs[trial.Mutation] == nil {
			a.costs[trial.Mutation] = new(difference)
		}
		a.costs[trial.Mutation].add(a.trials[i].Rate() - trial.Rate())
	}
}

// Summary ends the reading of a run that was to have planned cases.
func (a *Accumulator) Summary(planned int) Summary {
	a.closeScenario()
	s := a.summary
	s.NotPlayed = max(0, planned-s.Total)
	s.PassRate, s.Interval = a.overall.Rate(), a.overall.interval()
	s.PassAtK, s.PassHatK = a.attempts.estimates()
	s.Attempts = len(s.PassAtK)
	s.Latency, s.LatencyBins = a.latencies.percentiles(), a.latencies.bins()
	s.ByIndustry, s.ByTag = a.industries.list(), a.tags.list()
	for _, group := range a.mutations.list() {
		mutation := MutationGroup{Group: group}
		if cost := a.costs[group.Name]; cost != nil {
			mutation.Cost = cost.estimate()
		}
		s.ByMutation = append(s.ByMutation, mutation)
	}
	return s
}
