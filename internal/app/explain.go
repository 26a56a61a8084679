package app

import (
	"context"
	"strconv"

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
	if err != nil {
		return nil, err
	}
	if ref.Bundle == "" && run.Run.Kind == record.EvaluationRun {
		db, err := a.Store(ctx)
		if err != nil {
			return nil, err
		}
		run = db.Stored(run.Run, store.CaseFilter{NotPassed: true})
	}
	return explain.Explain(ctx, run)
}

// ExplainCase explains the case with this ordinal or, for a negative one, the case that FindCase finds by name.
func (a *App) ExplainCase(ctx context.Context, ref RunRef, name string, ordinal int) (*explain.Run, error) {
	if ordinal >= 0 {
		name = strconv.Itoa(ordinal)
	}
	run, err := a.OpenRun(ctx, ref)
	if err != nil {
		return nil, err
	}
	ref.ID = run.Run.ID
	line, err := a.FindCase(ctx, ref, name)
	if err != nil {
		return nil, err
	}
	c, err := record.DecodeCase(line)
	if err != nil {
		return nil, err
	}
	return explain.One(run.Run, c), nil
}
