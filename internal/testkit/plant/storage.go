// Package plant stands in for what surrounds the agent service in tests: a storage API, a real broker and a client.
package plant

import (
	"cmp"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"testing"

	"agentv/internal/testkit"
)

// Row is a detection.
type Row struct {
	ID         int64   `json:"id"`
	FrameID    int     `json:"frame_id"`
	Label      string  `json:"label"`
	Confidence float64 `json:"confidence"`
	X          int     `json:"x"`
	Y          int     `json:"y"`
	Width      int     `json:"width"`
	Height     int     `json:"height"`
}

// Rows are detections with rising ids.
type Rows []Row

// Add appends n detections with the next ids, which start at 1.
func (rows Rows) Add(n int, label string, confidence float64) Rows {
	for range n {
		rows = append(rows, Row{int64(len(rows) + 1), len(rows) / 2, label, confidence, 10, 10, 50, 50})
	}
	return rows
}

// Detections returns n detections of one class.
func Detections(n int, label string, confidence float64) Rows {
	return Rows{}.Add(n, label, confidence)
}

func number(query url.Values, name string, otherwise int64) int64 {
	if n, err := strconv.ParseInt(query.Get(name), 10, 64); err == nil {
		return n
	}
	return otherwise
}

func (rows Rows) within(query url.Values) Rows {
	after := func(id int64) int {
		i, found := slices.BinarySearchFunc(rows, id, func(r Row, id int64) int { return cmp.Compare(r.ID, id) })
		if found {
			i++
		}
		return i
	}
	low := after(number(query, "min_id", -1))
	return rows[low:max(low, after(number(query, "max_id", math.MaxInt64)))]
}

// List answers GET /detections.
func (rows Rows) List(query url.Values) Rows {
	found := slices.SortedStableFunc(slices.Values(rows.within(query)), func(a, b Row) int { return cmp.Compare(b.Confidence, a.Confidence) })
	return found[:min(int64(len(found)), number(query, "limit", math.MaxInt64))]
}

// Counts returns the rows of each label in a query's range.
func (rows Rows) Counts(query url.Values) map[string]int {
	counts := map[string]int{}
	for _, row := range rows.within(query) {
		counts[row.Label]++
	}
	return counts
}

// Summary answers GET /detections/summary.
func (rows Rows) Summary(query url.Values) testkit.M {
	var classes []testkit.M
	counts := rows.Counts(query)
	for _, label := range slices.Sorted(maps.Keys(counts)) {
		classes = append(classes, testkit.M{"label": label, "count": counts[label]})
	}
	return testkit.M{"by_class": classes}
}

// The storage's routes.
const (
	ListRoute      = "GET /detections"
	SummaryRoute   = "GET /detections/summary"
	WatermarkRoute = "GET /detections/max_id"
)

// Serve makes a mock answer from the rows. It has no watermark.
func (rows Rows) Serve(mock *testkit.Mock) *testkit.Mock {
	return mock.On(ListRoute, func(r testkit.Request) any { return rows.List(r.URL.Query()) }).
		On(SummaryRoute, func(r testkit.Request) any { return rows.Summary(r.URL.Query()) })
}

// Storage starts a storage API over the rows.
func (rows Rows) Storage(t testing.TB) *testkit.Mock { return rows.Serve(testkit.NewMock(t)) }
