package scenario

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentv/internal/document"
)

// How far down the header may stand, below a title and notes.
const (
	headerSearchLines = 50
	headerSearchBytes = 256 << 10
)

// header is the record of a CSV or TSV file that names its columns.
type header struct {
	line, lastLine int
	separator      string // empty in a file of one column
	names          []string
	matches        int  // how many of the scenario's columns it names
	headsRows      bool // the next record has as many cells
}

// separatorLine is how Excel is told a file's separator.
var separatorLine = regexp.MustCompile(`(?i)^"?sep=([^"])"?[,;\s]*$`)

// findHeader picks, near the top, the line and the separator that name the most of the scenario's columns.
// Its line is 0 if the file has no text.
func findHeader(path string, columns []column) (best header, err error) {
	lines, firstLine, err := topLines(path)
	if err != nil || len(lines) == 0 {
		return best, err
	}
	separators := []string{"", ",", ";", "\t", "|"}
	if strings.EqualFold(filepath.Ext(path), ".tsv") {
		separators = []string{"", "\t", ",", ";", "|"}
	}
	if match := separatorLine.FindStringSubmatch(lines[0]); match != nil {
		separators, lines[0] = match[1:], ""
	}
	for i := range lines {
		candidate := readHeader(lines[i:], firstLine+i, separators, columns)
		// A title is one cell, and may well be the name of a column. Under a header, rows have its width.
		underTitle := len(best.names) == 1 && len(candidate.names) > 1 && candidate.headsRows
		if len(candidate.names) > 0 && (best.line == 0 || candidate.matches > best.matches || (candidate.matches == best.matches && underTitle)) {
			best = candidate
		}
	}
	return best, nil
}

// topLines returns the lines in which a header is looked for, from the first that has text.
func topLines(path string) (lines []string, firstLine int, err error) {
	size := 0
	for line, err := range document.Lines(path) {
		if err != nil {
			return nil, 0, err
		}
		if len(lines) == 0 && len(bytes.Trim(line.Text, " \t,;")) == 0 {
			continue
		}
		lines, size = append(lines, string(line.Text)), size+len(line.Text)
		if firstLine = line.Number - len(lines) + 1; len(lines) == headerSearchLines || size > headerSearchBytes {
			break
		}
	}
	return lines, firstLine, nil
}

// readHeader reads the first record of lines with the separator that suits it best.
func readHeader(lines []string, firstLine int, separators []string, columns []column) (best header) {
	bestWidth := 0
	for _, separator := range separators {
		cells, used := firstRecord(lines, separator)
		h := header{line: firstLine, lastLine: firstLine + used - 1, separator: separator, names: trimEmpty(cells)}
		folded := map[string]bool{}
		for _, name := range h.names {
			folded[fold(name)] = true
		}
		for _, c := range columns {
			if folded[fold(c.Name)] {
				h.matches++
			}
		}
		if h.matches > best.matches || (h.matches == best.matches && len(cells) > bestWidth) {
			below := slices.DeleteFunc(slices.Clone(lines[used:]), func(line string) bool { return strings.TrimSpace(line) == "" })
			next, _ := firstRecord(below, separator)
			h.headsRows = len(next) == len(cells)
			best, bestWidth = h, len(cells)
		}
	}
	return best
}

// firstRecord returns nothing if the lines do not start with a whole record.
func firstRecord(lines []string, separator string) (cells []string, linesUsed int) {
	split := splitter{separator: separator}
	for i, line := range lines {
		if whole, err := split.feed(line); err != nil {
			break
		} else if whole {
			return split.cells, i + 1
		}
	}
	return nil, 0
}

// keys lists the names under which each cell goes into a row: the scenario's spellings of its column, else the header's.
func (h header) keys(columns []column) ([][]string, error) {
	keys := make([][]string, len(h.names))
	exact, loose := map[string]int{}, map[string][]int{}
	for i, name := range h.names {
		if _, repeated := exact[name]; repeated && name != "" {
			return nil, fmt.Errorf("the header names the column %q twice", name)
		}
		exact[name], loose[fold(name)] = i, append(loose[fold(name)], i)
	}
	for _, c := range columns {
		found := loose[fold(c.Name)]
		if i, ok := exact[c.Name]; ok {
			found = []int{i}
		}
		switch {
		case len(found) == 1:
			keys[found[0]] = append(keys[found[0]], c.Name)
		case len(found) > 1:
			return nil, fmt.Errorf("row.%s could be the column %q or %q", c.Name, h.names[found[0]], h.names[found[1]])
		case c.Required:
			return nil, fmt.Errorf("the scenario uses row.%s, but the header has no such column; it has: %.300s", c.Name, strings.Join(h.names, ", "))
		}
	}
	for i, name := range h.names {
		if keys[i] == nil && name != "" {
			keys[i] = []string{name}
		}
	}
	return keys, nil
}
