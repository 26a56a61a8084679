package ledger

import (
	"context"
	"time"

	"agentv/internal/record/store"
)

// Retention says which finished runs are deleted, with their records. The zero value keeps all.
type Retention struct {
	MaxAge  *time.Duration
	MaxRuns int64
}

// pruneBatch keeps a first pruning of a long history from holding up the queue.
const pruneBatch = 200

// Prune deletes the runs that are past the retention. A ticket that is still in the outbox stays there.
func (l *Ledger) Prune(ctx context.Context) error {
	if l.options.Retention == (Retention{}) {
		return nil
	}
	for deleted := pruneBatch; deleted == pruneBatch; {
		err := l.change(ctx, func(tx *change) (err error) {
			deleted, err = l.prune(ctx, tx)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) prune(ctx context.Context, tx *change) (int, error) {
	keep := l.options.Retention
	if keep == (Retention{}) {
		return 0, nil
	}
	var expired []Entry
	for entry, err := range store.Query(ctx, tx, scanEntry, selectEntries+` WHERE finished_at > 0 ORDER BY finished_at, arrival LIMIT $1`, pruneBatch) {
		if err != nil {
			return 0, err
		}
		tooOld := keep.MaxAge != nil && entry.FinishedAt.Add(*keep.MaxAge).UnixMicro() < tx.now
		tooMany := keep.MaxRuns > 0 && tx.completed+tx.errored > keep.MaxRuns
		if !tooOld && !tooMany {
			break
		}
		tx.count(entry.Phase, -1)
		expired = append(expired, entry)
	}
	for _, entry := range expired {
		err := tx.DeleteRun(ctx, entry.RecordID)
		if err == nil {
			err = forgetClasses(ctx, tx, entry)
		}
		if err == nil {
			err = tx.exec(ctx, `DELETE FROM inspections WHERE arrival = $1`, entry.arrival)
		}
		if err != nil {
			return 0, err
		}
	}
	return len(expired), nil
}
