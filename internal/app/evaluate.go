package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/big"
	"os/exec"
	"slices"
	"strings"
	"time"

	"agentv/internal/eval"
	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/routing"
	"agentv/internal/eval/scenario"
	"agentv/internal/record"
	"agentv/internal/record/seal"
	"agentv/internal/record/store"
	"agentv/internal/value"
)

// Evaluation is a run that is stored and ready to be played. Close it when done.
type Evaluation struct {
	// Run counts in its Totals the cases that a resumed run already has.
	Run record.Run

	*harness
	hooks  Hooks
	db     *store.Store
	notary *seal.Notary
	play   func(context.Context) error // plays and stores the missing cases
}

// Evaluate checks the request, fixes its cases, and creates or reopens the run. It contacts no agent.
func (a *App) Evaluate(ctx context.Context, request EvalRequest, hooks Hooks) (*Evaluation, error) {
	return a.prepare(&request, hooks, func(e *Evaluation) error {
		plan, err := a.plan(ctx, e.harness, &request, func(s *scenario.Scenario) error {
			_, err := e.agents.find(s)
			return err
		})
		if err != nil {
			return err
		}
		run := record.Run{
			ID: request.RunID, Name: a.projectPath(request.Path), Agent: e.runner.Secrets.Mask(e.agents.describe()), Planned: plan.Cases,
			Fingerprint: fmt.Sprintf("%x", sha256.Sum256(slices.Concat(plan.Digest(), e.agents.digest()))),
			Request:     value.JSON(e.withoutSecrets(request)),
		}
		var stored big.Int // a bit for each ordinal
		if request.Resume == "" {
			err = a.createRun(ctx, e, run)
		} else {
			err = a.reopenRun(ctx, e, request.Resume, run, &stored)
		}
		missing := func(ordinal int) bool { return stored.Bit(ordinal) == 0 }
		e.play = e.playHere(e.compiler.Jobs(plan, e.agents.find, missing), request.Concurrency)
		if err == nil && request.Distributed {
			e.play, err = a.distribution(e, request, plan, missing)
		}
		return err
	})
}

func (a *App) prepare(request *EvalRequest, hooks Hooks, setUp func(*Evaluation) error) (*Evaluation, error) {
	if err := request.complete(a.Project.Env); err != nil {
		return nil, err
	}
	h, err := a.newHarness(request, hooks)
	if err != nil {
		return nil, err
	}
	e := &Evaluation{harness: h, hooks: hooks}
	if err := setUp(e); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (h *harness) withoutSecrets(r EvalRequest) EvalRequest {
	if len(r.Headers) > 0 {
		r.Withheld = append(r.Withheld, "--header")
	}
	if slices.ContainsFunc(r.Plugins, commandHoldsCredential) {
		r.Plugins, r.Withheld = nil, append(r.Withheld, "--plugin")
	}
	route, err := h.agents.router.Resolve(nil)
	if r.Agent != "" && (err != nil || !strings.HasSuffix(h.runner.Secrets.Mask(routing.Describe(route.Target)), route.Target.Endpoint)) {
		r.Agent, r.Withheld = "", append(r.Withheld, "--agent")
	}
	return r
}

func commandHoldsCredential(command string) bool {
	return strings.Contains(routing.Describe(agent.Target{Protocol: "local", Endpoint: command}), record.Masked)
}

func (a *App) createRun(ctx context.Context, e *Evaluation, run record.Run) error {
	run.Kind, run.Status, run.Nonce, run.GitCommit = record.EvaluationRun, record.Running, rand.Text(), a.gitCommit(ctx)
	run.CreatedAt = time.Now().UTC().Truncate(time.Microsecond)
	if run.ID == "" {
		run.ID = "run-" + run.CreatedAt.Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
	}
	e.Run = run
	err := a.claimRun(ctx, e, run.ID)
	if err == nil {
		err = e.db.Write(ctx, func(tx store.Tx) error { return tx.CreateRun(ctx, run) })
	}
	if errors.Is(err, store.ErrRunExists) {
		return Inputf("%w, and a run is never overwritten; choose another id, or finish that run with --resume", err)
	}
	return err
}

func (a *App) claimRun(ctx context.Context, e *Evaluation, id string) (err error) {
	if e.notary, err = a.Notary(); err != nil {
		return err
	}
	if e.db, err = a.Store(ctx); err != nil {
		return err
	}
	release, held, err := a.claim(ctx, e.db, id)
	if err != nil {
		return err
	}
	if !held {
		return Inputf("run %q %w, and is being played right now", id, store.ErrRunExists)
	}
	e.closers = append(e.closers, release)
	return nil
}

func (a *App) reopenRun(ctx context.Context, e *Evaluation, id string, planned record.Run, stored *big.Int) (err error) {
	if err := a.claimRun(ctx, e, id); err != nil {
		return err
	}
	if e.Run, err = e.db.Run(ctx, id); err != nil {
		return err
	}
	if e.Run.Fingerprint != planned.Fingerprint {
		return Inputf("run %q cannot be resumed: its scenarios, its agent or its choice of cases have changed; start a new run", id)
	}
	if err := e.notary.CheckUnfinished(ctx, e.db.Reader, e.Run); err != nil {
		return fmt.Errorf("run %q cannot be resumed: %w", id, err)
	}
	if e.Run.Planned != planned.Planned { // no signature covers it before the first case
		return fmt.Errorf("run %q cannot be resumed: %w", id, seal.ErrTampered)
	}
	for ordinal, err := range e.db.Ordinals(ctx, id, 0, math.MaxInt64) {
		if err != nil {
			return err
		}
		stored.SetBit(stored, ordinal, 1)
	}
	if e.Run.Status == record.Complete {
		return nil
	}
	e.Run.Status = record.Running
	return e.db.Write(ctx, func(tx store.Tx) error { return tx.ReopenRun(ctx, id, e.Run.Planned) })
}

func (a *App) gitCommit(ctx context.Context) string {
	git := exec.CommandContext(ctx, "git", "rev-parse", "--verify", "--quiet", "HEAD")
	git.Dir = a.Project.Root
	commit, _ := git.Output() // outside a repository there is none
	return strings.TrimSpace(string(commit))
}

// Play plays the missing cases and seals the run. When ctx ends or a fault stops it early,
// it keeps what finished, seals that as incomplete, and returns the run with the cause.
func (e *Evaluation) Play(ctx context.Context) (record.Run, error) {
	if e.Run.Status == record.Complete {
		return e.Run, nil
	}
	ctx, stop := untilCancelled(ctx, e.db, e.Run.ID)
	defer stop()
	return e.seal(context.WithoutCancel(ctx), e.play(ctx))
}

func (e *Evaluation) playHere(jobs iter.Seq2[eval.Job, error], concurrency int) func(context.Context) error {
	return func(ctx context.Context) error {
		lasting := context.WithoutCancel(ctx)
		recorder := eval.NewRecorder(func(o eval.Outcome) int { return len(o.Record) }, func(outcomes []eval.Outcome) error {
			err := e.db.Write(lasting, func(tx store.Tx) error {
				return e.notary.Record(lasting, tx, e.Run.ID, eval.StoredCases(outcomes))
			})
			if err == nil && e.hooks.Stored != nil {
				e.hooks.Stored(outcomes)
			}
			return err
		})
		e.runner.Run = e.Run
		stopped := e.runner.Play(ctx, jobs, eval.NewSlots(concurrency), recorder.Keep)
		return cmp.Or(recorder.Close(), stopped)
	}
}

func (e *Evaluation) seal(ctx context.Context, stopped error) (record.Run, error) {
	run, err := e.notary.Seal(ctx, e.db, e.Run.ID)
	switch {
	case err == nil && run.Status == record.Complete:
		return run, nil
	case err == nil:
		return run, stopped
	}
	if unsealed, readErr := e.db.Run(ctx, e.Run.ID); readErr == nil {
		e.Run = unsealed
	}
	if stopped != nil && !errors.Is(stopped, context.Canceled) {
		return e.Run, stopped
	}
	return e.Run, fmt.Errorf("seal the run: %w", err)
}

// Close stops the run's plugins and agents, and lets another process take the run.
func (e *Evaluation) Close() { e.close() }
