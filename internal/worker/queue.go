// Package worker spreads a run's cases over machines that share a PostgreSQL store.
//
// A run is cut into batches. A worker plays a batch one case after another, and no more
// batches are out than the run's concurrency, so that limit holds across all machines.
// River delivers a batch to a worker; a lease in our own table says who holds it. When a lease
// lapses the batch is queued again under a new ticket, and writes under the old one are refused.
package worker

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/rivermigrate"

	"agentv/internal/httpclient"
	"agentv/internal/record/store"
)

// The states of a batch. Those that are queued or playing count against the run's concurrency.
const (
	waiting = "waiting" // for room in the run
	queued  = "queued"  // in River
	playing = "playing"
	parked  = "parked" // all its unfinished cases wait for a person
	waking  = "waking" // a person has answered, and it needs room before any waiting batch
	done    = "done"
	broken  = "broken" // no worker could finish it
)

const (
	leaseTime = 15 * time.Second
	maxLapses = 10
)

// Leases go by the database's clock alone.
const now = `(extract(epoch FROM clock_timestamp()) * 1000000)::bigint`

var leaseEnd = fmt.Sprint(now, " + ", leaseTime.Microseconds())

// ErrNotShared reports a store that other machines cannot reach.
var ErrNotShared = errors.New("workers need a shared store: set " + store.URLVariable + " to a PostgreSQL URL")

type batchJob struct {
	Ticket string `json:"ticket"`
}

func (batchJob) Kind() string { return "agentv_batch" }

const riverQueue = "agentv"

// queue moves batches between their states.
type queue struct {
	db    *store.Store
	river *river.Client[*sql.Tx]
}

func newQueue(ctx context.Context, db *store.Store, config *river.Config) (*queue, error) {
	if !db.Shared() {
		return nil, ErrNotShared
	}
	driver := riverdatabasesql.NewWithPgxListener(db.Pools())
	err := db.Exclusively(ctx, "migrations", func() error {
		migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
		if err == nil {
			_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("migrate the queue: %w", err)
	}
	// The cooldown also spaces the notices that wake workers, and a notice that it drops costs a whole poll.
	config.FetchCooldown, config.FetchPollInterval = 2*time.Millisecond, 200*time.Millisecond
	client, err := river.NewClient(driver, config)
	return &queue{db, client}, err
}

// errWithdrawn reports a run that is no longer handed out.
var errWithdrawn = errors.New("the run is no longer handed out")

// lock orders the changes to a run's batches.
func lock(ctx context.Context, tx store.Tx, runID string) (concurrency int, err error) {
	err = tx.QueryRowContext(ctx, `SELECT concurrency FROM shared_runs WHERE run_id = $1 FOR UPDATE`, runID).Scan(&concurrency)
	if errors.Is(err, sql.ErrNoRows) {
		err = errWithdrawn
	}
	return concurrency, err
}

// change applies an update to a run's batches, then queues as many waiting ones as there is room for.
func (q *queue) change(ctx context.Context, tx store.Tx, runID, update string, args ...any) error {
	concurrency, err := lock(ctx, tx, runID)
	if err == nil {
		_, err = tx.ExecContext(ctx, update, args...)
	}
	if err != nil {
		return err
	}
	next, err := store.Column[int](ctx, tx, `
		SELECT first_ordinal FROM batches WHERE run_id = $1 AND state = '`+waiting+`' ORDER BY first_ordinal
		LIMIT greatest(0, $2 - (SELECT count(*) FROM batches WHERE run_id = $1 AND state = ANY($3)))`,
		runID, concurrency, []string{queued, playing, waking})
	if err != nil || len(next) == 0 {
		return err
	}
	jobs, tickets, ids := make([]river.InsertManyParams, len(next)), make([]string, len(next)), make([]int64, len(next))
	for i := range next {
		tickets[i] = rand.Text()
		// River's own retries would only race with the lease.
		jobs[i] = river.InsertManyParams{Args: batchJob{tickets[i]}, InsertOpts: &river.InsertOpts{Queue: riverQueue, MaxAttempts: 1}}
	}
	inserted, err := q.river.InsertManyTx(ctx, tx.Unwrap(), jobs)
	if err != nil {
		return err
	}
	for i, result := range inserted {
		ids[i] = result.Job.ID
	}
	_, err = tx.ExecContext(ctx, `
		UPDATE batches SET state = $2, ticket = new.ticket, job_id = new.job_id, lease_until = `+leaseEnd+`
		FROM unnest($3::bigint[], $4::text[], $5::bigint[]) AS new (first_ordinal, ticket, job_id)
		WHERE run_id = $1 AND batches.first_ordinal = new.first_ordinal`, runID, queued, next, tickets, ids)
	return err
}

func (q *queue) move(ctx context.Context, tx store.Tx, runID, state string, tickets ...string) error {
	return q.change(ctx, tx, runID, `UPDATE batches SET state = $1 WHERE ticket = ANY($2)`, state, tickets)
}

// lapsed selects the batches whose holder has gone quiet, or whose job a worker took and never started.
const lapsed = `state IN ('` + queued + `', '` + playing + `', '` + parked + `', '` + waking + `') AND lease_until < ` + now + `
	AND NOT EXISTS (SELECT FROM river_job WHERE river_job.id = job_id AND river_job.state = 'available')`

// rescue queues lapsed batches again.
func (q *queue) rescue(ctx context.Context) error {
	runs, err := store.Column[string](ctx, q.db, `
		SELECT run_id FROM shared_runs WHERE EXISTS (SELECT FROM batches WHERE run_id = shared_runs.run_id AND `+lapsed+`)`)
	for _, runID := range runs {
		rescueErr := q.db.Write(ctx, func(tx store.Tx) error {
			return q.change(ctx, tx, runID, `
				UPDATE batches SET state = CASE WHEN lapses < $2 THEN $3 ELSE $4 END, ticket = '', lapses = lapses + 1
				WHERE run_id = $1 AND `+lapsed, runID, maxLapses, waiting, broken)
		})
		if !errors.Is(rescueErr, errWithdrawn) {
			err = errors.Join(err, rescueErr)
		}
	}
	return err
}

// Withdraw takes a run away from the workers, whose later writes are refused.
func Withdraw(ctx context.Context, tx store.Tx, runID string) error {
	for _, table := range []string{"shared_runs", "batches", "shared_notes"} {
		if _, err := tx.ExecContext(ctx, `DELETE FROM `+table+` WHERE run_id = $1`, runID); err != nil {
			return err
		}
	}
	return nil
}

// IsHandedOut reports whether the workers have the run.
func IsHandedOut(ctx context.Context, db *store.Store, runID string) (handedOut bool, err error) {
	err = db.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM shared_runs WHERE run_id = $1)`, runID).Scan(&handedOut)
	return handedOut, err
}

// unfinished selects the batches that are still to be played.
const unfinished = `state IN ('` + waiting + `', '` + queued + `', '` + playing + `', '` + parked + `', '` + waking + `')`

// persist repeats a use of the store until it works or ctx ends, so that it outlasts a restart of the database.
func persist(ctx context.Context, use func() error) error {
	for {
		err := use()
		if err == nil || errors.Is(err, errWithdrawn) || httpclient.Sleep(ctx, 250*time.Millisecond) != nil {
			return err
		}
	}
}
