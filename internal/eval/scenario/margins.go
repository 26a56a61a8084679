package scenario

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// margins spots the rows that a spreadsheet has around its data, which would otherwise be played as cases.
type margins struct {
	rows  int
	first []string
	sums  []float64
}

var (
	errUnitsRow = errors.New("the row above this one holds units, not data; remove it")
	errTotalRow = errors.New("this row adds up the rows above it; remove it")
)

func (m *margins) check(cells []string) error {
	switch m.rows++; {
	case m.rows == 1:
		m.first, m.sums = slices.Clone(cells), make([]float64, len(cells))
	case m.rows == 2 && holdsUnits(m.first, cells):
		return errUnitsRow
	}
	labelled := m.rows > 2 && slices.ContainsFunc(cells, isTotalLabel)
	for i, cell := range cells {
		if n, isNumber := cellNumber(cell); isNumber {
			if labelled && n != 0 && math.Abs(n-m.sums[i]) < 0.005 {
				return errTotalRow
			}
			m.sums[i] += n
		}
	}
	return nil
}

func isTotalLabel(cell string) bool {
	return len(cell) < 16 && slices.Contains([]string{"total", "totals", "subtotal", "grandtotal", "sum"}, fold(strings.TrimSuffix(cell, ":")))
}

// holdsUnits reports whether a row has gaps, and otherwise only short words that stand above numbers.
func holdsUnits(row, below []string) bool {
	for i, cell := range row {
		if _, aboveNumber := cellNumber(below[i]); cell != "" && (!aboveNumber || len(cell) > 8 || strings.ContainsAny(cell, "0123456789")) {
			return false
		}
	}
	return slices.Contains(row, "")
}

func cellNumber(cell string) (float64, bool) {
	if cell == "" || cell[len(cell)-1] < '0' || cell[len(cell)-1] > '9' {
		return 0, false
	}
	n, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	return n, err == nil
}
