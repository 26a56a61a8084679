package console

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentv/internal/app"
	"agentv/internal/insight/explain"
	"agentv/internal/insight/stats"
	"agentv/internal/insight/view"
	"agentv/internal/inspection/ledger"
	"agentv/internal/record"
	"agentv/internal/record/seal"
	"agentv/internal/record/store"
)

// auditLife is how long a verification is reused. An open page asks again every 30 s,
// so it cannot call changed records verified for more than a minute.
const auditLife = 20 * time.Second

type runData struct {
	app.RunState
	Commit   string
	Version  string
	Overview *view.Overview // nil if it has to be loaded
	Cases    []view.Row
	Next     string
}

func (c *console) runPage(r *http.Request) (reply, error) {
	ctx := r.Context()
	// The state comes first: once it says that the run has stopped, whatever is read later is final.
	state, err := c.app.RunState(ctx, r.PathValue("run"))
	if err != nil {
		return nil, err
	}
	db, run, err := c.app.StoredRun(ctx, state.ID)
	if err != nil {
		return nil, err
	}
	if run.Kind == record.InspectionRun {
		if entry, err := ledger.Find(ctx, db.Reader, run.ID); err == nil && entry.RecordID == run.ID {
			return redirect{to: inspectionLink(run.ID)}, nil
		}
	}
	data := runData{RunState: state, Commit: run.GitCommit, Version: versionOf(run)}
	if data.Cases, data.Next, err = listCases(r, db, run); err != nil {
		return nil, err
	}
	summary, summarized := c.summaries.peek(run.ID, data.Version)
	if clusters, explained := c.clusters.peek(run.ID, data.Version); summarized && explained {
		data.Overview = &view.Overview{Summary: summary, Clusters: clusters, Links: view.Links{Run: runLink(run.ID)}}
	}
	p := page{name: "run", Section: "runs", Title: run.ID, Data: data}
	switch state.Status {
	case app.StatusRunning:
		p.Refresh = whileRunning
	case app.StatusStalled:
		p.Refresh = whileIdle
	}
	return p, nil
}

func listCases(r *http.Request, db *store.Store, run record.Run) (rows []view.Row, next string, err error) {
	filter := store.CaseFilter{From: numberIn(r, "from", 0), FailureCode: record.Code(r.FormValue("code"))}
	switch verdict := record.Verdict(r.FormValue("verdict")); {
	case verdict == "not_passed":
		filter.NotPassed = true
	case verdict == record.Pass && run.Totals.Passed == 0:
		return nil, "", nil
	default:
		// Saying so as well lets the store use its index of such cases.
		filter.Verdict, filter.NotPassed = verdict, verdict != record.Pass && (verdict != "" || filter.FailureCode != "")
	}
	search := caseSearch{strings.Fields(strings.ToLower(r.FormValue("q"))), r.FormValue("mutation")}
	if len(search.words) == 0 && search.mutation == "" {
		filter.Limit = pageSize + 1
	}
	for stored, err := range db.Cases(r.Context(), run.ID, filter) {
		if err != nil {
			return nil, "", err
		}
		head, err := search.match(stored.Record)
		if err != nil { // the page must still open, since it says that the seal is broken
			head = &record.Head{Ordinal: stored.Ordinal, ScenarioID: stored.ScenarioID, Verdict: record.Error, Reason: "Its record is damaged, and cannot be read."}
		}
		switch {
		case head != nil && len(rows) == pageSize:
			return rows, strconv.Itoa(stored.Ordinal), nil
		case head != nil:
			rows = append(rows, view.NewRow(head))
		}
	}
	return rows, "", nil
}

// caseSearch finds cases by what the store has no column for.
type caseSearch struct {
	words    []string // in lower case; each must be in the case's name, tags, failure code, reason or answer
	mutation string
}

// match returns the record's head, or nil.
func (s caseSearch) match(line []byte) (*record.Head, error) {
	if !s.mayMatch(line) {
		return nil, nil
	}
	head, err := record.DecodeHead(line)
	if err != nil || s.mutation != "" && head.Mutation != s.mutation {
		return nil, err
	}
	if len(s.words) == 0 {
		return head, nil
	}
	text := strings.ToLower(strings.Join(append([]string{head.Label(), string(head.FailureCode), head.Reason, head.Answer}, head.Tags...), "\n"))
	if slices.ContainsFunc(s.words, func(word string) bool { return !strings.Contains(text, word) }) {
		return nil, nil
	}
	return head, nil
}

// mayMatch spares the decoding of most records. It passes over words that JSON escapes, or that a label adds.
func (s caseSearch) mayMatch(line []byte) bool {
	if len(s.words) > 0 {
		line = bytes.ToLower(line)
	}
	return !slices.ContainsFunc(s.words, func(word string) bool {
		return !strings.ContainsAny(word, `"\()`) && !bytes.Contains(line, []byte(word))
	})
}

func (c *console) summary(ctx context.Context, run record.Run) (stats.Summary, error) {
	return c.summaries.get(ctx, run.ID, versionOf(run), func(ctx context.Context) (stats.Summary, error) {
		made, err := c.app.Report(ctx, app.RunRef{ID: run.ID})
		if err != nil {
			return stats.Summary{}, err
		}
		return made.Summary, nil
	})
}

func (c *console) overviewPart(r *http.Request) (reply, error) {
	_, run, err := c.app.StoredRun(r.Context(), r.PathValue("run"))
	if err != nil {
		return nil, err
	}
	overview := view.Overview{Links: view.Links{Run: runLink(run.ID)}}
	if overview.Summary, err = c.summary(r.Context(), run); err != nil {
		return nil, err
	}
	overview.Clusters, err = c.clusters.get(r.Context(), run.ID, versionOf(run), func(ctx context.Context) ([]*explain.Cluster, error) {
		explained, err := c.app.Explain(ctx, app.RunRef{ID: run.ID})
		if err != nil {
			return nil, err
		}
		for _, cluster := range explained.Clusters {
			cluster.Example.Trigger = nil // it would keep the whole case in memory
		}
		return explained.Clusters, nil
	})
	return part{"run", "overview", overview}, err
}

func (c *console) proofPart(r *http.Request) (reply, error) {
	_, run, err := c.app.StoredRun(r.Context(), r.PathValue("run"))
	if err != nil {
		return nil, err
	}
	if run.Status == record.Running {
		return part{"run", "unsealed", nil}, nil
	}
	if r.Form.Has("again") {
		c.audits.forget(run.ID)
	}
	audit, err := c.audits.get(r.Context(), run.ID, versionOf(run), func(ctx context.Context) (seal.Audit, error) {
		return c.app.Verify(ctx, app.RunRef{ID: run.ID})
	})
	return part{"run", "proof", struct {
		seal.Audit
		ID string
	}{audit, run.ID}}, err
}

func (c *console) cancelRun(r *http.Request) (reply, error) {
	id := r.PathValue("run")
	return redirect{to: runLink(id)}, c.app.Cancel(r.Context(), id)
}
