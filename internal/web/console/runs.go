package console

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"agentv/internal/app"
	"agentv/internal/insight/stats"
	"agentv/internal/record"
	"agentv/internal/record/store"
)

// runsPerPage also bounds the runs that the history plot reads.
const runsPerPage = 30

func runLink(id string) string { return "/runs/" + url.PathEscape(id) }

// outcomeOf is one word for a run. Only one that is complete can have passed.
func outcomeOf(run app.RunState) string {
	switch {
	case run.Status == app.StatusRunning && run.Queued:
		return "queued"
	case run.Status == app.StatusRunning && run.Paused > 0:
		return "paused"
	case run.Status != app.StatusCompleted:
		return strings.ToLower(string(run.Status))
	case run.Passed:
		return "passed"
	case run.Totals.Failed > 0:
		return "failed"
	}
	return "undecided"
}

func runFilter(r *http.Request, limit int) store.RunFilter {
	return store.RunFilter{Kind: record.EvaluationRun, Search: strings.TrimSpace(r.FormValue("q")), Before: r.FormValue("before"), Limit: limit}
}

type runRow struct {
	app.RunState
	PassRate float64
}

func (c *console) runsPage(r *http.Request) (reply, error) {
	states, err := c.app.RunStates(r.Context(), runFilter(r, runsPerPage+1))
	if err != nil {
		return nil, err
	}
	var data struct {
		Runs          []runRow
		Next, Version string
	}
	if len(states) > runsPerPage {
		states, data.Next = states[:runsPerPage], states[runsPerPage-1].ID
	}
	refresh, plotted := whileIdle, sha256.New()
	for _, state := range states {
		data.Runs = append(data.Runs, runRow{state, stats.Count{Passed: state.Totals.Passed, Total: state.Totals.Total}.Rate()})
		if state.Status == app.StatusRunning {
			refresh = whileRunning
		} else {
			fmt.Fprintln(plotted, state.ID, state.Status)
		}
	}
	data.Version = fmt.Sprintf("%.6x", plotted.Sum(nil))
	return page{name: "runs", Section: "runs", Title: "Runs", Refresh: refresh, Data: data}, nil
}

// point is a run in the history plot. Its figures are shares of the plot's size, from the top left.
type point struct {
	Run            record.Run
	Summary        stats.Summary
	X, Y, Top, Low float64
	Before         *point // the run before it of the same scenarios
}

// historyPart plots the complete runs of a page. The interval allows for repeated attempts, so it needs each run's summary.
func (c *console) historyPart(r *http.Request) (reply, error) {
	runs, err := c.app.Runs(r.Context(), runFilter(r, runsPerPage))
	if err != nil {
		return nil, err
	}
	runs = slices.DeleteFunc(runs, func(run record.Run) bool { return run.Status != record.Complete })
	slices.Reverse(runs)
	var points []*point
	latest := map[string]*point{}
	for i, run := range runs {
		summary, err := c.summary(r.Context(), run)
		if errors.Is(err, record.ErrDamaged) {
			continue // its own page says so
		}
		if err != nil || r.Context().Err() != nil {
			return nil, cmp.Or(err, r.Context().Err())
		}
		x := (float64(i) + 0.5) / float64(len(runs))
		latest[run.Name] = &point{run, summary, x, 1 - summary.PassRate, 1 - summary.Interval.High, 1 - summary.Interval.Low, latest[run.Name]}
		points = append(points, latest[run.Name])
	}
	return part{"runs", "history", points}, nil
}
