package report

import (
	"context"
	"io"

	"agentv/internal/insight/stats"
	"agentv/internal/record"
)

func (r *Report) writeMarkdown(ctx context.Context, w io.Writer) error {
	var p page
	p.paragraph("## agentv: %s", r.Outcome())
	if !r.Complete() {
		p.paragraph("**%s**", r.shortfall())
	}
	p.paragraph("**%v** in run %s.", r.Summary.Totals, code(r.Run.ID))
	p.facts(r.facts())
	if !r.Summary.AllPassed() {
		if err := r.listFailures(ctx, &p); err != nil {
			return err
		}
	}
	p.groups("Industry", r.Summary.ByIndustry)
	p.groups("Tag", r.Summary.ByTag)
	_, err := io.WriteString(w, p.String())
	return err
}

func (r *Report) facts() []Fact {
	return append([]Fact{{"scenarios", r.Run.Name}, {"agent", r.Run.Agent}, {"commit", r.Run.GitCommit}}, Facts(r.Summary)...)
}

func (p *page) facts(facts []Fact) {
	for _, fact := range facts[:min(len(facts), maxRows)] {
		if fact.Text != "" {
			p.WriteString("- " + fact.Name + ": " + code(fact.Text) + "\n")
		}
	}
	p.WriteString("\n")
}

func (p *page) groups(title string, groups []stats.Group) {
	rows := GroupRows(title, groups)
	for _, row := range rows[1:] {
		row[0] = code(row[0])
	}
	p.table(rows, len(groups))
}

func (r *Report) listFailures(ctx context.Context, p *page) error {
	rows := [][]string{{"Case", "Verdict", "Code", "Reason"}}
	for head, err := range r.Heads(ctx) {
		if err != nil {
			return err
		}
		if head.Verdict != record.Pass {
			rows = append(rows, []string{code(head.Label()), code(string(head.Verdict)), code(string(head.FailureCode)), code(head.Reason)})
		}
		if len(rows) > maxRows {
			break
		}
	}
	p.table(rows, r.Summary.Total-r.Summary.Passed)
	return nil
}
