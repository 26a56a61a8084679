package app

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"agentv/internal/eval"
	"agentv/internal/eval/score"
	"agentv/internal/llm"
	"agentv/internal/record"
)

// Hooks connect a run to whoever started it. Any of them may be nil.
type Hooks struct {
	Notify func(text string)             // something about the whole run, said once
	Stored func(outcomes []eval.Outcome) // cases that have just become durable
	Pauses eval.Pauses
}

// harness is everything that plays and scores cases, set up from a request and this machine's settings.
type harness struct {
	compiler *eval.Compiler
	agents   *agents
	runner   *eval.Runner // its Run is set once there is one
	notify   func(string)
	closers  []func()
}

func (a *App) newHarness(request *EvalRequest, hooks Hooks) (_ *harness, err error) {
	secrets := new(record.Secrets)
	h := &harness{notify: onceEach(hooks.Notify, secrets), runner: &eval.Runner{
		Secrets: secrets, MaxTurns: request.MaxTurns,
		Timeout: time.Duration(request.TimeoutMS) * time.Millisecond, Pauses: hooks.Pauses,
	}}
	defer func() {
		if err != nil {
			h.close()
			err = &InputError{err}
		}
	}()
	if request.Rate > 0 {
		limiter := rate.NewLimiter(rate.Limit(request.Rate), 1)
		h.runner.Pace = func(ctx context.Context) error { return limiter.Wait(ctx) }
	}
	if h.runner.Model, err = llm.FromEnv(a.Project.Env); err != nil {
		return nil, err
	}
	if h.runner.Model != nil {
		secrets.Add(h.runner.Model.Secrets()...)
	}
	plugins, err := score.LoadPlugins(a.Project, request.Plugins)
	if err != nil {
		return nil, err
	}
	h.closers = append(h.closers, func() { plugins.Close() })
	h.compiler = eval.NewCompiler(score.Options{Model: h.runner.Model, Cache: score.CacheFor(a.Project.Env, a.Store), Plugins: plugins})
	if h.agents, err = a.newAgents(request, secrets, h.notify); err != nil {
		return nil, err
	}
	tools, stopTools := newToolServer()
	h.runner.Tools, h.closers = tools, append(h.closers, h.agents.close, stopTools)
	return h, nil
}

func (h *harness) close() {
	for _, closer := range slices.Backward(h.closers) {
		closer()
	}
	h.closers = nil
}

// onceEach masks notes and drops the repeats. Past maxNotes it says no more.
func onceEach(notify func(string), secrets *record.Secrets) func(string) {
	const maxNotes = 50
	var mu sync.Mutex
	var said []string
	return func(text string) {
		mu.Lock()
		defer mu.Unlock()
		if notify == nil || len(said) > maxNotes || slices.Contains(said, text) {
			return
		}
		if said = append(said, text); len(said) > maxNotes {
			text = "further notes are left out"
		}
		notify(secrets.Mask(text))
	}
}
