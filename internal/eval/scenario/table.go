package scenario

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"agentv/internal/document"
)

func tableRows(path string, columns []column) iter.Seq2[map[string]any, error] {
	return func(yield func(map[string]any, error) bool) {
		h, err := findHeader(path, columns)
		if err != nil {
			yield(nil, err)
		}
		if h.line == 0 {
			return
		}
		keys, err := h.keys(columns)
		if err != nil {
			yield(nil, &document.Error{File: path, Line: h.line, Err: err})
			return
		}
		var around margins
		for record, err := range records(path, h.separator, h.lastLine+1) {
			if err != nil {
				yield(nil, err)
				return
			}
			// Exports that were joined end to end repeat their header.
			if filled := trimEmpty(record.cells); len(filled) == 0 || (len(filled) > 1 && slices.Equal(filled, h.names)) {
				continue
			}
			row, err := makeRow(keys, record.cells, h.line)
			if err == nil {
				err = around.check(record.cells[:len(keys)])
			}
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
