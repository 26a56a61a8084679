package ledger

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json/v2"
	"errors"
	"fmt"
	"time"

	"agentv/internal/inspection/outcome"
	"agentv/internal/record/store"
	"agentv/internal/value"
)

// Lease is how long a claim outlives its last renewal.
const Lease = 15 * time.Second

// ErrClaimLost reports a job that has since been given to another replica.
var ErrClaimLost = errors.New("another replica has taken over the run")

// ErrNotRetryable reports a run that a retry would repeat or could not help.
var ErrNotRetryable = errors.New("cannot be run again")

// BusyError refuses a run that would have to wait.
type BusyError struct{ RunID string }

func (e *BusyError) Error() string { return "A run is already in progress" }

// Job is a run that this replica has claimed.
type Job struct {
	outcome.Trigger
	AcceptedAt time.Time

	arrival  int64
	claim    string
	recordID string // of an earlier attempt
}

// Accept stores events, durably, and returns how many had a new run id. One with a refusal gets its result at once.
func (l *Ledger) Accept(ctx context.Context, triggers []outcome.Trigger) (added int, err error) {
	err = l.change(ctx, func(tx *change) error {
		added = 0
		for _, trigger := range triggers {
			job, err := l.insert(ctx, tx, trigger, outcome.Queued)
			if job != nil && trigger.Refusal != nil {
				result := trigger.Begin()
				result.Errors = []outcome.Failure{*trigger.Refusal}
				result.Close()
				err = l.finish(ctx, tx, job, result)
			}
			if err != nil {
				return err
			}
			if job != nil {
				added++
			}
		}
		return nil
	})
	return added, err
}

// Start stores and claims a run that can begin at once. Otherwise it returns a *BusyError.
func (l *Ledger) Start(ctx context.Context, trigger outcome.Trigger) (job *Job, err error) {
	err = l.change(ctx, func(tx *change) error {
		ahead, err := store.Column[string](ctx, tx,
			`SELECT run_id FROM inspections WHERE finished_at = 0 ORDER BY arrival LIMIT $1`, l.options.Concurrency)
		if err != nil {
			return err
		}
		if len(ahead) == l.options.Concurrency {
			return &BusyError{ahead[0]}
		}
		if job, err = l.insert(ctx, tx, trigger, outcome.Reasoning); job == nil && err == nil {
			err = fmt.Errorf("run %q %w", trigger.RunID, store.ErrRunExists)
		}
		return err
	})
	return job, err
}

// insert returns nil for a run id that is known.
func (l *Ledger) insert(ctx context.Context, tx *change, trigger outcome.Trigger, phase outcome.Phase) (*Job, error) {
	job := &Job{Trigger: trigger, AcceptedAt: time.UnixMicro(tx.now).UTC(), arrival: tx.arrived + 1, claim: rand.Text()}
	inserted, err := affects(tx.ExecContext(ctx, `
		INSERT INTO inspections (run_id, arrival, phase, trigger_json, accepted_at, replica, claim, lease_until)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (run_id) DO NOTHING`,
		trigger.RunID, job.arrival, string(phase), string(value.JSON(trigger)), tx.now, l.replica, job.claim, tx.now+Lease.Microseconds()))
	if !inserted {
		return nil, err
	}
	tx.arrived++
	return job, nil
}

func affects(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// nextFree selects the oldest run that nobody holds at time $1, if fewer than $2 are held.
// That condition is in the LIMIT, where a busy service does not test it against its whole queue.
const nextFree = `
	SELECT run_id FROM inspections WHERE finished_at = 0 AND (phase = 'queued' OR lease_until < $1) ORDER BY arrival
	LIMIT (SELECT CASE WHEN count(*) < $2 THEN 1 ELSE 0 END FROM inspections WHERE phase = 'reasoning' AND lease_until >= $1)`

// Claim takes the oldest run whose turn has come. It returns nil if there is none.
func (l *Ledger) Claim(ctx context.Context) (job *Job, err error) {
	// Looking first spares an idle service a write to disk.
	err = l.db.QueryRowContext(ctx, nextFree, time.Now().UnixMicro(), l.options.Concurrency).Scan(new(string))
	if err == nil {
		err = l.change(ctx, func(tx *change) error {
			job, err = l.claim(ctx, tx)
			return err
		})
	}
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return job, nil
}

func (l *Ledger) claim(ctx context.Context, tx *change) (*Job, error) {
	job := &Job{claim: rand.Text()}
	var trigger []byte
	var accepted int64
	err := tx.QueryRowContext(ctx, `
		UPDATE inspections SET phase = 'reasoning', replica = $3, claim = $4, lease_until = $5
		WHERE run_id = (`+nextFree+`) RETURNING trigger_json, accepted_at, arrival, record_id`,
		tx.now, l.options.Concurrency, l.replica, job.claim, tx.now+Lease.Microseconds(),
	).Scan(&trigger, &accepted, &job.arrival, &job.recordID)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	job.AcceptedAt = time.UnixMicro(accepted).UTC()
	return job, json.Unmarshal(trigger, &job.Trigger, value.Decoding)
}

// Next returns the trigger of the oldest queued run, or nil. It claims nothing.
func (l *Ledger) Next(ctx context.Context) (*outcome.Trigger, error) {
	for entry, err := range store.Query(ctx, l.db, scanEntry, selectEntries+` WHERE finished_at = 0 AND phase = 'queued' ORDER BY arrival LIMIT 1`) {
		if err != nil {
			return nil, err
		}
		return &entry.Trigger, nil
	}
	return nil, nil
}

// Renew extends a job's lease, or returns ErrClaimLost.
func (l *Ledger) Renew(ctx context.Context, job *Job) error {
	return l.change(ctx, func(tx *change) error {
		held, err := affects(tx.ExecContext(ctx, `UPDATE inspections SET lease_until = $1 WHERE run_id = $2 AND claim = $3`,
			tx.now+Lease.Microseconds(), job.RunID, job.claim))
		if err == nil && !held {
			err = ErrClaimLost
		}
		return err
	})
}

// Retry queues a run that ended in an error. It keeps its place in the order of arrival, so it runs next.
func (l *Ledger) Retry(ctx context.Context, runID string) (stub outcome.Stub, err error) {
	err = l.change(ctx, func(tx *change) error {
		entry, err := Find(ctx, tx.Reader, runID)
		switch {
		case err != nil:
			return err
		case entry.Phase != outcome.Errored:
			return fmt.Errorf("a run that is %s %w", entry.Phase.Status(), ErrNotRetryable)
		case entry.Trigger.Refusal != nil:
			return fmt.Errorf("the run %w, because its event named no window to read: %s", ErrNotRetryable, entry.Trigger.Refusal.Message)
		}
		tx.count(outcome.Errored, -1)
		stub = entry.Trigger.Stub(outcome.Queued)
		if err := forgetClasses(ctx, tx, entry); err != nil {
			return err
		}
		return tx.exec(ctx, `
			UPDATE inspections SET phase = 'queued', finished_at = 0, severity = '', priority = '', action = '', summary = '', detections = 0
			WHERE run_id = $1`, entry.Trigger.RunID)
	})
	return stub, err
}
