package app

import (
	"context"
	"iter"
	"path/filepath"
	"sync"

	"agentv/internal/eval"
	"agentv/internal/eval/scenario"
)

// plan reads the request's scenarios. The plan closes with the harness.
func (a *App) plan(ctx context.Context, h *harness, request *EvalRequest, admit func(*scenario.Scenario) error) (*eval.Plan, error) {
	mutations, err := request.mutationTypes()
	if err != nil {
		return nil, err
	}
	entries, err := a.scenarios(request.Path)
	if err != nil {
		return nil, err
	}
	plan, err := eval.NewPlan(ctx, h.compiler, a.relativeSources(entries), eval.PlanOptions{
		Attempts: request.Attempts, Limit: request.Limit, Mutations: mutations, Seed: request.Seed, Notify: h.notify, Admit: admit,
	})
	if err != nil {
		return nil, &InputError{err}
	}
	h.closers = append(h.closers, plan.Close)
	return plan, nil
}

func (a *App) scenarios(path string) (iter.Seq[scenario.Entry], error) {
	if !exists(path) {
		return nil, Inputf("%s: no such file or folder", path)
	}
	return scenario.Walk(path, a.Project.Root), nil
}

// relativeSources makes a scenario's source the same however its path was spelt, and on every machine.
func (a *App) relativeSources(entries iter.Seq[scenario.Entry]) iter.Seq[scenario.Entry] {
	workingDir := sync.OnceValue(func() string { dir, _ := filepath.Abs("."); return dir })
	return func(yield func(scenario.Entry) bool) {
		for entry := range entries {
			if !filepath.IsAbs(entry.Source) {
				entry.Source = filepath.Join(workingDir(), entry.Source)
			}
			if entry.Source = a.projectPath(entry.Source); entry.Scenario != nil {
				entry.Scenario.Source = entry.Source
			}
			if !yield(entry) {
				return
			}
		}
	}
}

// projectPath spells a path relative to the project root, with forward slashes.
func (a *App) projectPath(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		if relative, err := filepath.Rel(a.Project.Root, full); err == nil {
			path = relative
		}
	}
	return filepath.ToSlash(path)
}
