package report

import (
	"fmt"
	"strings"
	"unicode"

	"agentv/internal/record"
)

// These keep a page under the 65,536 characters of a pull request's comment.
const (
	maxRows     = 15
	maxCellText = 200
	maxFactText = 400
)

// Table is the first rows of a list, as plain text. Total counts them all.
type Table struct {
	Title  string
	Header []string
	Rows   [][]string
	Total  int
}

func newTable[T any](title string, header []string, items []T, limit int, row func(T) []string) Table {
	t := Table{Title: title, Header: header, Total: len(items)}
	for _, item := range items[:min(len(items), limit)] {
		t.Rows = append(t.Rows, row(item))
	}
	return t
}

// page builds Markdown. Text from scenarios and agents enters only through code.
type page struct{ strings.Builder }

func (p *page) paragraph(format string, args ...any) { fmt.Fprintf(p, format+"\n\n", args...) }

func (p *page) tables(tables ...Table) {
	for _, t := range tables {
		if t.Total == 0 {
			continue
		}
		p.paragraph("### %s", t.Title)
		p.WriteString("| " + strings.Join(t.Header, " | ") + " |\n" + strings.Repeat("|---", len(t.Header)) + "|\n")
		for _, row := range t.Rows {
			for _, cell := range row {
				p.WriteString("| " + strings.ReplaceAll(code(cell, maxCellText), "|", `\|`) + " ")
			}
			p.WriteString("|\n")
		}
		p.WriteString("\n")
		if more := t.Total - len(t.Rows); more > 0 {
			p.paragraph("…and %d more.", more)
		}
	}
}

func (p *page) facts(facts []Fact) {
	for _, fact := range facts[:min(len(facts), maxRows)] {
		if fact.Text != "" {
			p.WriteString("- " + fact.Name + ": " + code(fact.Text, maxFactText) + "\n")
		}
	}
	p.WriteString("\n")
}

// code makes a code span, in which markup, links and @mentions have no effect.
func code(text string, limit int) string {
	words := strings.FieldsFunc(record.Clip(text, limit), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	if len(words) == 0 {
		return ""
	}
	// A longer fence would hold backticks too, but its length would be the agent's to choose.
	return "`" + strings.ReplaceAll(strings.Join(words, " "), "`", "'") + "`"
}
