package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"agentv/internal/eval"
	"agentv/internal/record"
	"agentv/internal/record/store"
	"agentv/internal/value"
)

// The defaults and limits of background runs.
const (
	DefaultRunsAtOnce   = 4
	DefaultPauseTimeout = 30 * time.Minute

	maxUnfinishedRuns = 100
)

// ErrBusy reports a server that holds as many unfinished runs as it may.
var ErrBusy = fmt.Errorf("%d runs are already playing or queued, which is the limit; try again when one has ended", maxUnfinishedRuns)

// The states of a row of background_runs.
const (
	queued  = "queued"
	playing = "playing"
	ended   = "ended"
)

// BackgroundOptions configure a Background.
type BackgroundOptions struct {
	RunsAtOnce   int
	PauseTimeout time.Duration
	// WorkerConcurrency is how many cases this server plays itself when its store is shared. With 0 it only hands them out.
	WorkerConcurrency int
	Log               *slog.Logger
}

// Background plays the runs that a server is asked for. It is safe for concurrent use.
type Background struct {
	*pauseQueue
	app     *App
	options BackgroundOptions
	life    context.Context // runs outlive the requests that start them
	stop    func()

	places, turns chan struct{} // taken by each unfinished run, and by each that is being played
	workers       sync.WaitGroup
	own           sync.Map // the ids of the runs that this server has taken
	cases         [4]atomic.Int64
}

// Background starts playing: first the runs that a server left unfinished, then those given to Start.
// When ctx ends or Close is called, the runs stop and are left for the next server.
func (a *App) Background(ctx context.Context, options BackgroundOptions) (*Background, error) {
	if options.RunsAtOnce < 1 || options.PauseTimeout <= 0 {
		return nil, Inputf("the number of runs at once and the pause timeout must be positive")
	}
	db, err := a.Store(ctx)
	if err != nil {
		return nil, err
	}
	b := &Background{
		pauseQueue: newPauseQueue(db, options.PauseTimeout), app: a, options: options,
		places: make(chan struct{}, maxUnfinishedRuns), turns: make(chan struct{}, options.RunsAtOnce),
	}
	b.life, b.stop = context.WithCancel(ctx)
	b.workers.Go(b.adoptRuns)
	if db.Shared() && options.WorkerConcurrency != 0 {
		b.workers.Go(func() {
			if err := a.work(b.life, EvalRequest{Concurrency: options.WorkerConcurrency}, b.pauseQueue, options.Log); err != nil {
				options.Log.Error("this server plays no cases itself", "error", err)
			}
		})
	}
	return b, nil
}

// Close stops the runs, and waits until what they finished is stored.
func (b *Background) Close() {
	b.stop()
	b.workers.Wait()
}

// Start checks a request from outside, stores its run and returns. The run plays when its turn comes.
// Its path is confined to the project, and its agent is not trusted.
func (b *Background) Start(ctx context.Context, request EvalRequest) (record.Run, error) {
	request, err := b.confined(request)
	if err != nil {
		return record.Run{}, err
	}
	if !b.takePlace() {
		return record.Run{}, ErrBusy
	}
	job, err := b.prepare(ctx, request)
	if err != nil {
		<-b.places
		return record.Run{}, err
	}
	run := job.Run
	b.workers.Go(job.play)
	return run, nil
}

// confined keeps of a request what may come from outside.
func (b *Background) confined(request EvalRequest) (EvalRequest, error) {
	path, err := b.app.requestedScenarios(request.Path)
	return EvalRequest{
		Path: path, Agent: request.Agent, Protocol: request.Protocol, RunID: request.RunID,
		Attempts: request.Attempts, Limit: request.Limit, Mutations: request.Mutations, Seed: request.Seed,
		Concurrency: request.Concurrency, Rate: request.Rate, TimeoutMS: request.TimeoutMS, MaxTurns: request.MaxTurns,
		Distributed: b.db.Shared(),
	}, err
}

func (b *Background) takePlace() bool {
	select {
	case b.places <- struct{}{}:
		return true
	default:
		return false
	}
}

// backgroundRun is one run that this server has taken.
type backgroundRun struct {
	*Evaluation
	server *Background

	mu       sync.Mutex
	notes    []string
	stored   bool // its row exists
	busy     int  // cases that have neither ended nor paused
	giveTurn func()
}

var errAlreadyEnded = errors.New("the run has ended")

func (b *Background) prepare(ctx context.Context, request EvalRequest) (_ *backgroundRun, err error) {
	job := &backgroundRun{server: b, giveTurn: func() {}}
	if job.Evaluation, err = b.app.Evaluate(ctx, request, Hooks{Notify: job.note, Stored: job.count, Pauses: job}); err != nil {
		return nil, err
	}
	job.busy = job.Run.Planned - job.Run.Totals.Total
	// A resumed run may have been cancelled, or finished by another server, before this one claimed it.
	var changed int64
	lasting := context.WithoutCancel(ctx)
	err = b.db.Write(lasting, func(tx store.Tx) error {
		result, err := tx.ExecContext(lasting, `INSERT INTO background_runs (run_id, state, notes) VALUES ($1, $2, $3)
			ON CONFLICT (run_id) DO UPDATE SET state = excluded.state WHERE background_runs.state <> $4`,
			job.Run.ID, queued, store.Text(value.Text(job.notes)), ended)
		if err == nil {
			changed, err = result.RowsAffected()
		}
		return err
	})
	if err == nil && changed == 0 {
		err = errAlreadyEnded
	}
	if err != nil {
		_, _ = job.seal(lasting, nil) // the first error says more
		job.Close()
		return nil, err
	}
	job.stored = true
	b.own.Store(job.Run.ID, true)
	return job, nil
}

func (r *backgroundRun) play() {
	b, id := r.server, r.Run.ID
	defer func() {
		r.Close()
		b.own.Delete(id)
		<-b.places
	}()
	if r.awaitTurn() {
		r.giveTurn = sync.OnceFunc(func() { <-b.turns })
		defer r.giveTurn()
		r.update("state", playing)
	}
	run, err := r.Play(b.life)
	cancelled := errors.Is(err, ErrCancelled)
	if run.Status != record.Complete && !cancelled && b.life.Err() != nil {
		return
	}
	var fault string
	if err != nil && !cancelled {
		fault = r.runner.Secrets.Mask(b.app.WithoutRoot(err).Error())
		b.options.Log.Error("a run stopped early", "run", id, "error", fault)
	}
	if err := endBackground(context.WithoutCancel(b.life), b.db, id, fault); err != nil {
		b.options.Log.Error("the end of a run could not be stored", "run", id, "error", err)
	}
}

// awaitTurn reports false if the run was cancelled, or the server stopped, while it was queued.
func (r *backgroundRun) awaitTurn() bool {
	ctx, stop := untilCancelled(r.server.life, r.db, r.Run.ID)
	defer stop()
	select {
	case r.server.turns <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (r *backgroundRun) update(column, text string) {
	ctx := r.server.life
	err := r.db.Write(ctx, func(tx store.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE background_runs SET `+column+` = $1 WHERE run_id = $2`, store.Text(text), r.Run.ID)
		return err
	})
	if err != nil && ctx.Err() == nil {
		r.server.options.Log.Error("a run's progress could not be stored", "run", r.Run.ID, "error", err)
	}
}

func (r *backgroundRun) note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.notes = append(r.notes, r.server.app.dropRoot(text)); r.stored {
		r.update("notes", value.Text(r.notes))
	}
}

func (r *backgroundRun) count(outcomes []eval.Outcome) {
	for _, outcome := range outcomes {
		r.server.cases[slices.Index(verdicts(), outcome.Verdict)].Add(1)
	}
	r.addBusy(-len(outcomes))
}

// addBusy lets the next run start once all that is left of this one waits for a person.
func (r *backgroundRun) addBusy(change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.busy += change; r.busy == 0 {
		r.giveTurn()
	}
}

// Reply makes a run's eval.Pauses.
func (r *backgroundRun) Reply(ctx context.Context, pause eval.Pause) (string, error) {
	r.addBusy(-1)
	defer r.addBusy(1)
	return r.server.Reply(ctx, pause)
}

func endBackground(ctx context.Context, db *store.Store, id, fault string) error {
	return db.Write(ctx, func(tx store.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE background_runs SET state = $1, fault = $2 WHERE run_id = $3`, ended, store.Text(fault), id)
		if err == nil {
			err = forgetPauses(ctx, tx, id)
		}
		return err
	})
}

func verdicts() []record.Verdict {
	return []record.Verdict{record.Pass, record.Fail, record.Error, record.Unscored}
}

// Load is what one server is doing, and has done since it started.
type Load struct {
	Unfinished int                      `json:"unfinished_runs"`
	Playing    int                      `json:"playing_runs"`
	Paused     int                      `json:"paused_cases"`
	Cases      map[record.Verdict]int64 `json:"cases"`
}

// Load counts this server's work.
func (b *Background) Load() Load {
	load := Load{Unfinished: len(b.places), Playing: len(b.turns), Cases: map[record.Verdict]int64{}}
	for range b.waiting.Range {
		load.Paused++
	}
	for i, verdict := range verdicts() {
		load.Cases[verdict] = b.cases[i].Load()
	}
	return load
}
