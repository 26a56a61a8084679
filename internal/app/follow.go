package app

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"agentv/internal/httpclient"
	"agentv/internal/record/store"
)

// followBatch bounds the bytes of records that one Update holds, beyond its last record.
const followBatch = 256 << 10

// Update is one step of following a run.
type Update struct {
	State   RunState
	Records [][]byte // cases that no earlier update held
	// Resume is an ordinal below which every case has been given. To follow from it loses nothing, but may repeat cases.
	Resume int
	// Last is set when no more will come, because the run has ended or nobody plays it.
	Last bool
}

// Follow yields a run's cases from an ordinal on, as any process stores them, with the run's state.
// An update comes several times a second, with or without news. The first error ends it.
func (a *App) Follow(ctx context.Context, id string, from int) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		cursor := followCursor{next: from, total: -1}
		for wait := 5 * time.Millisecond; ; wait = min(2*wait, storePoll) {
			state, err := a.RunState(ctx, id)
			update := Update{State: state}
			if err == nil && state.Totals.Total != cursor.total {
				update.Records, err = a.advance(ctx, &cursor, state)
			}
			caughtUp := state.Totals.Total == cursor.total
			update.Resume, update.Last = cursor.resume(), caughtUp && state.Status != StatusRunning
			if !yield(update, err) || err != nil || update.Last || caughtUp && httpclient.Sleep(ctx, wait) != nil {
				return
			}
		}
	}
}

// followCursor knows which cases were given. They are stored out of order, so it keeps the gaps below the highest.
type followCursor struct {
	next  int
	gaps  []int
	total int // the run's count of cases when all of them had last been given
}

func (c *followCursor) resume() int {
	if len(c.gaps) > 0 {
		return c.gaps[0]
	}
	return c.next
}

// advance reads a batch and lets go of the store, which a slow client must not hold.
func (a *App) advance(ctx context.Context, c *followCursor, state RunState) (records [][]byte, err error) {
	db, err := a.Store(ctx)
	if err != nil {
		return nil, err
	}
	size := 0
	for stored, err := range db.Cases(ctx, state.ID, store.CaseFilter{From: c.next}) {
		if err != nil {
			return nil, err
		}
		for ; c.next < stored.Ordinal; c.next++ {
			c.gaps = append(c.gaps, c.next)
		}
		c.next, records = stored.Ordinal+1, append(records, bytes.Clone(stored.Record))
		if size += len(stored.Record); size > followBatch {
			return records, nil
		}
	}
	c.gaps = slices.DeleteFunc(c.gaps, func(ordinal int) bool {
		if err != nil || size > followBatch {
			return false
		}
		line, missing := db.Record(ctx, state.ID, ordinal)
		if missing == nil {
			records, size = append(records, line), size+len(line)
		} else if !errors.Is(missing, ErrNotFound) {
			err = missing
		}
		return missing == nil
	})
	if size <= followBatch {
		c.total = state.Totals.Total
	}
	return records, err
}
