package scenario

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentv/internal/document"
)

// headerSearchLines is how many lines with text, such as a title and notes, may stand above the header.
const headerSearchLines = 30

// header is the line of a CSV or TSV file that names its columns.
type header struct {
	line      int
	separator string // empty in a file of one column
	names     []string
	matches   int // how many of the scenario's columns it names
}

func tableRows(path string, columns []Column) iter.Seq2[map[string]any, error] {
	return func(yield func(map[string]any, error) bool) {
		h, err := findHeader(path, columns)
		var keys [][]string
		if err == nil && h.line > 0 {
			if keys, err = h.keys(columns); err != nil {
				err = &document.Error{File: path, Line: h.line, Err: err}
			}
		}
		if err != nil {
			yield(nil, err)
			return
		}
		for record, err := range records(path, h.separator, h.line+1) {
			if err != nil {
				yield(nil, err)
				return
			}
			// Exports that were joined end to end repeat their header.
			if filled := trimEmpty(record.cells); len(filled) == 0 || (len(filled) > 1 && slices.Equal(filled, h.names)) {
				continue
			}
			row, err := makeRow(keys, record.cells, h.line)
			if err != nil {
				err = &document.Error{File: path, Line: record.line, Err: err}
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

// makeRow refuses a ragged row: which of its cells belongs to which column would be a guess.
func makeRow(keys [][]string, cells []string, headerLine int) (map[string]any, error) {
	if filled := len(trimEmpty(cells)); filled > len(keys) {
		return nil, fmt.Errorf("the row has %d cells, but the header on line %d has %d; put quotes around a cell that holds the separator", filled, headerLine, len(keys))
	}
	if len(cells) < len(keys) {
		return nil, fmt.Errorf("the row has only %d of the %d cells that the header on line %d has; add the empty ones, or remove the line", len(cells), len(keys), headerLine)
	}
	row := make(map[string]any, len(keys))
	for i, names := range keys {
		for _, name := range names {
			row[name] = cells[i]
		}
	}
	return row, nil
}

func trimEmpty(cells []string) []string {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// separatorLine is how Excel is told a file's separator.
var separatorLine = regexp.MustCompile(`(?i)^"?sep=([^"])"?[,;\s]*$`)

// findHeader picks the line, and the separator, that name the most of the scenario's columns.
// Its line is 0 if the file has no text.
func findHeader(path string, columns []Column) (best header, err error) {
	separators := []string{",", ";", "\t", "|"}
	if strings.EqualFold(filepath.Ext(path), ".tsv") {
		separators = []string{"\t", ",", ";", "|"}
	}
	declared, seen := false, 0
	for line, err := range document.Lines(path) {
		if err != nil {
			return header{}, err
		}
		text := string(line.Text)
		if match := separatorLine.FindStringSubmatch(text); match != nil && seen == 0 {
			separators, declared = match[1:], true
			continue
		}
		candidate := readHeader(text, separators, columns)
		if len(candidate.names) == 0 {
			continue
		}
		if candidate.line = line.Number; declared {
			candidate.separator = separators[0]
		}
		// A title is one cell, and may well be the name of a column.
		underTitle := len(best.names) == 1 && len(candidate.names) > 1 && (best.matches > 0 || len(columns) == 0 || seen == 1)
		if best.line == 0 || candidate.matches > best.matches || (candidate.matches == best.matches && underTitle) {
			best = candidate
		}
		if seen++; seen > headerSearchLines {
			break
		}
	}
	if best.line == 0 {
		return header{line: 0, separator: separators[0]}, nil
	}
	return best, nil
}

// readHeader reads a line with the separator that suits it best.
func readHeader(text string, separators []string, columns []Column) (best header) {
	bestCells := 0
	for _, separator := range append([]string{""}, separators...) {
		split := splitter{separator: separator}
		if whole, err := split.feed(text); err != nil || !whole {
			continue
		}
		h := header{separator: separator, names: trimEmpty(split.cells)}
		for _, column := range columns {
			if slices.ContainsFunc(h.names, func(name string) bool { return fold(name) == fold(column.Name) }) {
				h.matches++
			}
		}
		if h.matches > best.matches || (h.matches == best.matches && len(split.cells) > bestCells) {
			best, bestCells = h, len(split.cells)
		}
	}
	return best
}

// keys lists the names under which each cell goes into a row: the scenario's spellings of its column, else the header's.
func (h header) keys(columns []Column) ([][]string, error) {
	keys := make([][]string, len(h.names))
	exact, loose := map[string]int{}, map[string][]int{}
	for i, name := range h.names {
		if _, repeated := exact[name]; repeated && name != "" {
			return nil, fmt.Errorf("the header names the column %q twice", name)
		}
		exact[name], loose[fold(name)] = i, append(loose[fold(name)], i)
	}
	for _, column := range columns {
		found := loose[fold(column.Name)]
		if i, ok := exact[column.Name]; ok {
			found = []int{i}
		}
		switch {
		case len(found) == 1:
			keys[found[0]] = append(keys[found[0]], column.Name)
		case len(found) > 1:
			return nil, fmt.Errorf("row.%s could be the column %q or %q", column.Name, h.names[found[0]], h.names[found[1]])
		case column.Required:
			return nil, fmt.Errorf("the scenario uses row.%s, but the header has no such column; it has: %.300s", column.Name, strings.Join(h.names, ", "))
		}
	}
	for i, name := range h.names {
		if keys[i] == nil && name != "" {
			keys[i] = []string{name}
		}
	}
	return keys, nil
}

type tableRecord struct {
	line  int
	cells []string
}

// records streams the records that start at firstLine or later.
func records(path, separator string, firstLine int) iter.Seq2[tableRecord, error] {
	return func(yield func(tableRecord, error) bool) {
		split, start := splitter{separator: separator}, 0
		for line, err := range document.Lines(path) {
			if err != nil {
				yield(tableRecord{}, err)
				return
			}
			if line.Number < firstLine {
				continue
			}
			if !split.inQuotes {
				split.cells, start = split.cells[:0], line.Number
			}
			whole, err := split.feed(string(line.Text))
			if err != nil {
				yield(tableRecord{}, &document.Error{File: path, Line: start, Err: err})
				return
			}
			if whole && !yield(tableRecord{start, split.cells}, nil) {
				return
			}
		}
		if split.inQuotes {
			yield(tableRecord{}, &document.Error{File: path, Line: start, Err: errOpenQuote})
		}
	}
}

var (
	errOpenQuote  = errors.New("a quote opens here and is never closed")
	errAfterQuote = errors.New(`text follows a cell's closing quote; put the whole cell in quotes, and write each quote in it as ""`)
)

// splitter cuts lines into cells. encoding/csv either refuses the quote in `5" pipe`
// or, told to allow it, reads all the rows after an unclosed quote as one cell.
type splitter struct {
	separator string
	cells     []string
	inQuotes  bool
	quoted    []byte
}

// feed takes the next line, and reports whether it ends the record. Spaces around a cell are not part of it.
func (s *splitter) feed(line string) (whole bool, err error) {
	for more := true; more; {
		if !s.inQuotes {
			line, s.inQuotes = strings.CutPrefix(strings.TrimLeft(line, " "), `"`)
			s.quoted = s.quoted[:0]
		}
		wasQuoted := s.inQuotes
		if line = s.readQuoted(line); s.inQuotes {
			if len(s.quoted) > document.MaxBytes {
				return false, errOpenQuote
			}
			return false, nil
		}
		cell := line
		if more = s.separator != ""; more {
			cell, line, more = strings.Cut(line, s.separator)
		}
		if cell = strings.TrimSpace(cell); wasQuoted {
			if cell != "" {
				return false, errAfterQuote
			}
			cell = string(s.quoted)
		}
		s.cells = append(s.cells, cell)
	}
	return true, nil
}

// readQuoted returns what follows the closing quote.
func (s *splitter) readQuoted(line string) string {
	for s.inQuotes {
		text, rest, closed := strings.Cut(line, `"`)
		if s.quoted = append(s.quoted, text...); !closed {
			s.quoted = append(s.quoted, '\n')
			return ""
		}
		if line, s.inQuotes = strings.CutPrefix(rest, `"`); s.inQuotes {
			s.quoted = append(s.quoted, '"')
		}
	}
	return line
}
