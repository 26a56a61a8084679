package worker

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync"
	"time"

	"agentv/internal/eval"
	"agentv/internal/httpclient"
	"agentv/internal/record/store"
)

const (
	renewInterval = time.Second
	// parkAfter is how long a batch's lane stands empty before the batch gives up its place in the run.
	parkAfter = 250 * time.Millisecond
)

var errLeaseLost = errors.New("the batch's lease lapsed, or its run was withdrawn")

// lease is a batch while this worker holds it. It is the eval.Slots of its own cases.
type lease struct {
	*worker
	ticket string
	runID  string

	ctx    context.Context // ends with the lease
	cancel context.CancelCauseFunc
	expiry *time.Timer

	lane   chan struct{} // held by the one case that plays; whoever holds it may use the three below
	parker *time.Timer
	seated bool // it has one of the worker's slots
	parked bool
	leave  func() // takes the lane for good

	lostCase bool // a commit left one of its cases out; only the recorder uses this

	idle     chan struct{} // closed when River's job may end
	idleOnce sync.Once
}

func (l *lease) run() {
	l.ctx, l.cancel = context.WithCancelCause(l.life)
	l.parker = time.AfterFunc(time.Hour, l.park)
	l.leave = sync.OnceFunc(func() {
		l.lane <- struct{}{}
		l.parker.Stop()
		l.standUp()
	})
	defer l.leave()
	defer l.cancel(nil)
	if err := l.play(); err != nil && l.life.Err() == nil {
		l.Log.Warn("a batch was left for another try", "run", l.runID, "error", err)
	}
}

func (l *lease) play() error {
	if err := l.sitDown(); err != nil {
		return err
	}
	l.expiry = time.AfterFunc(leaseTime, func() { l.cancel(errLeaseLost) })
	defer l.expiry.Stop()
	batch, epoch, err := l.take()
	if errors.Is(err, errWithdrawn) {
		return nil // the job is stale
	} else if err != nil {
		return err
	}
	l.leases.Store(l.ticket, l)
	defer l.leases.Delete(l.ticket)

	var stored []int
	err = persist(l.ctx, func() (err error) {
		stored, err = store.Collect(l.db.Ordinals(l.ctx, l.runID, batch.First, batch.Last))
		return err
	})
	if err != nil {
		return err
	}
	player, release, err := l.sessions.use(epoch, func() (Player, error) { return l.open(l.ctx, l.runID) })
	if err != nil {
		l.note(l.runID, "a worker cannot play this run: "+err.Error())
		return err
	}
	defer release()
	end := entry{lease: l, state: done, committed: make(chan struct{})}
	wanted := func(ordinal int) bool {
		missing := ordinal >= batch.First && ordinal <= batch.Last && !slices.Contains(stored, ordinal)
		if missing && l.stopping.Err() != nil {
			end.state = waiting
		}
		return missing && end.state == done
	}
	err = player.Play(l.ctx, batch.Work, wanted, l, func(outcome eval.Outcome) error {
		return l.recorder.Keep(entry{lease: l, outcome: outcome})
	})
	l.leave() // before the commit, whose news of the next batch must find this worker with room
	if l.life.Err() != nil {
		end.state = waiting
	} else if err != nil {
		return err
	}
	if err := l.recorder.Keep(end); err != nil {
		return err
	}
	l.recorder.Hurry() // the batch's lane stands empty until then
	<-end.committed
	return nil
}

// take starts the lease, unless the ticket is stale. Taking it again is harmless, in case the first reply was lost.
func (l *lease) take() (batch Batch, epoch string, err error) {
	err = persist(l.ctx, func() error {
		return l.db.Write(l.ctx, func(tx store.Tx) error {
			err := tx.QueryRowContext(l.ctx, `
				UPDATE batches SET state = $2, lease_until = `+leaseEnd+` FROM shared_runs
				WHERE ticket = $1 AND state IN ($2, $3) AND shared_runs.run_id = batches.run_id
				RETURNING batches.run_id, epoch, first_ordinal, last_ordinal, work`,
				l.ticket, playing, queued).Scan(&l.runID, &epoch, &batch.First, &batch.Last, &batch.Work)
			if errors.Is(err, sql.ErrNoRows) {
				return errWithdrawn
			}
			return err
		})
	})
	return batch, epoch, err
}

// holding selects the batches among the tickets in $1 whose lease still runs.
const holding = `ticket = ANY($1) AND state IN ('` + playing + `', '` + parked + `', '` + waking + `') AND lease_until >= ` + now

func (w *worker) renewLeases(ctx context.Context) {
	var tickets, kept []string
	for ticket := range w.leases.Range {
		tickets = append(tickets, ticket.(string))
	}
	if len(tickets) == 0 {
		return
	}
	asked := time.Now()
	err := w.db.Write(ctx, func(tx store.Tx) (err error) {
		// A row that another transaction has locked is renewed next time; waiting for it could deadlock.
		_, err = tx.ExecContext(ctx, `UPDATE batches SET lease_until = `+leaseEnd+`
			WHERE ticket IN (SELECT ticket FROM batches WHERE `+holding+` FOR UPDATE SKIP LOCKED)`, tickets)
		if err == nil {
			kept, err = store.Column[string](ctx, tx, `SELECT ticket FROM batches WHERE `+holding, tickets)
		}
		return err
	})
	for _, ticket := range tickets {
		held, ok := w.leases.Load(ticket)
		switch {
		case err != nil || !ok:
		case slices.Contains(kept, ticket):
			held.(*lease).expiry.Reset(leaseTime - time.Since(asked))
		default:
			held.(*lease).cancel(errLeaseLost)
		}
	}
}

func (l *lease) sitDown() error {
	select {
	case l.slots <- struct{}{}:
		l.seated = true
		return nil
	case <-l.ctx.Done():
		return context.Cause(l.ctx)
	}
}

func (l *lease) standUp() {
	if l.seated {
		l.seated = false
		<-l.slots
	}
	l.idleOnce.Do(func() { close(l.idle) })
}

// Take waits for the batch's lane, and for room in the run if the batch was parked.
func (l *lease) Take() {
	l.lane <- struct{}{}
	l.parker.Stop()
	if !l.parked {
		return
	}
	if err := l.wake(); err != nil {
		l.cancel(err)
	}
	l.parked = false
}

// Free gives the lane back.
func (l *lease) Free() {
	l.parker.Reset(parkAfter)
	<-l.lane
}

func (l *lease) park() {
	select {
	case l.lane <- struct{}{}:
		defer func() { <-l.lane }()
	default:
		return
	}
	if l.parked || l.ctx.Err() != nil {
		return
	}
	err := persist(l.ctx, func() error {
		return l.db.Write(l.ctx, func(tx store.Tx) error {
			return l.change(l.ctx, tx, l.runID, `UPDATE batches SET state = $1 WHERE ticket = $2 AND state = $3`, parked, l.ticket, playing)
		})
	})
	if l.parked = err == nil; l.parked {
		l.standUp()
	}
}

func (l *lease) wake() error {
	for state := waking; state != playing; {
		err := persist(l.ctx, func() error {
			return l.db.Write(l.ctx, func(tx store.Tx) error {
				concurrency, err := lock(l.ctx, tx, l.runID)
				if err != nil {
					return err
				}
				return tx.QueryRowContext(l.ctx, `
					UPDATE batches SET state = CASE
						WHEN $3 > (SELECT count(*) FROM batches WHERE run_id = $2 AND state IN ($4, $5) AND ticket <> $1) THEN $5 ELSE $6 END
					WHERE ticket = $1 RETURNING state`, l.ticket, l.runID, concurrency, queued, playing, waking).Scan(&state)
			})
		})
		if err == nil && state != playing {
			err = httpclient.Sleep(l.ctx, parkAfter)
		}
		if err != nil {
			return err
		}
	}
	return l.sitDown()
}
