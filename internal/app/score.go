package app

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"agentv/internal/eval"
	"agentv/internal/eval/scenario"
	"agentv/internal/record"
)

// ScoreRequest asks for earlier behaviour to be judged by the scenarios at Path, as a new run.
type ScoreRequest struct {
	Path        string
	Transcripts string // a file of chats; if empty, Source is scored
	Source      RunRef
	RunID       string // of the new run
	Plugins     []string
	Concurrency int
}

// Score prepares a run that calls no agent.
func (a *App) Score(ctx context.Context, request ScoreRequest, hooks Hooks) (*Evaluation, error) {
	settings := EvalRequest{Path: request.Path, Plugins: request.Plugins, Concurrency: request.Concurrency, RunID: request.RunID, Trusted: true}
	return a.prepare(&settings, hooks, func(e *Evaluation) error {
		plan, err := a.plan(ctx, e.harness, &settings, func(*scenario.Scenario) error { return nil })
		if err != nil {
			return err
		}
		rescorer, err := eval.NewRescorer(e.compiler, plan)
		if err != nil {
			return err
		}
		run := record.Run{ID: request.RunID, Name: a.projectPath(request.Path), Fingerprint: fmt.Sprintf("%x", plan.Digest())}
		var jobs iter.Seq2[eval.Job, error]
		if request.Transcripts != "" {
			chats, err := eval.ReadTranscripts(request.Transcripts)
			if err != nil {
				return &InputError{err}
			}
			e.closers = append(e.closers, chats.Close)
			run.Agent, run.Planned, jobs = eval.TranscriptAgent, chats.Len(), rescorer.TranscriptJobs(chats)
		} else {
			source, err := a.scorable(ctx, request.Source)
			if err != nil {
				return err
			}
			// An incomplete run gives an incomplete one, which no gate takes.
			run.Agent, run.Planned, jobs = source.Run.Agent, source.Run.Planned, rescorer.StoredJobs(ctx, source)
			run.Name += " over " + source.Run.ID
		}
		e.play = e.playHere(func(yield func(eval.Job, error) bool) {
			jobs(yield)
			if unused := rescorer.Unused(); len(unused) > 0 {
				e.notify(fmt.Sprintf("nothing was scored against %d of the scenarios: %s", len(unused), record.Clip(strings.Join(unused, ", "), 200)))
			}
		}, settings.Concurrency)
		return a.createRun(ctx, e, run)
	})
}

// scorable opens a run only if it verifies: scoring must not turn edited records into signed ones.
func (a *App) scorable(ctx context.Context, ref RunRef) (record.Stored, error) {
	audit, err := a.Verify(ctx, ref)
	switch {
	case err != nil:
		return record.Stored{}, err
	case !audit.Verified:
		return record.Stored{}, Inputf("the run to be scored does not verify: %s", audit.Reason)
	case audit.Run.Kind != record.EvaluationRun:
		return record.Stored{}, Inputf("run %q is an %s, and only an evaluation can be scored", audit.Run.ID, audit.Run.Kind)
	}
	if ref.Bundle == "" {
		ref.ID = audit.Run.ID
	}
	return a.OpenRun(ctx, ref)
}
