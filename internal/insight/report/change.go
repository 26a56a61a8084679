package report

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"agentv/internal/config"
	"agentv/internal/insight/gate"
	"agentv/internal/insight/stats"
	"agentv/internal/record"
	"agentv/internal/record/seal"
	"agentv/internal/value"
)

// Changes presents a comparison or a gate's decision, for a terminal or a pull request.
type Changes struct {
	Title    string
	Reasons  []gate.Reason
	contrast *gate.Contrast
	failing  []stats.Change
	whole    any // what the JSON holds
}

// OfComparison presents two runs side by side.
func OfComparison(c *gate.Contrast) Changes {
	title := "not compared"
	if c.Comparison != nil {
		title = fmt.Sprintf("%d broke, %d mended, %d vanished, %d added",
			len(c.Comparison.Broke), len(c.Comparison.Mended), len(c.Comparison.Vanished), len(c.Comparison.Added))
	}
	return Changes{Title: title, Reasons: c.Gaps(), contrast: c, whole: c}
}

// OfDecision presents what a gate decided.
func OfDecision(d *gate.Decision) Changes {
	title := "the gate " + string(d.Outcome)
	if d.Outcome == gate.Undecided {
		title = "the gate cannot decide"
	}
	return Changes{title, d.Reasons, &d.Contrast, d.Failing, d}
}

// Facts names the runs and gives the overall change.
func (c Changes) Facts() []Fact {
	describe := func(audit seal.Audit) string {
		if !audit.Verified {
			return strings.TrimSpace(audit.Run.ID + " (not verified)")
		}
		return fmt.Sprintf("%s: %v", audit.Run.ID, audit.Run.Totals)
	}
	facts := []Fact{{"run", describe(c.contrast.Run)}}
	if c.contrast.Baseline != nil {
		facts = append(facts, Fact{"baseline", describe(*c.contrast.Baseline)})
	}
	if compared := c.contrast.Comparison; compared != nil && compared.Change != nil {
		verdict := "none beyond chance"
		if compared.SignificantDrop {
			verdict = "significant"
		}
		facts = append(facts,
			Fact{"pass rate", fmt.Sprintf("%s to %s in the scenarios that both have (%d)", stats.Percent(compared.Before.Rate()), stats.Percent(compared.After.Rate()), compared.Paired)},
			Fact{"change", compared.Change.String()},
			Fact{"overall drop", fmt.Sprintf("%s (p = %.2g)", verdict, compared.PValue)})
	}
	return facts
}

// Tables lists the scenarios that changed, up to limit rows a table.
func (c Changes) Tables(limit int) []Table {
	table := func(title string, changes []stats.Change, columns ...column) Table {
		header := []string{"Scenario"}
		for _, column := range columns {
			header = append(header, column.name)
		}
		ids := map[string]string{}
		return newTable(title, header, changes, limit, func(change stats.Change) []string {
			row := []string{change.Label()}
			if source, seen := ids[change.ScenarioID]; seen && source != change.Source {
				row[0] += " in " + change.Source
			} else {
				ids[change.ScenarioID] = change.Source
			}
			for _, column := range columns {
				row = append(row, column.cell(change))
			}
			return row
		})
	}
	before := column{"Before", func(c stats.Change) string { return c.Before.String() }}
	now := column{"Now", func(c stats.Change) string { return c.After.String() }}
	why := column{"Reason", func(c stats.Change) string { return record.Clip(c.Reason, maxCellText) }}
	compared := c.contrast.Comparison
	if compared == nil {
		return []Table{table("Not passed", c.failing, now, why)}
	}
	return []Table{
		table("New policy violations", compared.NewViolations, column{"Tools", func(c stats.Change) string { return strings.Join(c.Violations, ", ") }}),
		table("Broke", compared.Broke, before, now, column{"Drop", significance}, why),
		table("Vanished", compared.Vanished, before),
		table("Added", compared.Added, now, why),
		table("Mended", compared.Mended, before, now),
	}
}

type column struct {
	name string
	cell func(stats.Change) string
}

func significance(c stats.Change) string {
	if c.Significant {
		return fmt.Sprintf("significant, p = %.2g", c.PValue)
	}
	return fmt.Sprintf("p = %.2g", c.PValue)
}

// CheckChangesPath reports whether path ends in an extension that Changes can be written in.
func CheckChangesPath(path string) error {
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".md" && extension != ".json" {
		return fmt.Errorf("cannot tell the format of %q: a comparison's name ends in .md or .json", path)
	}
	return nil
}

// WriteFile replaces path with the JSON or, for .md, the Markdown.
func (c Changes) WriteFile(path string) error {
	return config.WriteFile(path, 0o644, func(w io.Writer) error {
		if strings.EqualFold(filepath.Ext(path), ".md") {
			_, err := io.WriteString(w, c.Markdown())
			return err
		}
		return json.MarshalWrite(w, c.whole, value.Encoding, jsontext.WithIndent("  "))
	})
}

// Markdown suits a pull request.
func (c Changes) Markdown() string {
	var p page
	p.paragraph("## agentv: %s", c.Title)
	var facts []Fact
	for _, reason := range c.Reasons {
		facts = append(facts, Fact{"**" + strings.ReplaceAll(reason.Rule, "_", " ") + "**", reason.Text})
	}
	p.facts(append(facts, c.Facts()...))
	p.tables(c.Tables(maxRows)...)
	return p.String()
}
