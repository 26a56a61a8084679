package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/record/store"
	"agentv/internal/worker"
)

// ErrCancelled is why a run stopped that someone cancelled through a server.
var ErrCancelled = fmt.Errorf("the run was cancelled: %w", context.Canceled)

// ErrConflict reports a request that the present state of things rules out.
var ErrConflict = errors.New("conflict")

type conflict struct{ error }

func (conflict) Is(target error) bool { return target == ErrConflict }

func conflictf(format string, args ...any) error {
	return &InputError{conflict{fmt.Errorf(format, args...)}}
}

// storePoll is how often the store is asked for what another process may have written.
const storePoll = 200 * time.Millisecond

const sealCount = `(SELECT count(*) FROM seals WHERE run_id = $1)`

// Cancel asks whichever process plays a run to stop, keep what finished, and seal that as incomplete.
// It does so itself for a run that nobody plays.
func (a *App) Cancel(ctx context.Context, id string) error {
	state, err := a.RunState(ctx, id)
	switch {
	case err != nil || state.Status == StatusCancelled:
		return err
	case state.Kind != record.EvaluationRun || state.Ended():
		return conflictf("run %q has already ended", id)
	}
	db, err := a.Store(ctx)
	if err != nil {
		return err
	}
	err = db.Write(ctx, func(tx store.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO cancellations (run_id, seals) VALUES ($1, `+sealCount+`)
			ON CONFLICT (run_id) DO UPDATE SET seals = excluded.seals`, id)
		return err
	})
	if err != nil {
		return err
	}
	return a.abandon(context.WithoutCancel(ctx), db, id, "")
}

// abandon ends a run as it stands, unless a process is playing it.
func (a *App) abandon(ctx context.Context, db *store.Store, id, fault string) error {
	release, held, err := a.claim(ctx, db, id)
	if !held {
		return err
	}
	defer release()
	// Workers outlive the process that handed a run out, and would go on calling the agent.
	if err := db.Write(ctx, func(tx store.Tx) error { return worker.Withdraw(ctx, tx, id) }); err != nil {
		return err
	}
	run, err := db.Run(ctx, id)
	if err == nil && (run.Status == record.Running || run.Status == record.Incomplete && isCancelled(ctx, db, id)) {
		err = a.sealAsItStands(ctx, db, run)
	}
	if err != nil && fault == "" {
		fault = err.Error()
	}
	return errors.Join(err, endBackground(ctx, db, id, fault))
}

func (a *App) sealAsItStands(ctx context.Context, db *store.Store, run record.Run) error {
	notary, err := a.Notary()
	if err == nil && run.Status != record.Running {
		// A new seal must not vouch for records that were changed since the last.
		if err = notary.CheckUnfinished(ctx, db.Reader, run); err == nil {
			err = db.Write(ctx, func(tx store.Tx) error { return tx.ReopenRun(ctx, run.ID, run.Planned) })
		}
	}
	if err == nil {
		_, err = notary.Seal(ctx, db, run.ID)
	}
	return err
}

func isCancelled(ctx context.Context, db *store.Store, id string) bool {
	var requests int
	err := db.QueryRowContext(ctx, `SELECT count(*) FROM cancellations WHERE run_id = $1 AND seals = `+sealCount, id).Scan(&requests)
	return err == nil && requests > 0
}

// untilCancelled returns a context that ends, with ErrCancelled as its cause, when Cancel is called in any process.
func untilCancelled(ctx context.Context, db *store.Store, id string) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if isCancelled(ctx, db, id) {
		cancel(ErrCancelled)
	}
	go func() {
		for httpclient.Sleep(ctx, storePoll) == nil {
			if isCancelled(ctx, db, id) {
				cancel(ErrCancelled)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
