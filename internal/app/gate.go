package app

import (
	"context"

	"golang.org/x/sync/errgroup"

	"agentv/internal/insight/gate"
	"agentv/internal/insight/stats"
)

// GateRequest names what a gate judges.
type GateRequest struct {
	Run      RunRef
	Baseline *RunRef // nil for none
	Rules    gate.Rules
	KeyFiles []string // as for Verify
}

// Gate decides whether a run may be released. An error means that it could not be judged.
func (a *App) Gate(ctx context.Context, request GateRequest) (*gate.Decision, error) {
	run, baseline, err := a.weigh(ctx, request)
	if err != nil {
		return nil, err
	}
	// A job whose run never started would otherwise pass, with the baseline as the newest run.
	if baseline != nil && request.Run == (RunRef{}) && run.Run.ID == baseline.Run.ID && run.SHA256 == baseline.SHA256 {
		return nil, Inputf("the newest run, %s, is the baseline itself; name the run with --run-id", run.Run.ID)
	}
	return gate.Decide(run, baseline, request.Rules), nil
}

// Compare pairs the scenarios of two runs, if both are verified.
func (a *App) Compare(ctx context.Context, before, after RunRef, keyFiles ...string) (*gate.Contrast, error) {
	run, baseline, err := a.weigh(ctx, GateRequest{Run: after, Baseline: &before, KeyFiles: keyFiles})
	if err != nil {
		return nil, err
	}
	return gate.Compare(run, baseline), nil
}

// weigh reads the run and its baseline side by side.
func (a *App) weigh(ctx context.Context, request GateRequest) (run gate.Evidence, baseline *gate.Evidence, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return a.readEvidence(ctx, request.Run, request.KeyFiles, &run) })
	if request.Baseline != nil {
		baseline = new(gate.Evidence)
		group.Go(func() error { return a.readEvidence(ctx, *request.Baseline, request.KeyFiles, baseline) })
	}
	err = group.Wait()
	return run, baseline, err
}

func (a *App) readEvidence(ctx context.Context, ref RunRef, keyFiles []string, evidence *gate.Evidence) (err error) {
	if evidence.Audit, err = a.Verify(ctx, ref, keyFiles...); err != nil || !evidence.Verified {
		return err
	}
	ref.ID = evidence.Run.ID // the newest run may be another by now
	run, err := a.OpenRun(ctx, ref)
	if err == nil {
		evidence.Results, err = stats.Results(ctx, run)
	}
	return err
}
