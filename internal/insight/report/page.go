package report

import (
	"fmt"
	"strings"
	"unicode"

	"agentv/internal/record"
)

// These keep a page under the 65,536 characters of a pull request's comment.
const (
	maxRows     = 20
	maxCellText = 240
)

// page builds Markdown. Text from scenarios and agents enters only through code.
type page struct{ strings.Builder }

func (p *page) paragraph(format string, args ...any) { fmt.Fprintf(p, format+"\n\n", args...) }

// table takes its header as the first row, and the number of rows that there are in all.
func (p *page) table(rows [][]string, total int) {
	if len(rows) < 2 {
		return
	}
	rows = rows[:min(len(rows), maxRows+1)]
	for i, row := range rows {
		for _, cell := range row {
			p.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		p.WriteString("|\n")
		if i == 0 {
			p.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	p.WriteString("\n")
	if more := total - (len(rows) - 1); more > 0 {
		p.paragraph("…and %d more.", more)
	}
}

// code makes a code span, in which markup, links and @mentions have no effect.
func code(text string) string {
	words := strings.FieldsFunc(record.Clip(text, maxCellText), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	if len(words) == 0 {
		return ""
	}
	// A longer fence would hold backticks too, but its length would be the agent's to choose.
	return "`" + strings.ReplaceAll(strings.Join(words, " "), "`", "'") + "`"
}
