package app

import (
	"context"
	"fmt"

	"agentv/internal/insight/explain"
	"agentv/internal/insight/report"
	"agentv/internal/record"
	"agentv/internal/record/store"
)

// Report returns a run with its statistics, ready to be written in any format.
func (a *App) Report(ctx context.Context, ref RunRef) (*report.Report, error) {
	run, err := a.OpenRun(ctx, ref)
	if err != nil {
		return nil, err
	}
	return report.New(ctx, run)
}

// Explain clusters a run's failures by cause.
func (a *App) Explain(ctx context.Context, ref RunRef) (*explain.Run, error) {
	run, err := a.OpenRun(ctx, ref)
	if err == nil && run.Run.Kind == record.EvaluationRun {
		run, err = a.narrowed(ctx, ref, run, store.CaseFilter{NotPassed: true})
	}
	if err != nil {
		return nil, err
	}
	return explain.Explain(ctx, run)
}

// narrowed lets the store skip records that are not wanted. A bundle still yields them all.
func (a *App) narrowed(ctx context.Context, ref RunRef, run record.Stored, filter store.CaseFilter) (record.Stored, error) {
	if ref.Bundle != "" {
		return run, nil
	}
	db, err := a.Store(ctx)
	if err != nil {
		return run, err
	}
	return db.Stored(run.Run, filter), nil
}

// ExplainCase explains the case with this ordinal or, for a negative one, the scenario's first case that did not pass.
func (a *App) ExplainCase(ctx context.Context, ref RunRef, scenarioID string, ordinal int) (*explain.Run, error) {
	run, err := a.OpenRun(ctx, ref)
	if err == nil {
		run, err = a.narrowed(ctx, ref, run, store.CaseFilter{ScenarioID: scenarioID, From: ordinal})
	}
	if err != nil {
		return nil, err
	}
	var chosen *record.Case
	for line, err := range run.Lines(ctx) {
		if err != nil {
			return nil, err
		}
		head, err := record.DecodeHead(line)
		if err != nil {
			return nil, err
		}
		wanted := (scenarioID == "" || head.ScenarioID == scenarioID) && (ordinal < 0 || head.Ordinal == ordinal)
		if wanted && (chosen == nil || head.Verdict != record.Pass) {
			if chosen, err = record.DecodeCase(line); err != nil {
				return nil, err
			}
		}
		if (ordinal >= 0 && head.Ordinal >= ordinal) || (chosen != nil && chosen.Verdict != record.Pass) {
			break
		}
	}
	if chosen == nil {
		return nil, fmt.Errorf("that case of run %q %w", run.Run.ID, ErrNotFound)
	}
	return explain.One(run.Run, chosen), nil
}
