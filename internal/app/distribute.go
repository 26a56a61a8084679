package app

import (
	"context"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"agentv/internal/eval"
	"agentv/internal/eval/agent/routing"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/eval/scenario"
	"agentv/internal/record"
	"agentv/internal/record/seal"
	"agentv/internal/record/store"
	"agentv/internal/value"
	"agentv/internal/worker"
)

// sharedSettings is what workers learn of a run besides its batches. It holds no secret and no command.
type sharedSettings struct {
	Agent     string  `json:"agent,omitzero"`
	Protocol  string  `json:"protocol,omitzero"`
	Rate      float64 `json:"rate,omitzero"`
	TimeoutMS int64   `json:"timeout_ms"`
	MaxTurns  int     `json:"max_turns"`
	// QueuePauses is set when a person can be reached. Otherwise a pause is unscored at once.
	QueuePauses bool `json:"queue_pauses,omitzero"`
	// PauseTimeoutMS is that of the server which was asked for the run. Without it, each worker has its own.
	PauseTimeoutMS int64    `json:"pause_timeout_ms,omitzero"`
	TrustedKeys    []string `json:"trusted_keys"`
}

// sharedPart is a part of the plan with its agent fixed, so that every worker plays it the same way.
type sharedPart struct {
	eval.Part
	Agent    string         `json:"agent,omitzero"` // as routing describes it
	Protocol string         `json:"protocol,omitzero"`
	Endpoint string         `json:"endpoint,omitzero"` // empty if it holds a credential
	Options  map[string]any `json:"options,omitempty"`
	// Withheld names the options that hold a credential, which a worker must have itself.
	Withheld []string `json:"withheld,omitempty"`
}

// distribution returns what plays a run on the workers.
func (a *App) distribution(e *Evaluation, request EvalRequest, plan *eval.Plan, wanted func(int) bool) (func(context.Context) error, error) {
	trusted, err := seal.TrustedKeys(a.Project)
	if err != nil {
		return nil, err
	}
	if len(request.Headers) > 0 || len(request.Plugins) > 0 || request.TLS.CAFile+request.TLS.CertFile != "" {
		e.notify("headers, certificates and plugins stay on this machine; each worker uses its own")
	}
	settings := sharedSettings{
		Agent: e.withoutSecrets(request).Agent, Protocol: request.Protocol, Rate: request.Rate,
		TimeoutMS: request.TimeoutMS, MaxTurns: request.MaxTurns, QueuePauses: e.hooks.Pauses != nil,
	}
	parked := func() {}
	background, isBackground := e.hooks.Pauses.(*backgroundRun)
	if isBackground {
		settings.PauseTimeoutMS, parked = background.server.timeout.Milliseconds(), func() { background.giveTurn() }
	}
	for _, key := range trusted {
		settings.TrustedKeys = append(settings.TrustedKeys, seal.KeyID(key))
	}
	return func(ctx context.Context) error {
		var relay sync.WaitGroup
		defer relay.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		if settings.QueuePauses && !isBackground {
			relay.Go(func() { relayPauses(ctx, newPauseQueue(e.db, DefaultPauseTimeout), e.Run.ID, e.hooks.Pauses) })
		}
		return worker.Dispatch{
			RunID: e.Run.ID, Concurrency: request.Concurrency, Settings: value.JSON(settings), Notify: e.notify, Parked: parked,
			Batches:  e.batches(plan, request.Concurrency, wanted),
			Finished: func(first, last int) error { return e.reportStored(ctx, first, last, wanted) },
		}.Run(ctx, e.db)
	}, nil
}

// batches cuts the plan into ranges of ordinals, leaving out those with nothing to play.
func (e *Evaluation) batches(plan *eval.Plan, concurrency int, wanted func(int) bool) iter.Seq2[worker.Batch, error] {
	return func(yield func(worker.Batch, error) bool) {
		var parts []sharedPart
		first, needed := 0, false
		for part, err := range plan.Parts() {
			var shared sharedPart
			if err == nil {
				shared, err = e.share(part)
			}
			if err != nil {
				yield(worker.Batch{}, err)
				return
			}
			for ordinal, end := part.First, part.First+part.Cases(); ordinal < end; {
				last := first + worker.BatchSize(first, plan.Cases, concurrency) - 1
				piece := shared
				piece.Part = shared.Around(ordinal, last)
				for parts = append(parts, piece); ordinal < end && ordinal <= last; ordinal++ {
					needed = needed || wanted(ordinal)
				}
				if ordinal <= last {
					break
				}
				if needed && !yield(worker.Batch{First: first, Last: last, Work: value.JSON(parts)}, nil) {
					return
				}
				parts, first, needed = nil, last+1, false
			}
		}
	}
}

func (e *Evaluation) share(part *eval.Part) (sharedPart, error) {
	shared := sharedPart{Part: *part}
	if part.Invalid != "" {
		shared.Invalid = e.runner.Secrets.Mask(part.Invalid)
		return shared, nil
	}
	s, err := scenario.Restore(part.Scenario, part.ID, part.Source)
	if err != nil {
		return shared, err
	}
	route, err := e.agents.router.Resolve(s)
	if err != nil {
		return shared, err
	}
	var stripped bool
	if shared.Scenario, stripped = eval.Portable(s); stripped {
		e.notify("credentials in scenarios stay on this machine; each worker uses its own")
	}
	target := route.Target
	shared.Agent, shared.Protocol, shared.Options = routing.Describe(target), target.Protocol, map[string]any{}
	if strings.HasSuffix(shared.Agent, target.Endpoint) {
		shared.Endpoint = target.Endpoint
	}
	for _, name := range slices.Sorted(maps.Keys(target.Options)) {
		option := target.Options[name]
		switch {
		case isCredential(name):
		case (!isOverrides(name) && holdsCredential(option)) || e.runner.Secrets.Mask(value.Text(option)) != value.Text(option):
			shared.Withheld = append(shared.Withheld, name)
		default:
			shared.Options[name] = option
		}
	}
	return shared, nil
}

func isCredential(option string) bool { return option == "headers" || wire.Sensitive(option) }

// isOverrides names the options whose keys are statuses, such as "auth_required".
func isOverrides(option string) bool { return option == "overrides" || option == "mapping_overrides" }

// holdsCredential finds a literal under a telling key, such as an api_key in a payload template or in a URL's query.
func holdsCredential(option any) bool {
	switch container := option.(type) {
	case string:
		u, err := url.Parse(container)
		if err != nil {
			return false
		}
		query := map[string]any{}
		for key, texts := range u.Query() {
			query[key] = texts[0]
		}
		return u.User != nil || holdsCredential(query)
	case []any:
		return slices.ContainsFunc(container, holdsCredential)
	case map[string]any:
		for key, item := range container {
			text, isText := item.(string)
			if (isText && wire.Sensitive(key) && !strings.HasPrefix(text, "{")) || holdsCredential(item) {
				return true
			}
		}
	}
	return false
}

// reportStored tells the hooks of the cases that workers have stored.
func (e *Evaluation) reportStored(ctx context.Context, first, last int, wanted func(int) bool) error {
	if e.hooks.Stored == nil {
		return nil
	}
	var outcomes []eval.Outcome
	for head, err := range e.db.Stored(e.Run, store.CaseFilter{From: first, Limit: last - first + 1}).Heads(ctx) {
		if err != nil {
			return err
		}
		if head.Ordinal <= last && wanted(head.Ordinal) {
			outcomes = append(outcomes, eval.NewOutcome(head, store.Case{Ordinal: head.Ordinal, Verdict: head.Verdict}, new(record.Secrets)))
		}
	}
	e.hooks.Stored(outcomes)
	return nil
}
