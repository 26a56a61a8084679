package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"agentv/internal/app"
	"agentv/internal/insight/gate"
	"agentv/internal/insight/stats"
	"agentv/internal/insight/view"
	"agentv/internal/record"
	"agentv/internal/record/store"
)

const (
	maxRunChoices = 200
	maxChanges    = 200
)

// comparePage starts from the newest run, and from the run before it of the same scenarios.
func (c *console) comparePage(r *http.Request) (reply, error) {
	runs, err := c.app.Runs(r.Context(), store.RunFilter{Kind: record.EvaluationRun, Limit: maxRunChoices})
	if err != nil {
		return nil, err
	}
	runs = slices.DeleteFunc(runs, func(run record.Run) bool { return run.Status == record.Running })
	baseline, after := r.FormValue("baseline"), r.FormValue("run")
	if ticked := r.Form["run"]; len(ticked) > 1 { // in the list of runs, which has the newest first
		return redirect{to: compareLink(ticked[len(ticked)-1], ticked[0])}, nil
	}
	for _, id := range []string{after, baseline} {
		if id != "" && !slices.ContainsFunc(runs, func(run record.Run) bool { return run.ID == id }) {
			_, run, err := c.app.StoredRun(r.Context(), id)
			if err != nil {
				return nil, err
			}
			runs = append(runs, run)
		}
	}
	if baseline == "" || after == "" {
		if guessed, newer := guessPair(runs, after); guessed != "" {
			return redirect{to: compareLink(cmp.Or(baseline, guessed), newer)}, nil
		}
	}
	return page{name: "compare", Section: "compare", Title: "Compare", Data: runs}, nil
}

func guessPair(runs []record.Run, after string) (baseline, run string) {
	at := max(0, slices.IndexFunc(runs, func(run record.Run) bool { return run.ID == after }))
	if at+1 >= len(runs) {
		return "", ""
	}
	older := runs[at+1:]
	alike := max(0, slices.IndexFunc(older, func(run record.Run) bool { return run.Name == runs[at].Name }))
	return older[alike].ID, runs[at].ID
}

func compareLink(baseline, run string) string {
	return "/compare?" + url.Values{"baseline": {baseline}, "run": {run}}.Encode()
}

// changeList is the scenarios that changed in one way.
type changeList struct {
	Title, Tone string
	Total       int
	Rows        []changeRow
}

type changeRow struct {
	stats.Change
	Link string
}

func (c *console) changesPart(r *http.Request) (reply, error) {
	before, after, err := c.comparedRuns(r)
	if err != nil {
		return nil, err
	}
	contrast, err := c.contrasts.get(r.Context(), compareLink(before.ID, after.ID), versionOf(before)+versionOf(after),
		func(ctx context.Context) (*gate.Contrast, error) {
			return c.app.Compare(ctx, app.RunRef{ID: before.ID}, app.RunRef{ID: after.ID})
		})
	if err != nil {
		return nil, err
	}
	data := struct {
		*gate.Contrast
		Lists []changeList
	}{Contrast: contrast}
	list := func(title, tone string, changes []stats.Change) {
		l := changeList{Title: title, Tone: tone, Total: len(changes)}
		for _, change := range changes[:min(len(changes), maxChanges)] {
			query := url.Values{"baseline": {before.ID}, "run": {after.ID}, "scenario": {change.ScenarioID},
				"source": {change.Source}, "row": {strconv.Itoa(change.Row)}, "mutation": {change.Mutation}}
			if tone == "pass" {
				query.Set("mended", "1")
			}
			l.Rows = append(l.Rows, changeRow{change, "/compare/case?" + query.Encode()})
		}
		if l.Total > 0 {
			data.Lists = append(data.Lists, l)
		}
	}
	if compared := contrast.Comparison; compared != nil {
		list("New policy violations", "fail", compared.NewViolations)
		list("Broke", "fail", compared.Broke)
		list("Vanished", "error", compared.Vanished)
		list("Mended", "pass", compared.Mended)
		list("Added", "none", compared.Added)
	}
	return part{"compare", "changes", data}, nil
}

func (c *console) comparedRuns(r *http.Request) (before, after record.Run, err error) {
	if r.FormValue("baseline") == "" || r.FormValue("run") == "" {
		return before, after, app.Inputf("name a baseline and a run")
	}
	if _, before, err = c.app.StoredRun(r.Context(), r.FormValue("baseline")); err == nil {
		_, after, err = c.app.StoredRun(r.Context(), r.FormValue("run"))
	}
	return before, after, err
}

// side is one run's case of a scenario. Case is nil if the run has none.
type side struct {
	Name, RunID string
	Case        *view.Case
}

// sideBySidePage shows an attempt that passed beside one that did not, where the runs have both.
func (c *console) sideBySidePage(r *http.Request) (reply, error) {
	before, after, err := c.comparedRuns(r)
	if err != nil {
		return nil, err
	}
	subject := stats.Subject{ScenarioID: r.FormValue("scenario"), Source: r.FormValue("source"), Row: numberIn(r, "row", 0), Mutation: r.FormValue("mutation")}
	wanted := [2]record.Verdict{record.Pass, record.Fail}
	if r.Form.Has("mended") {
		slices.Reverse(wanted[:])
	}
	sides := []side{{Name: "Baseline", RunID: before.ID}, {Name: "Now", RunID: after.ID}}
	for i, run := range []record.Run{before, after} {
		if sides[i].Case, err = c.caseOf(r.Context(), run, subject, wanted[i]); err != nil {
			return nil, err
		}
	}
	if sides[0].Case == nil && sides[1].Case == nil {
		return nil, fmt.Errorf("scenario %q %w in either run", subject.Label(), app.ErrNotFound)
	}
	return page{name: "sides", Section: "compare", Title: subject.Label(), Data: sides}, nil
}

// caseOf picks among a subject's cases: one from the same file if there is one, then one that went as wanted.
func (c *console) caseOf(ctx context.Context, run record.Run, subject stats.Subject, wanted record.Verdict) (*view.Case, error) {
	db, err := c.app.Store(ctx)
	if err != nil {
		return nil, err
	}
	const sameFile, sameOutcome = 2, 1
	best, bestFit := -1, -1
	for head, err := range db.Stored(run, store.CaseFilter{ScenarioID: subject.ScenarioID}).Heads(ctx) {
		if err != nil {
			return nil, err
		}
		fit := 0
		if head.Source == subject.Source {
			fit += sameFile
		}
		if (head.Verdict == record.Pass) == (wanted == record.Pass) {
			fit += sameOutcome
		}
		if head.ScenarioID == subject.ScenarioID && head.Row == subject.Row && head.Mutation == subject.Mutation && fit > bestFit {
			best, bestFit = head.Ordinal, fit
		}
		if bestFit == sameFile+sameOutcome {
			break
		}
	}
	if best < 0 {
		return nil, nil
	}
	line, err := db.Record(ctx, run.ID, best)
	if err != nil {
		return nil, err
	}
	played, err := record.DecodeCase(line)
	if err != nil {
		return nil, err
	}
	return view.NewCase(played, view.Links{Run: runLink(run.ID)}, view.AtTrigger), nil
}
