package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"agentv/internal/eval"
	"agentv/internal/record/store"
	"agentv/internal/value"
)

const (
	maxListedPauses = 1000
	// replyPoll bounds the wait for a reply given through another server. One given through this server wakes its case at once.
	replyPoll = time.Second
)

// PendingPause is an agent's question that waits for a person.
type PendingPause struct {
	ID        string    `json:"id"`
	RunID     string    `json:"run_id"`
	Ordinal   int       `json:"ordinal"`
	Case      string    `json:"case"`
	Node      string    `json:"task_id"`
	Prompt    string    `json:"prompt"`
	CreatedAt time.Time `json:"created_at"`
}

// pauseQueue keeps pauses in the store, where any server can list and answer them. It is an eval.Pauses.
type pauseQueue struct {
	db      *store.Store
	timeout time.Duration
	waiting *sync.Map // a pause's id → the channel that wakes its case
}

func newPauseQueue(db *store.Store, timeout time.Duration) *pauseQueue {
	return &pauseQueue{db: db, timeout: timeout, waiting: new(sync.Map)}
}

// within returns the same queue with another timeout, or its own for 0.
func (q *pauseQueue) within(timeout time.Duration) *pauseQueue {
	return &pauseQueue{db: q.db, timeout: cmp.Or(timeout, q.timeout), waiting: q.waiting}
}

// Pauses lists the waiting questions, oldest first: those of one run, or of all for "".
func (q *pauseQueue) Pauses(ctx context.Context, runID string) ([]PendingPause, error) {
	scan := func(rows *sql.Rows) (p PendingPause, err error) {
		var created int64
		err = rows.Scan(&p.ID, &p.RunID, &p.Ordinal, &p.Case, &p.Node, &p.Prompt, &created)
		p.CreatedAt = time.UnixMicro(created).UTC()
		return p, err
	}
	return store.Collect(store.Query(ctx, q.db, scan, `
		SELECT id, run_id, ordinal, label, node, prompt, created_at FROM pauses
		WHERE reply IS NULL AND (run_id = $1 OR $1 = '') ORDER BY created_at, id LIMIT $2`, store.Text(runID), maxListedPauses))
}

// Resolve answers a pause, once. action is "approve", "reject", or empty when response says it all.
func (q *pauseQueue) Resolve(ctx context.Context, id, action, response string) error {
	reply, err := replyText(action, strings.TrimSpace(response))
	if err != nil {
		return err
	}
	err = q.db.Write(ctx, func(tx store.Tx) error {
		var earlier sql.NullString
		err := tx.QueryRowContext(ctx, `UPDATE pauses SET reply = reply WHERE id = $1 RETURNING reply`, store.Text(id)).Scan(&earlier)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			return fmt.Errorf("pause %q %w: it may have timed out, or its run may have ended", id, ErrNotFound)
		case earlier.Valid:
			return conflictf("pause %q has already been answered", id)
		case err == nil:
			_, err = tx.ExecContext(ctx, `UPDATE pauses SET reply = $1 WHERE id = $2`, store.Text(reply), id)
		}
		return err
	})
	if wake, waits := q.waiting.Load(id); err == nil && waits {
		select {
		case wake.(chan struct{}) <- struct{}{}:
		default:
		}
	}
	return err
}

// replyText is what the agent is told. A refusal always says so, whatever words come with it.
func replyText(action, response string) (string, error) {
	switch action = strings.ToLower(action); {
	case action == "reject" && !strings.HasPrefix(strings.ToLower(response), "reject"):
		return strings.TrimSpace("Rejected. " + response), nil
	case action == "approve", action == "reject", action == "" && response != "":
		return cmp.Or(response, "Approved."), nil
	}
	return "", Inputf(`give an action, "approve" or "reject", or a response`)
}

// Reply queues a question and waits, also through an outage of the store.
// The same question, asked again after a restart, keeps its id and any reply.
func (q *pauseQueue) Reply(ctx context.Context, pause eval.Pause) (string, error) {
	id := fmt.Sprintf("%.12x", sha256.Sum256(value.JSON([]any{pause.RunID, pause.Ordinal, pause.Turn, pause.Prompt})))
	wake := make(chan struct{}, 1)
	q.waiting.Store(id, wake)
	defer q.waiting.Delete(id)
	deadline := time.After(q.timeout)
	for isQueued := false; ; {
		isQueued = isQueued || q.add(ctx, id, pause) == nil
		if reply, err := q.replyTo(ctx, id); reply.Valid {
			return reply.String, nil
		} else if isQueued && errors.Is(err, sql.ErrNoRows) {
			return "", errors.New("the question was withdrawn")
		}
		select {
		case <-wake:
		case <-time.After(replyPoll):
		case <-ctx.Done():
			return "", ctx.Err()
		case <-deadline:
			return q.withdraw(ctx, id)
		}
	}
}

func (q *pauseQueue) add(ctx context.Context, id string, pause eval.Pause) error {
	return q.db.Write(ctx, func(tx store.Tx) error {
		// Before a restart, the case may have asked something else.
		_, err := tx.ExecContext(ctx, `DELETE FROM pauses WHERE run_id = $1 AND ordinal = $2 AND id <> $3 AND reply IS NULL`, pause.RunID, pause.Ordinal, id)
		if err == nil {
			_, err = tx.ExecContext(ctx, `INSERT INTO pauses (id, run_id, ordinal, label, node, prompt, created_at)
				VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
				id, pause.RunID, pause.Ordinal, store.Text(pause.Label), store.Text(pause.Node), store.Text(pause.Prompt), time.Now().UnixMicro())
		}
		return err
	})
}

func (q *pauseQueue) replyTo(ctx context.Context, id string) (reply sql.NullString, err error) {
	err = q.db.QueryRowContext(ctx, `SELECT reply FROM pauses WHERE id = $1`, id).Scan(&reply)
	return reply, err
}

// withdraw takes a question out of the queue. A reply that was accepted at the last moment still counts.
func (q *pauseQueue) withdraw(ctx context.Context, id string) (string, error) {
	err := q.db.Write(ctx, func(tx store.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM pauses WHERE id = $1 AND reply IS NULL`, id)
		return err
	})
	if reply, _ := q.replyTo(ctx, id); reply.Valid {
		return reply.String, nil
	}
	return "", cmp.Or(err, fmt.Errorf("it waited %v in the server's queue", q.timeout))
}

func forgetPauses(ctx context.Context, tx store.Tx, runID string) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM pauses WHERE run_id = $1`, runID)
	return err
}
