package worker

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"agentv/internal/httpclient"
	"agentv/internal/record/store"
)

// Batch is a range of a run's ordinals, with all that a worker needs to play them.
type Batch struct {
	First, Last int
	Work        []byte
}

// BatchSize is the size of the batch that starts at an ordinal. Each of a run's lanes gets several,
// and they shrink towards the end, so that all lanes finish together.
func BatchSize(first, planned, concurrency int) int {
	return max(min(planned/concurrency/8, (planned-first)/concurrency/2, 64), 1)
}

// Dispatch is one run to be handed out.
type Dispatch struct {
	RunID       string
	Concurrency int
	Settings    []byte // for Options.Open on each worker
	Batches     iter.Seq2[Batch, error]

	// Finished is told each range of ordinals that has been stored, and Notify what the workers have to say.
	Finished func(first, last int) error
	Notify   func(text string)
	// Parked is called, again and again, while all that is left of the run waits for a person.
	Parked func()
}

const (
	watchInterval = 50 * time.Millisecond
	// outagePatience is how long the one who handed a run out waits for the database. The workers wait for ever.
	outagePatience = 2 * time.Minute
	quietNotice    = 5 * time.Second
	insertBytes    = 1 << 20
)

// Run hands the batches out and waits until all are played. When ctx ends, it withdraws the rest.
func (d Dispatch) Run(ctx context.Context, db *store.Store) error {
	q, err := newQueue(ctx, db, &river.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if err = d.handOut(ctx, q); err == nil {
		err = d.watch(ctx, q)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	lasting := context.WithoutCancel(ctx)
	return errors.Join(err, db.Write(lasting, func(tx store.Tx) error { return Withdraw(lasting, tx, d.RunID) }))
}

func patiently(ctx context.Context, use func() error) error {
	ctx, cancel := context.WithTimeout(ctx, outagePatience)
	defer cancel()
	return persist(ctx, use)
}

func (d Dispatch) handOut(ctx context.Context, q *queue) error {
	err := q.db.Write(ctx, func(tx store.Tx) error {
		err := Withdraw(ctx, tx, d.RunID)
		if err == nil {
			_, err = tx.ExecContext(ctx, `INSERT INTO shared_runs (run_id, epoch, concurrency, settings) VALUES ($1, $2, $3, $4)`,
				d.RunID, rand.Text(), d.Concurrency, d.Settings)
		}
		return err
	})
	if err != nil {
		return err
	}
	var firsts, lasts []int
	var works [][]byte
	size := 0
	flush := func() error {
		defer func() { firsts, lasts, works, size = nil, nil, nil, 0 }()
		return patiently(ctx, func() error {
			return q.db.Write(ctx, func(tx store.Tx) error {
				return q.change(ctx, tx, d.RunID, `
					INSERT INTO batches (run_id, state, first_ordinal, last_ordinal, work)
					SELECT $1, $2, * FROM unnest($3::bigint[], $4::bigint[], $5::bytea[]) ON CONFLICT DO NOTHING`,
					d.RunID, waiting, firsts, lasts, works)
			})
		})
	}
	for batch, err := range d.Batches {
		firsts, lasts, works = append(firsts, batch.First), append(lasts, batch.Last), append(works, batch.Work)
		if size += len(batch.Work); err == nil && size >= insertBytes {
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	return flush()
}

type span struct{ first, last int }

func (d Dispatch) watch(ctx context.Context, q *queue) error {
	lastPlayed := time.Now()
	for {
		var left, active, out, lost int
		var finished []span
		err := patiently(ctx, func() (err error) {
			err = q.db.QueryRowContext(ctx, `
				SELECT (SELECT count(*) FROM (SELECT FROM batches WHERE run_id = $1 AND `+unfinished+` LIMIT 1) AS one),
				       (SELECT count(*) FROM (SELECT FROM batches WHERE run_id = $1 AND state = ANY($4) LIMIT 1) AS one),
				       (SELECT count(*) FROM batches WHERE run_id = $1 AND state = ANY($2)),
				       (SELECT count(*) FROM batches WHERE run_id = $1 AND state = $3)`,
				d.RunID, []string{playing, parked, waking}, broken, []string{waiting, queued, playing, waking}).Scan(&left, &active, &out, &lost)
			if err == nil {
				finished, err = d.collect(ctx, q)
			}
			return err
		})
		if err != nil {
			return err
		}
		for _, s := range finished {
			if err := patiently(ctx, func() error { return d.Finished(s.first, s.last) }); err != nil {
				return err
			}
		}
		switch {
		case left == 0 && lost > 0:
			return fmt.Errorf("%d batches were taken up %d times and never finished; see the workers' logs", lost, maxLapses+1)
		case left == 0:
			return nil
		case active == 0:
			d.Parked()
			lastPlayed = time.Now()
		case out > 0 || len(finished) > 0:
			lastPlayed = time.Now()
		case time.Since(lastPlayed) > quietNotice:
			d.Notify("waiting for a free worker; start one with: agentv worker")
		}
		if err := httpclient.Sleep(ctx, watchInterval); err != nil {
			return err
		}
	}
}

// collect takes the finished batches off the table, and passes on the workers' notes.
func (d Dispatch) collect(ctx context.Context, q *queue) (finished []span, err error) {
	var notes []string
	err = q.db.Write(ctx, func(tx store.Tx) error {
		scan := func(rows *sql.Rows) (s span, err error) {
			err = rows.Scan(&s.first, &s.last)
			return s, err
		}
		finished, err = store.Collect(store.Query(ctx, tx, scan,
			`DELETE FROM batches WHERE run_id = $1 AND state = $2 RETURNING first_ordinal, last_ordinal`, d.RunID, done))
		if err == nil {
			notes, err = store.Column[string](ctx, tx, `DELETE FROM shared_notes WHERE run_id = $1 RETURNING note`, d.RunID)
		}
		return err
	})
	for _, note := range notes {
		d.Notify(note)
	}
	return finished, err
}
