package worker

import (
	"context"
	"errors"
	"slices"

	"agentv/internal/eval"
	"agentv/internal/record/seal"
	"agentv/internal/record/store"
)

// entry is a finished case, or the end of a batch after all its cases.
type entry struct {
	lease   *lease
	outcome eval.Outcome

	state     string // of the batch, for its end
	committed chan struct{}
}

// commit never fails the recorder: what cannot be stored ends its lease, and is played again.
func (w *worker) commit(entries []entry) error {
	byRun := map[string][]entry{}
	for _, e := range entries {
		byRun[e.lease.runID] = append(byRun[e.lease.runID], e)
	}
	// What has finished is worth storing even while the worker stops, but not after its leases have run out.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.life), leaseTime)
	defer cancel()
	for runID, entries := range byRun {
		err := persist(ctx, func() error {
			return w.db.Write(ctx, func(tx store.Tx) error { return w.store(ctx, tx, runID, entries) })
		})
		for _, e := range entries {
			if err != nil {
				e.lease.cancel(err)
				e.lease.lostCase = true
			}
			if e.committed != nil {
				close(e.committed)
			}
		}
	}
	return nil
}

func (w *worker) store(ctx context.Context, tx store.Tx, runID string, entries []entry) error {
	var tickets []string
	for _, e := range entries {
		tickets = append(tickets, e.lease.ticket)
	}
	slices.Sort(tickets)
	held, err := store.Column[string](ctx, tx, `SELECT ticket FROM batches WHERE `+holding, slices.Compact(tickets))
	if err != nil {
		return err
	}
	var cases []store.Case
	ended := map[string][]string{}
	for _, e := range entries {
		switch {
		case !slices.Contains(held, e.lease.ticket):
			e.lease.cancel(errLeaseLost)
			e.lease.lostCase = true
		case e.committed == nil:
			cases = append(cases, e.outcome.Case)
		case !e.lease.lostCase:
			ended[e.state] = append(ended[e.state], e.lease.ticket)
		}
	}
	if err := w.Notary.Record(ctx, tx, runID, cases); errors.Is(err, seal.ErrSealed) {
		return errWithdrawn
	} else if err != nil {
		return err
	}
	for state, tickets := range ended {
		if err := w.move(ctx, tx, runID, state, tickets...); err != nil {
			return err
		}
	}
	return nil
}
