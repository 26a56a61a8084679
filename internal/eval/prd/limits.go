package prd

import (
	"fmt"
	"strings"
)

// The Markdown parser's work grows with the square of these, or with their product.
const (
	maxLines   = 10000
	maxNesting = 64
	maxColumns = 32
	maxLinks   = 1000
	maxMarks   = 10000 // runs of *, _ and [
)

func checkMarkup(lines []string) error {
	var links, marks int
	for i, line := range lines {
		links += strings.Count(line, "](")
		for at := range len(line) {
			if strings.IndexByte("*_[", line[at]) >= 0 && (at == 0 || line[at-1] != line[at]) {
				marks++
			}
		}
		opening, columns := patterns().opening.FindString(line), 0
		if strings.Trim(line[len(opening):], "|-: \t") == "" {
			columns = strings.Count(line, "|") - 1
		}
		nesting := max(strings.Count(opening, ">"), len(strings.TrimRight(opening, " \t"))/2)
		for _, limit := range []struct {
			what        string
			count, most int
		}{
			{"lines", i + 1, maxLines}, {"levels of nesting", nesting, maxNesting}, {"columns", columns, maxColumns},
			{"links", links, maxLinks}, {"marks of emphasis and brackets", marks, maxMarks},
		} {
			if limit.count > limit.most {
				return fmt.Errorf("line %d: past the limit of %d %s", i+1, limit.most, limit.what)
			}
		}
	}
	return nil
}
