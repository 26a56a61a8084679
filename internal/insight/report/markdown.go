package report

import (
	"context"
	"io"
	"strconv"

	"agentv/internal/insight/explain"
	"agentv/internal/record"
)

// maxCauses is how many clusters a page shows.
const maxCauses = 10

func (r *Report) writeMarkdown(ctx context.Context, w io.Writer) error {
	var p page
	p.paragraph("## agentv: %s", r.Outcome())
	if !r.Complete() {
		p.paragraph("**%s**", r.Shortfall())
	}
	p.paragraph("**%v** in run %s.", r.Summary.Totals, code(r.Run.ID, maxCellText))
	p.facts(r.Facts())
	if !r.Summary.AllPassed() {
		explained, err := explain.Explain(ctx, r.Stored)
		if err != nil {
			return err
		}
		failures, err := r.failures(ctx)
		if err != nil {
			return err
		}
		p.tables(causes(explained.Clusters), failures)
	}
	p.tables(Groups(r.Summary, maxRows)...)
	_, err := io.WriteString(w, p.String())
	return err
}

// Facts says what was run, and gives its statistics.
func (r *Report) Facts() []Fact {
	var facts []Fact
	for _, fact := range []Fact{{"scenarios", r.Run.Name}, {"agent", r.Run.Agent}, {"commit", r.Run.GitCommit}} {
		if fact.Text != "" {
			facts = append(facts, fact)
		}
	}
	return append(facts, Facts(r.Summary)...)
}

func causes(clusters []*explain.Cluster) Table {
	return newTable("Causes", []string{"Cases", "Cause", "Example", "Suggestion"}, clusters, maxCauses, func(c *explain.Cluster) []string {
		return []string{strconv.Itoa(c.Count), c.Title, c.Example.RootCause, c.Example.Suggestion}
	})
}

func (r *Report) failures(ctx context.Context) (Table, error) {
	t := Table{Title: "Not passed", Header: []string{"Case", "Verdict", "Code", "Reason"}, Total: r.Summary.Total - r.Summary.Passed}
	for head, err := range r.Heads(ctx) {
		if err != nil || len(t.Rows) == maxRows {
			return t, err
		}
		if head.Verdict != record.Pass {
			t.Rows = append(t.Rows, []string{head.Label(), string(head.Verdict), string(head.FailureCode), head.Reason})
		}
	}
	return t, nil
}
