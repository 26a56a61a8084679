package app

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"time"

	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/record/store"
)

// Status says what is happening to a run.
type Status string

// The statuses.
const (
	StatusRunning   Status = "RUNNING"   // a process has it: it is being played, or is queued
	StatusCompleted Status = "COMPLETED" // every case is stored and the run is sealed, whatever the verdicts
	StatusStalled   Status = "STALLED"   // cases are missing, and nobody is playing them
	StatusCancelled Status = "CANCELLED"
)

// RunState is a run as it stands, whichever process plays it.
type RunState struct {
	ID       string         `json:"run_id"`
	Kind     record.RunKind `json:"kind"`
	Status   Status         `json:"status" enum:"RUNNING,COMPLETED,STALLED,CANCELLED"`
	Scenario string         `json:"scenario" doc:"What was played."`
	Agent    string         `json:"agent"`
	Planned  int            `json:"planned"`
	Totals   record.Totals  `json:"totals"`
	Passed   bool           `json:"passed" doc:"The run is complete and every case passed."`
	Sealed   bool           `json:"has_certificate"`
	Queued   bool           `json:"queued" doc:"It waits for other runs to end."`
	Paused   int            `json:"paused" doc:"How many of its cases wait for a person."`
	Error    string         `json:"error,omitzero" doc:"Why it stopped early."`
	Notes    []string       `json:"notes"`

	CreatedAt  time.Time  `json:"timestamp"`
	FinishedAt *time.Time `json:"finished_at,omitzero"`

	resumes bool // it has no final seal, or a server owes it an end
}

// Ended reports whether the run will stay as it is unless someone resumes it.
func (s RunState) Ended() bool { return !s.resumes }

// RunState returns the state of one stored run.
func (a *App) RunState(ctx context.Context, id string) (RunState, error) {
	if id == "" {
		return RunState{}, fmt.Errorf("run %w", ErrNotFound)
	}
	for {
		db, run, err := a.StoredRun(ctx, id)
		if err != nil {
			return RunState{}, err
		}
		state, err := a.stateOf(ctx, db, run)
		if err != nil || state.Status == StatusRunning || state.Status == StatusCompleted {
			return state, err
		}
		// A run that ended between the reads above would look stalled.
		if again, err := db.Run(ctx, id); err != nil || again.Status == run.Status {
			return state, err
		}
	}
}

// RunStates lists runs, newest first.
func (a *App) RunStates(ctx context.Context, filter store.RunFilter) ([]RunState, error) {
	runs, err := a.Runs(ctx, filter)
	states := make([]RunState, len(runs))
	for i := 0; i < len(runs) && err == nil; i++ {
		if states[i] = newRunState(runs[i]); runs[i].Status != record.Complete {
			states[i], err = a.RunState(ctx, runs[i].ID)
		}
	}
	return states, err
}

func newRunState(run record.Run) RunState {
	state := RunState{
		ID: run.ID, Kind: run.Kind, Status: StatusCompleted, Scenario: run.Name, Agent: run.Agent, Planned: run.Planned,
		Totals: run.Totals, Passed: run.Passed(), Sealed: run.Status != record.Running, CreatedAt: run.CreatedAt,
	}
	if !run.FinishedAt.IsZero() {
		state.FinishedAt = &run.FinishedAt
	}
	return state
}

func (a *App) stateOf(ctx context.Context, db *store.Store, run record.Run) (RunState, error) {
	state := newRunState(run)
	var stage, notes string
	var cancellations int
	err := db.QueryRowContext(ctx, `
		SELECT coalesce(state, ''), coalesce(fault, ''), coalesce(notes, '[]'),
			(SELECT count(*) FROM pauses WHERE run_id = $1 AND reply IS NULL),
			(SELECT count(*) FROM cancellations WHERE run_id = $1 AND seals + 1 = `+sealCount+`)
		FROM runs LEFT JOIN background_runs ON run_id = id WHERE id = $1`, run.ID).Scan(&stage, &state.Error, &notes, &state.Paused, &cancellations)
	if err == nil {
		err = json.Unmarshal([]byte(notes), &state.Notes)
	}
	owed := stage == queued || stage == playing
	switch {
	case err != nil:
		return state, fmt.Errorf("read the state of run %q: %w", run.ID, err)
	case run.Status == record.Complete:
		state.Error = ""
	case state.Sealed && cancellations > 0:
		state.Status = StatusCancelled
	case state.Sealed && !owed:
		state.Status = StatusStalled
	case run.Kind != record.EvaluationRun || a.isClaimed(ctx, db, run.ID):
		state.Status, state.Queued, state.Error, state.resumes = StatusRunning, stage == queued, "", true
	case owed:
		// A server adopts it within seconds, and a client that polls until a run stops running should go on.
		state.Status, state.Queued, state.resumes = StatusRunning, true, true
	default:
		state.Status, state.resumes = StatusStalled, true
	}
	return state, nil
}

// AwaitEnd returns once no process plays the run, or ctx ends.
func (a *App) AwaitEnd(ctx context.Context, id string) {
	for {
		if state, err := a.RunState(ctx, id); err != nil || state.Status != StatusRunning || httpclient.Sleep(ctx, storePoll/8) != nil {
			return
		}
	}
}
