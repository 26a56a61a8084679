package worker

import (
	"context"
	"sync"
	"time"

	"agentv/internal/eval"
	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/record/store"
)

// Assignment is a run as a worker is given it.
type Assignment struct {
	Run      record.Run
	Settings []byte
	// Notify tells the one who handed the run out.
	Notify func(text string)
	// Pace waits for the run's next turn, so that turns on all machines lie this far apart.
	Pace func(ctx context.Context, interval time.Duration) error
}

// Player plays the batches of one run, several at once.
type Player interface {
	// Play plays the wanted cases of a Batch's Work, as eval.Runner.Play does.
	Play(ctx context.Context, work []byte, wanted func(ordinal int) bool, slots eval.Slots, keep func(eval.Outcome) error) error
	Close()
}

const sessionIdleTime = 30 * time.Second

// sessions keeps a run's player from batch to batch, with its connections, its handshake and its plugins.
type sessions struct {
	mu      sync.Mutex
	byEpoch map[string]*session
}

type session struct {
	Player
	users    int
	lastUsed time.Time
}

func (s *sessions) use(epoch string, open func() (Player, error)) (player Player, release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.byEpoch[epoch]
	if found == nil {
		if player, err = open(); err != nil {
			return nil, nil, err
		}
		if s.byEpoch == nil {
			s.byEpoch = map[string]*session{}
		}
		found = &session{Player: player}
		s.byEpoch[epoch] = found
	}
	found.users++
	return found, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		found.users, found.lastUsed = found.users-1, time.Now()
	}, nil
}

func (s *sessions) closeIdle(idle time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for epoch, session := range s.byEpoch {
		if session.users == 0 && time.Since(session.lastUsed) >= idle {
			session.Close()
			delete(s.byEpoch, epoch)
		}
	}
}

func (w *worker) open(ctx context.Context, runID string) (Player, error) {
	assignment := Assignment{
		Notify: func(text string) { w.note(runID, text) },
		Pace:   func(ctx context.Context, interval time.Duration) error { return w.pace(ctx, runID, interval) },
	}
	err := persist(ctx, func() (err error) {
		if assignment.Run, err = w.db.Run(ctx, runID); err != nil {
			return err
		}
		return w.db.QueryRowContext(ctx, `SELECT settings FROM shared_runs WHERE run_id = $1`, runID).Scan(&assignment.Settings)
	})
	if err != nil {
		return nil, err
	}
	return w.Open(assignment)
}

func (w *worker) note(runID, text string) {
	w.Log.Info(text, "run", runID)
	_ = w.db.Write(w.life, func(tx store.Tx) error { // the log has it
		_, err := tx.ExecContext(w.life, `INSERT INTO shared_notes SELECT run_id, $2 FROM shared_runs WHERE run_id = $1 ON CONFLICT DO NOTHING`,
			runID, store.Text(record.Clip(text, 1000)))
		return err
	})
}

func (w *worker) pace(ctx context.Context, runID string, interval time.Duration) error {
	var wait int64
	err := persist(ctx, func() error {
		return w.db.Write(ctx, func(tx store.Tx) error {
			// A turn that a crash forgets costs nothing, so it need not wait for the disk.
			if _, err := tx.ExecContext(ctx, `SET LOCAL synchronous_commit = off`); err != nil {
				return err
			}
			return tx.QueryRowContext(ctx, `
				UPDATE shared_runs SET next_turn = greatest(next_turn, `+now+`) + $2 WHERE run_id = $1
				RETURNING next_turn - $2 - `+now, runID, interval.Microseconds()).Scan(&wait)
		})
	})
	if err != nil {
		return err
	}
	return httpclient.Sleep(ctx, time.Duration(wait)*time.Microsecond)
}
