package detections

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"net/http"
	"time"

	"agentv/internal/httpclient"
	"agentv/internal/inspection/outcome"
	"agentv/internal/record"
)

const (
	// PageRows bounds what a storage is asked for at once.
	PageRows = 20_000
	// searchParts is how finely a range is split whose rows are bunched in a small part of it.
	searchParts = 16
	maxParts    = 1024
)

// AwaitID waits until the storage has reached an id. A storage without a watermark is taken at its word.
func AwaitID(ctx context.Context, source Source, ids Range, patience Patience) error {
	if ids.Max == nil || ids.empty() {
		return nil
	}
	deadline := time.Now().Add(patience.CatchUp)
	for wait := 25 * time.Millisecond; ; wait = min(2*wait, 500*time.Millisecond) {
		reached, err := source.Watermark(ctx)
		if err != nil || reached == nil || *reached >= *ids.Max {
			return err
		}
		if time.Now().After(deadline) {
			return failf(behindError, record.ParityStateDivergence,
				"the storage has detections only up to id %d, and the event ends at %d; retry the run once they are written", *reached, *ids.Max)
		}
		if err := httpclient.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// Read reads every row of a range, page by page, and checks each page against the storage's summary.
// It returns the whole window or an error, never a part.
func Read(ctx context.Context, source Source, ids Range, selection Selection, patience Patience) (*Window, error) {
	if ids.Max == nil {
		var err error
		if ids.Max, err = source.Watermark(ctx); err != nil {
			return nil, err
		}
		if ids.Max != nil && *ids.Max <= 0 {
			ids.Max = nil // it claims to be empty, which the summary will show
		}
	}
	r := &reader{source: source, pageRows: PageRows}
	// Rows that arrive between a summary and its page make the two disagree once.
	err := patience.repeat(ctx, func() error {
		if r.window, ids.Max = newWindow(selection), cmp.Or(ids.Max, r.outgrown); ids.empty() {
			return nil
		}
		want, err := r.summary(ctx, ids)
		if err != nil {
			return err
		}
		return r.read(ctx, ids, want, false)
	}, func(err error) bool {
		failure, _ := errors.AsType[*outcome.Failure](err)
		return failure != nil && failure.Code == record.ParityStateDivergence
	})
	if err != nil {
		return nil, err
	}
	r.window.LastID = cmp.Or(ids.Max, r.window.LastID)
	return r.window, nil
}

type reader struct {
	source   Source
	window   *Window
	pageRows int64  // lowered once the storage turns out to cap its pages
	outgrown *int64 // the highest id of an open range that grew while it was read
}

func (r *reader) summary(ctx context.Context, ids Range) (counts, error) {
	body, err := r.source.Summary(ctx, ids)
	if err != nil {
		return nil, err
	}
	return parseSummary(body)
}

// read adds a range whose summary is want. The API has no offset, so a range that is too large is split by id.
func (r *reader) read(ctx context.Context, ids Range, want counts, bunched bool) error {
	total := want.total()
	if total <= r.pageRows || !ids.divisible() {
		if whole, err := r.page(ctx, ids, want); whole || err != nil {
			return err
		}
	}
	parts := (total + r.pageRows - 1) / r.pageRows
	if bunched {
		parts = max(parts, searchParts)
	}
	left := maps.Clone(want)
	split := ids.split(min(parts, maxParts), total)
	for i, part := range split {
		// The last part has what the others left, which its rows then prove.
		own, err := maps.Clone(left), error(nil)
		if i < len(split)-1 {
			if own, err = r.summary(ctx, part); err != nil {
				return err
			}
		}
		if !left.take(own) {
			return failf(contractError, record.ParityStateDivergence, "the storage's summary of %s has more rows than that of %s, which holds it", part, ids)
		}
		if len(own) > 0 {
			if err := r.read(ctx, part, own, own.total() == total); err != nil {
				return err
			}
		}
		if len(left) == 0 {
			break
		}
	}
	return nil
}

// page reads a range in one request. It reports false, with pageRows lowered, if the storage will not give so many rows.
func (r *reader) page(ctx context.Context, ids Range, want counts) (whole bool, err error) {
	total := want.total()
	query := Query{Range: ids, Limit: total + 1} // the one more shows a summary that is short
	if ids.Max == nil {
		query.Limit = max(query.Limit, r.pageRows)
	}
	var page *Window
	err = r.source.Rows(ctx, query, func(reply io.Reader) error {
		page = newWindow(r.window.Selection)
		return readRows(reply, ids, query.Limit+1, page)
	})
	limitRefused := refusedWith(err, http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity)
	switch {
	case limitRefused && query.Limit > total+1:
		r.pageRows = total + 1
		return r.page(ctx, ids, want)
	case limitRefused && total > 1 && ids.divisible():
		r.pageRows = total / 2
		return false, nil
	case err != nil:
		return false, err
	case maps.Equal(page.counts(), want):
		return true, r.window.merge(page)
	case page.Rows > 0 && page.Rows < total && ids.divisible():
		r.pageRows = page.Rows
		return false, nil
	case page.Rows > total && ids.Max == nil:
		r.outgrown = page.LastID
	}
	return false, failf(contractError, record.ParityStateDivergence,
		"the rows of %s do not add up: the storage sent %s", ids, page.counts().difference(want))
}

// bounds takes -1 for an open lower bound, since ids start at 0.
func (r Range) bounds() (low, high int64) {
	low, high = -1, math.MaxInt64
	if r.Min != nil {
		low = *r.Min
	}
	if r.Max != nil {
		high = *r.Max
	}
	return low, high
}

func (r Range) width() uint64 {
	low, high := r.bounds()
	return uint64(high) - uint64(low)
}

func (r Range) divisible() bool { return r.width() > 1 }

// split cuts a divisible range into parts of equal width. Of one that is open above, it cuts
// the stretch that the rows would fill if their ids were dense, and adds the rest as the last part.
func (r Range) split(parts, rows int64) []Range {
	low, _ := r.bounds()
	width := r.width()
	if r.Max == nil && low < math.MaxInt64/(2*searchParts) {
		width = uint64(max(rows+1, low*searchParts))
	}
	step := (width-1)/uint64(max(parts, 2)) + 1
	var split []Range
	from := r.Min
	for reach := step; reach < r.width() && reach-step < width; reach += step {
		cut := new(low + int64(reach))
		split, from = append(split, Range{from, cut}), cut
	}
	return append(split, Range{from, r.Max})
}
