package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"agentv/internal/eval"
	"agentv/internal/httpclient"
	"agentv/internal/record/seal"
	"agentv/internal/record/store"
)

// Options configure a worker.
type Options struct {
	Store       *store.Store
	Notary      *seal.Notary
	Concurrency int // cases at once, over all runs
	Log         *slog.Logger
	// Open sets up what plays one run's batches on this machine.
	Open func(Assignment) (Player, error)
	// Orphaned is told of a run that has no batch left. It ends the run if the one who handed it out has gone.
	Orphaned func(ctx context.Context, runID string) error
}

const (
	upkeepInterval = 2 * time.Second
	// drainTime is how long a worker that is told to stop lets its cases finish.
	drainTime = 10 * time.Second
)

type worker struct {
	river.WorkerDefaults[batchJob]
	Options
	*queue
	// stopping ends when no new case may start, and life when those in progress must stop too.
	stopping, life context.Context

	slots    chan struct{}
	recorder *eval.Recorder[entry]
	sessions sessions
	batches  sync.WaitGroup
	leases   sync.Map // ticket → *lease
}

// Run plays batches until ctx ends. It then finishes or gives back the ones that it holds.
func Run(ctx context.Context, options Options) error {
	life, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	w := &worker{Options: options, stopping: ctx, life: life, slots: make(chan struct{}, options.Concurrency)}
	workers := river.NewWorkers()
	river.AddWorker(workers, w)
	var err error
	w.queue, err = newQueue(ctx, options.Store, &river.Config{
		Queues: map[string]river.QueueConfig{riverQueue: {MaxWorkers: options.Concurrency}}, Workers: workers,
		JobTimeout: -1, CompletedJobRetentionPeriod: time.Minute, DiscardedJobRetentionPeriod: time.Hour,
		Logger: slog.New(slog.DiscardHandler), // an outage is logged once by the upkeep, not by each of River's loops
	})
	if err != nil {
		return err
	}
	w.recorder = eval.NewRecorder(func(e entry) int { return len(e.outcome.Record) }, w.commit)
	if err := w.river.Start(life); err != nil {
		return errors.Join(err, w.recorder.Close())
	}
	w.Log.Info("taking batches", "concurrency", options.Concurrency, "key", seal.KeyID(options.Notary.PublicKey()))
	var loops sync.WaitGroup
	loops.Go(func() { every(life, renewInterval, w.renewLeases) })
	loops.Go(func() { every(ctx, upkeepInterval, w.upkeep) })

	<-ctx.Done()
	defer time.AfterFunc(drainTime, kill).Stop()
	_ = w.river.Stop(life) // past the drain time, the leases see to the rest
	w.batches.Wait()
	err = w.recorder.Close()
	kill()
	loops.Wait()
	w.sessions.closeIdle(0)
	return err
}

func every(ctx context.Context, interval time.Duration, do func(context.Context)) {
	for httpclient.Sleep(ctx, interval) == nil {
		do(ctx)
	}
}

func (w *worker) upkeep(ctx context.Context) {
	w.sessions.closeIdle(sessionIdleTime)
	err := w.rescue(ctx)
	var orphans []string
	if err == nil {
		orphans, err = store.Column[string](ctx, w.db,
			`SELECT run_id FROM shared_runs WHERE NOT EXISTS (SELECT FROM batches WHERE run_id = shared_runs.run_id AND `+unfinished+`)`)
	}
	for _, runID := range orphans {
		err = errors.Join(err, w.Orphaned(ctx, runID))
	}
	if err != nil && ctx.Err() == nil {
		w.Log.Warn("upkeep failed, and will be tried again", "error", err)
	}
}

// Work returns when the batch ends, or earlier when it only waits for a person, so that River brings another.
func (w *worker) Work(_ context.Context, job *river.Job[batchJob]) error {
	l := &lease{worker: w, ticket: job.Args.Ticket, lane: make(chan struct{}, 1), idle: make(chan struct{})}
	w.batches.Go(l.run)
	<-l.idle
	return nil
}
