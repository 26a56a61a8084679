// Package detections reads windows of detections from a storage API, and is such an API on the embedded store.
// Start with Read.
package detections

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"

	"agentv/internal/inspection/outcome"
	"agentv/internal/record"
)

// Source answers as the storage API does. Its errors are *outcome.Failure.
type Source interface {
	// Watermark returns the highest id so far, or nil if the storage does not tell.
	Watermark(ctx context.Context) (*int64, error)
	// Summary returns the JSON that sums up a range by class.
	Summary(ctx context.Context, ids Range) ([]byte, error)
	// Rows hands read a JSON array of detections. After a passing fault it calls read again with a new one.
	Rows(ctx context.Context, query Query, read func(io.Reader) error) error
}

// Range holds the ids with Min < id <= Max. A nil bound is open.
type Range struct {
	Min *int64 `json:"min_id"`
	Max *int64 `json:"max_id"`
}

func (r Range) String() string {
	low, high := "start", "end"
	if r.Min != nil {
		low = strconv.FormatInt(*r.Min, 10)
	}
	if r.Max != nil {
		high = strconv.FormatInt(*r.Max, 10)
	}
	return "(" + low + ", " + high + "]"
}

func (r Range) empty() bool { return r.Min != nil && r.Max != nil && *r.Min >= *r.Max }

func (r Range) holds(id int64) bool {
	return (r.Min == nil || id > *r.Min) && (r.Max == nil || id <= *r.Max)
}

func (r Range) values() url.Values {
	values := url.Values{}
	if r.Min != nil {
		values.Set("min_id", strconv.FormatInt(*r.Min, 10))
	}
	if r.Max != nil {
		values.Set("max_id", strconv.FormatInt(*r.Max, 10))
	}
	return values
}

// Query selects detections. Empty fields select all.
type Query struct {
	Range
	Label         string  `json:"label"`
	MinConfidence float64 `json:"min_confidence"`
	Limit         int64   `json:"limit"`
}

func (q Query) values() url.Values {
	values := q.Range.values()
	if q.Label != "" {
		values.Set("label", q.Label)
	}
	if q.MinConfidence != 0 {
		values.Set("min_confidence", strconv.FormatFloat(q.MinConfidence, 'f', -1, 64))
	}
	if q.Limit != 0 {
		values.Set("limit", strconv.FormatInt(q.Limit, 10))
	}
	return values
}

// Fold is the form in which labels are compared.
func Fold(label string) string { return strings.ToLower(strings.TrimSpace(label)) }

// The types of failure.
const (
	connectionError = "StorageConnectionError"
	httpError       = "StorageHTTPError"
	contractError   = "StorageContractError"
	behindError     = "StorageBehindError"
)

func failf(kind string, code record.Code, format string, args ...any) *outcome.Failure {
	return &outcome.Failure{Type: kind, Code: code, Message: fmt.Sprintf(format, args...)}
}

func breachf(format string, args ...any) error {
	return failf(contractError, record.ParityProtocolViolation, format, args...)
}
