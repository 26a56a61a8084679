package app

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"agentv/internal/eval"
	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/routing"
	"agentv/internal/eval/scenario"
	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/record/seal"
	"agentv/internal/record/store"
	"agentv/internal/value"
	"agentv/internal/worker"
)

// DefaultWorkerConcurrency is how many cases one worker plays at once.
const DefaultWorkerConcurrency = 32

// Work plays the batches of distributed runs until ctx ends.
// Of own it uses the concurrency, the headers, the certificates and the plugins.
func (a *App) Work(ctx context.Context, own EvalRequest, pauseTimeout time.Duration, log *slog.Logger) error {
	if a.Project.Env[store.URLVariable] == "" {
		return &InputError{worker.ErrNotShared}
	}
	db, err := a.Store(ctx)
	if err != nil {
		return err
	}
	return a.work(ctx, own, newPauseQueue(db, pauseTimeout), log)
}

func (a *App) work(ctx context.Context, own EvalRequest, pauses *pauseQueue, log *slog.Logger) error {
	if own.Concurrency < 1 || own.Concurrency > maxConcurrency {
		return Inputf("concurrency must be from 1 to %d", maxConcurrency)
	}
	// A fault in this machine's settings should stop the worker, not each run that it is given.
	trial, err := a.newHarness(&own, Hooks{})
	if err != nil {
		return err
	}
	trial.close()
	notary, err := a.Notary()
	if err != nil {
		return err
	}
	return worker.Run(ctx, worker.Options{
		Store: pauses.db, Notary: notary, Concurrency: own.Concurrency, Log: log,
		Open: func(assignment worker.Assignment) (worker.Player, error) {
			return a.newBatchPlayer(own, assignment, seal.KeyID(notary.PublicKey()), pauses)
		},
		Orphaned: func(ctx context.Context, id string) error { return sealOrphan(ctx, pauses.db, notary, id) },
	})
}

// sealOrphan ends a played run whose own process has gone. If that fails, a resume says why.
func sealOrphan(ctx context.Context, db *store.Store, notary *seal.Notary, id string) error {
	release, held, err := db.Claim(ctx, runClaim(id))
	if !held {
		return err
	}
	defer release()
	run, err := db.Run(ctx, id)
	if err == nil && run.Status == record.Running {
		_, err = notary.Seal(ctx, db, id)
	}
	return errors.Join(err, db.Write(ctx, func(tx store.Tx) error { return worker.Withdraw(ctx, tx, id) }))
}

// batchPlayer plays one distributed run's batches with this machine's secrets.
type batchPlayer struct {
	*harness
	app     *App
	choice  routing.Choice
	routers sync.Map // routing.Choice → func() (*routing.Router, error)
}

func (a *App) newBatchPlayer(own EvalRequest, assignment worker.Assignment, keyID string, pauses *pauseQueue) (worker.Player, error) {
	var settings sharedSettings
	if err := json.Unmarshal(assignment.Settings, &settings); err != nil {
		return nil, fmt.Errorf("read the run's settings: %w", err)
	}
	hooks := Hooks{Notify: assignment.Notify}
	if settings.QueuePauses {
		hooks.Pauses = pauses.within(time.Duration(settings.PauseTimeoutMS) * time.Millisecond)
	}
	own.TimeoutMS, own.MaxTurns = settings.TimeoutMS, settings.MaxTurns
	h, err := a.newHarness(&own, hooks)
	if err != nil {
		return nil, err
	}
	h.runner.Run = assignment.Run
	if settings.Rate > 0 {
		interval := time.Duration(float64(time.Second) / settings.Rate)
		h.runner.Pace = func(ctx context.Context) error { return assignment.Pace(ctx, interval) }
	}
	if !slices.Contains(settings.TrustedKeys, keyID) {
		h.notify(fmt.Sprintf("a worker signs with the key %s, which the run cannot be sealed without; save what `agentv key` prints there as .aes/trusted/NAME.pem here", keyID))
	}
	return &batchPlayer{harness: h, app: a, choice: routing.Choice{Agent: settings.Agent, Protocol: settings.Protocol}}, nil
}

func (p *batchPlayer) Close() { p.close() }

func (p *batchPlayer) Play(ctx context.Context, work []byte, wanted func(int) bool, slots eval.Slots, keep func(eval.Outcome) error) error {
	var parts []sharedPart
	if err := json.Unmarshal(work, &parts, value.Decoding); err != nil {
		return fmt.Errorf("read the batch: %w", err)
	}
	return p.runner.Play(ctx, func(yield func(eval.Job, error) bool) {
		for i := range parts {
			part := &parts[i]
			find := func(s *scenario.Scenario) (agent.Agent, error) { return p.agent(part, s) }
			for job := range p.compiler.PartJobs(&part.Part, find, wanted) {
				if !yield(job, nil) {
					return
				}
			}
		}
	}, slots, keep)
}

// agent connects the part's agent. What came through the store is not trusted:
// the agent gets this machine's credentials, or is a command, only if this machine's settings name it.
func (p *batchPlayer) agent(part *sharedPart, s *scenario.Scenario) (agent.Agent, error) {
	for _, choice := range []routing.Choice{p.choice, {Agent: part.Endpoint, Protocol: part.Protocol}} {
		load, _ := p.routers.LoadOrStore(choice, sync.OnceValues(func() (*routing.Router, error) { return routing.Load(p.app.Project, choice, false) }))
		router, err := load.(func() (*routing.Router, error))()
		var route routing.Route
		if err == nil {
			route, err = router.Resolve(s)
		}
		if err != nil || routing.Describe(route.Target) != part.Agent {
			continue
		}
		if route.Target.Options, err = part.optionsWith(route.Target.Options); err != nil {
			return nil, err
		}
		route.Key += value.Text(part.Options)
		return p.agents.at(route)
	}
	return nil, fmt.Errorf("the worker's own settings do not name the agent %s, as they must for a command or an address with a credential", part.Agent)
}

// optionsWith returns the run's options with this machine's credentials.
func (p *sharedPart) optionsWith(own map[string]any) (map[string]any, error) {
	options := map[string]any{}
	for name, option := range p.Options {
		if !isCredential(name) {
			options[name] = option
		}
	}
	for name, option := range own {
		if isCredential(name) || slices.Contains(p.Withheld, name) {
			options[name] = option
		}
	}
	for _, name := range p.Withheld {
		if options[name] == nil {
			return nil, fmt.Errorf("%s of %s holds a credential, so the worker needs it in its own routing registry", name, p.Agent)
		}
	}
	return options, nil
}

// relayPauses brings a distributed run's queued pauses to the person who started it.
func relayPauses(ctx context.Context, queue *pauseQueue, runID string, person eval.Pauses) {
	lasting := context.WithoutCancel(ctx)
	defer queue.db.Write(lasting, func(tx store.Tx) error { return forgetPauses(lasting, tx, runID) }) //nolint:errcheck // they are only litter
	for httpclient.Sleep(ctx, storePoll) == nil {
		pending, _ := queue.Pauses(ctx, runID) // the next round tries again
		for _, pause := range pending[:min(len(pending), 1)] {
			reply, err := person.Reply(ctx, eval.Pause{Label: pause.Case, Node: pause.Node, Prompt: pause.Prompt})
			if err == nil {
				_ = queue.Resolve(ctx, pause.ID, "", reply) // someone else may have been quicker
			} else if ctx.Err() == nil {
				_, _ = queue.withdraw(ctx, pause.ID) // which leaves the case unscored
			}
		}
	}
}

// CopyStore adds the project's embedded history to the PostgreSQL store at url, and returns how many runs were new.
func (a *App) CopyStore(ctx context.Context, url string) (int64, error) {
	if url = cmp.Or(url, a.Project.Env[store.URLVariable]); url == "" {
		return 0, Inputf("name the PostgreSQL store in %s or with --to", store.URLVariable)
	}
	if path := store.SQLitePath(a.Project.DataDir()); !exists(path) {
		return 0, Inputf("there is no embedded store at %s", path)
	}
	embedded, err := store.OpenSQLite(ctx, a.Project.DataDir())
	if err != nil {
		return 0, err
	}
	defer embedded.Close()
	shared, err := store.OpenPostgres(ctx, url)
	if err != nil {
		return 0, err
	}
	defer shared.Close()
	return store.Copy(ctx, embedded, shared)
}
