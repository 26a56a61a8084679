// Package ledger keeps the agent service's queue, results and outbox in the store, which is their only copy.
//
// A run is taken under a claim with a lease. Only the holder of the current claim can finish it,
// so a run has one result however many processes share the store and however they die.
package ledger

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"agentv/internal/inspection/outcome"
	"agentv/internal/record"
	"agentv/internal/record/seal"
	"agentv/internal/record/store"
)

// Options configure a Ledger.
type Options struct {
	Concurrency int // runs that may reason at once, over all replicas
	Retention   Retention
	Channels    []string      // each gets a copy of a ticket in the outbox
	MinPriority outcome.Level // of the tickets that go to the outbox
	Secrets     *record.Secrets
}

// Ledger is one replica's access to the queue. It is safe for concurrent use.
type Ledger struct {
	db      *store.Store
	notary  *seal.Notary
	options Options
	replica int
	seats   seats
}

// Open joins the store's replicas. What an earlier process of the same number left unfinished is queued again at once.
func Open(ctx context.Context, db *store.Store, notary *seal.Notary, options Options) (l *Ledger, err error) {
	l = &Ledger{db: db, notary: notary, options: options, seats: seats{holder: rand.Text(), numbers: map[string]int{}}}
	if l.replica, err = l.Seat(ctx, "agent-service replica"); err == nil {
		err = l.giveBack(ctx)
	}
	if err != nil {
		l.seats.release()
		return nil, err
	}
	return l, nil
}

// Close gives back the runs that this replica has not finished.
func (l *Ledger) Close(ctx context.Context) error {
	defer l.seats.release()
	return l.giveBack(ctx)
}

func (l *Ledger) giveBack(ctx context.Context) error {
	return l.change(ctx, func(tx *change) error {
		return tx.exec(ctx, `UPDATE inspections SET phase = 'queued', claim = '' WHERE finished_at = 0 AND phase = 'reasoning' AND replica = $1`, l.replica)
	})
}

// change is a transaction that holds the queue's lock.
type change struct {
	store.Tx
	totals
	now int64
}

type totals struct{ arrived, completed, errored int64 }

func (t *totals) count(phase outcome.Phase, n int64) {
	if phase == outcome.Completed {
		t.completed += n
	} else {
		t.errored += n
	}
}

func (c *change) exec(ctx context.Context, statement string, args ...any) error {
	_, err := c.ExecContext(ctx, statement, args...)
	return err
}

func (l *Ledger) change(ctx context.Context, apply func(*change) error) error {
	return l.db.Write(ctx, func(tx store.Tx) error {
		c := &change{Tx: tx}
		err := tx.QueryRowContext(ctx, `UPDATE inspection_totals SET arrived = arrived RETURNING arrived, completed, errored`).
			Scan(&c.arrived, &c.completed, &c.errored)
		if err != nil {
			return fmt.Errorf("lock the queue: %w", err)
		}
		before := c.totals
		c.now = time.Now().UnixMicro()
		if err := apply(c); err != nil || c.totals == before {
			return err
		}
		return c.exec(ctx, `UPDATE inspection_totals SET arrived = $1, completed = $2, errored = $3`, c.arrived, c.completed, c.errored)
	})
}
