package explain

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"agentv/internal/record"
)

const (
	// maxClusters bounds memory. Later causes are counted together, by failure code.
	maxClusters = 200
	// maxMembers is how many cases a cluster names.
	maxMembers = 10
)

// Run explains a run. Status and SourcedFromMaster are constants of the Integrator API.
type Run struct {
	RunID             string           `json:"run_id"`
	Status            string           `json:"status"`
	SourcedFromMaster bool             `json:"sourced_from_master"`
	RunStatus         record.RunStatus `json:"run_status"`
	Planned           int              `json:"planned"`
	Totals            record.Totals    `json:"totals"`
	// Analysis is that of the largest cluster, or of the case that was asked for.
	Analysis *Analysis  `json:"analysis"`
	Clusters []*Cluster `json:"clusters"`
}

// Cluster is the cases that went wrong in one way.
type Cluster struct {
	FailureCode record.Code `json:"failure_code"`
	Count       int         `json:"count"`
	Cause       Cause       `json:"cause"`
	Title       string      `json:"title"`
	Cases       []Member    `json:"cases"`    // the first few
	Example     *Analysis   `json:"analysis"` // of the first
}

// Member is a case of a cluster.
type Member struct {
	Ordinal    int    `json:"ordinal"`
	ScenarioID string `json:"scenario_id"`
	Case       string `json:"case"`
}

// Explain clusters a run's failures by cause, largest first. The records of cases that passed may be left out.
func Explain(ctx context.Context, run record.Stored) (*Run, error) {
	r := newRun(run.Run)
	known := map[[2]string]*Cluster{}
	for line, err := range run.Lines(ctx) {
		if err != nil {
			return nil, err
		}
		if run.Run.Kind == record.InspectionRun {
			r.Clusters = nil // each case is a retry of the one before, and the last counts
			clear(known)
		} else if Passed(line) {
			continue
		}
		c, err := record.DecodeCase(line)
		if err != nil {
			return nil, err
		}
		if r.Analysis = Case(c); c.Verdict != record.Pass {
			r.add(r.Analysis, known)
		}
	}
	slices.SortStableFunc(r.Clusters, func(a, b *Cluster) int { return cmp.Compare(b.Count, a.Count) })
	if len(r.Clusters) > 0 {
		r.Analysis = r.Clusters[0].Example
	} else if r.Analysis == nil {
		r.Analysis = withoutFailures(run.Run)
	}
	return r, nil
}

// One explains a run by one of its cases.
func One(run record.Run, c *record.Case) *Run {
	r := newRun(run)
	if r.Analysis = Case(c); c.Verdict != record.Pass {
		r.add(r.Analysis, map[[2]string]*Cluster{})
	}
	return r
}

func newRun(run record.Run) *Run {
	return &Run{RunID: run.ID, Status: "explained", RunStatus: run.Status, Planned: run.Planned, Totals: run.Totals}
}

// Passed reads a record's verdict without decoding it. A case's own verdict is the first in its record, and quotes in text are escaped.
func Passed(line []byte) bool {
	_, verdict, _ := bytes.Cut(line, []byte(`"verdict":`))
	return bytes.HasPrefix(verdict, []byte(`"pass"`))
}

func (r *Run) add(a *Analysis, known map[[2]string]*Cluster) {
	cause, key := a.Cause, [2]string{string(a.FailureCode), a.title}
	if known[key] == nil && len(known) >= maxClusters {
		cause, key[1] = Unknown, "other causes"
	}
	cluster := known[key]
	if cluster == nil {
		cluster = &Cluster{FailureCode: a.FailureCode, Cause: cause, Title: key[1], Example: a}
		known[key], r.Clusters = cluster, append(r.Clusters, cluster)
	}
	if cluster.Count++; len(cluster.Cases) < maxMembers {
		cluster.Cases = append(cluster.Cases, Member{a.Ordinal, a.ScenarioID, a.Case})
	}
}

func withoutFailures(run record.Run) *Analysis {
	a := &Analysis{Ordinal: -1, Index: -1, FailureCode: record.Success, Cause: None, Confidence: recorded}
	switch {
	case run.Passed():
		a.RootCause, a.Suggestion = "Every case passed.", "Nothing needs mending."
	case run.Totals.Passed < run.Totals.Total:
		a.FailureCode, a.Cause, a.Confidence = record.UnknownFailure, Unknown, 0
		a.RootCause, a.Suggestion = "The run counts cases that did not pass, but their records are not there.", "Check the run with agentv verify."
	default:
		a.FailureCode = record.PartialPass
		a.RootCause = fmt.Sprintf("No case has failed, but the run is %s: %d of %d cases were played.", run.Status, run.Totals.Total, run.Planned)
		a.Suggestion = "Let the run finish or, if it was stopped, play the rest with agentv run --resume."
	}
	return a
}
