// Package specialist reasons over a window: rules compute the facts, a router picks the specialists,
// and each of them writes its part of the result. A model may add to what the rules found, never take from it.
package specialist

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"agentv/internal/inspection/detections"
	"agentv/internal/inspection/outcome"
	"agentv/internal/inspection/usecase"
	"agentv/internal/llm"
	"agentv/internal/record"
	"agentv/internal/value"
)

// Team runs the specialists. It is safe for concurrent use.
type Team struct {
	Sequential bool
	WantsModel bool        // llm mode
	Model      *llm.Client // nil if there is none
	Budget     time.Duration
	Source     detections.Source
	Python     *Python
	Secrets    *record.Secrets

	stalledAt atomic.Int64 // when a run last spent its whole budget without one answer, in Unix nanoseconds
}

// Assignment is a window to reason over.
type Assignment struct {
	UseCase    *usecase.UseCase
	Window     *detections.Window
	AcceptedAt time.Time
}

// run is the state of one Reason.
type run struct {
	Assignment
	team   *Team
	result *outcome.Result
	model  *model // nil when the rules answer alone
	facts  facts
	tasks  map[string]*task

	routed  chan struct{} // closed once routing and final are set
	routing outcome.Routing
	final   facts // with the router's severity

	raised atomic.Pointer[facts] // final, with what a policy module of the plant's added to the ticket

	mu       sync.Mutex
	warnings []string
}

// task is one specialist's part in a run. Its fields are set before done is closed.
type task struct {
	usecase.Entry
	done    chan struct{}
	step    outcome.Step
	output  map[string]any
	failure *outcome.Failure
}

// Reason adds the findings, the routing and every specialist's output or failure to result.
func (t *Team) Reason(ctx context.Context, assignment Assignment, result *outcome.Result) {
	r := &run{
		Assignment: assignment, team: t, result: result, facts: assess(assignment.UseCase, assignment.Window),
		tasks: map[string]*task{}, routed: make(chan struct{}),
	}
	r.model = t.modelFor(r)
	for _, entry := range r.UseCase.Registry {
		r.tasks[entry.Name] = &task{Entry: entry, done: make(chan struct{})}
	}
	var working sync.WaitGroup
	// Since the router can only add, those on the rules' route need not wait for it.
	working.Go(func() { r.route(ctx) })
	for _, entry := range r.UseCase.Registry {
		if t.Sequential {
			r.perform(ctx, r.tasks[entry.Name])
		} else {
			working.Go(func() { r.perform(ctx, r.tasks[entry.Name]) })
		}
	}
	working.Wait()
	r.report()
}

func (r *run) report() {
	result := r.result
	for _, entry := range r.UseCase.Registry {
		task := r.tasks[entry.Name]
		result.Timeline = append(result.Timeline, task.step)
		if task.failure != nil {
			result.Errors = append(result.Errors, *task.failure)
		} else if task.output != nil {
			result.SetOutput(entry.Name, value.JSON(task.output))
		}
	}
	if raised := r.raised.Load(); raised != nil {
		r.final = *raised
	}
	slices.Sort(r.warnings)
	result.Routing, result.Findings, result.Warnings = &r.routing, &r.final.Findings, append(result.Warnings, r.warnings...)
	if r.model != nil {
		result.Tokens = r.model.tokens
		if !r.model.answered && r.model.timedOut {
			r.team.stalledAt.Store(time.Now().UnixNano())
		}
	}
}

func (r *run) warnf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

func (r *run) perform(ctx context.Context, t *task) {
	defer close(t.done)
	t.step = outcome.Step{Name: t.Name, DependsOn: t.DependsOn, Status: outcome.OffRoute}
	if !r.team.Sequential && !onRoute(t.Entry, r.facts.Severity) {
		if <-r.routed; !slices.Contains(r.routing.Route, t.Name) {
			return
		}
	}
	upstream, broken := map[string]any{}, []string(nil)
	for _, name := range t.DependsOn {
		dependency := r.tasks[name]
		if <-dependency.done; dependency.failure != nil {
			broken = append(broken, name)
		}
		upstream[name] = dependency.output
	}
	if t.Module == usecase.ModuleOf(usecase.TicketingAgent) {
		<-r.routed
	}
	finish := r.result.StartStep(&t.step)
	var err error
	if len(broken) > 0 {
		err = &outcome.Failure{
			Status: outcome.Skipped, Type: "dependency_failure", Code: r.tasks[broken[0]].failure.Code, Dependencies: broken,
			Message: fmt.Sprintf("%s was skipped because %s did not finish", t.Name, broken[0]),
		}
	} else {
		t.output, err = r.consult(ctx, t.Entry, upstream)
		t.step.Mode, _ = t.output["mode"].(string)
	}
	t.failure = finish(err)
}

func (r *run) consult(ctx context.Context, entry usecase.Entry, upstream map[string]any) (map[string]any, error) {
	switch entry.Module {
	case usecase.ModuleOf(usecase.PolicyAgent):
		return r.policy(ctx, entry), nil
	case usecase.ModuleOf(usecase.AnalysisAgent):
		return r.analysis(ctx, entry), nil
	case usecase.ModuleOf(usecase.EvidenceAgent):
		return r.evidence(ctx, entry), nil
	case usecase.ModuleOf(usecase.TicketingAgent):
		return r.ticket(ctx, entry, upstream), nil
	case usecase.GenericModule:
		return r.generic(ctx, entry, upstream), nil
	}
	return r.team.Python.run(ctx, entry.Module, map[string]any{
		"use_case_id": r.UseCase.ID, "config": r.UseCase.Config, "prompts_dir": orNil(r.UseCase.Files.PromptsDir),
		"min_id": r.result.MinID, "max_id": r.result.MaxID,
		"upstream_results": upstream, "agent_name": entry.Name, "prompt_section": entry.Section,
	}, helpers{r.team.Source, r.UseCase, r.model})
}

func orNil(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// CheckModules imports every Python module of the registry, and returns an error for each that cannot run.
func (t *Team) CheckModules(ctx context.Context, u *usecase.UseCase) error {
	faults := make([]error, len(u.Registry))
	var importing sync.WaitGroup
	for i, entry := range u.Registry {
		if entry.InPython() && entry.Module != "" {
			importing.Go(func() {
				if _, err := t.Python.call(ctx, "check", entry.Module, nil, helpers{t.Source, u, t.newModel()}); err != nil {
					faults[i] = fmt.Errorf("agent_registry (%s): cannot use the module %s: %w", entry.Name, entry.Module, err)
				}
			})
		}
	}
	importing.Wait()
	return errors.Join(faults...)
}
