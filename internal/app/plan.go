package app

import (
	"context"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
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
		Attempts: request.Attempts, Limit: request.Limit, Mutations: mutations, Seed: request.Seed, Notify: h.notify,
		Admit: hintingAtProse(admit, request.Path, h.notify), Reword: a.dropRoot,
	})
	if err != nil {
		return nil, &InputError{err}
	}
	h.closers = append(h.closers, plan.Close)
	return plan, nil
}

func (a *App) scenarios(path string) (iter.Seq[scenario.Entry], error) {
	if exists(path) {
		return scenario.Walk(path, a.Project.Root), nil
	}
	s, err := a.scenarioForPath(path)
	if err != nil {
		return nil, err
	}
	return slices.Values([]scenario.Entry{{Source: s.Source, ID: s.ID, Scenario: s}}), nil
}

// hintingAtProse says, of the first scenario that gives prose as a regex, how to mend it.
func hintingAtProse(admit func(*scenario.Scenario) error, path string, notify func(string)) func(*scenario.Scenario) error {
	said := false
	return func(s *scenario.Scenario) error {
		if !said && len(s.ProseChecks()) > 0 {
			said = true
			notify(fmt.Sprintf("%s gives a description where a regex belongs, so no answer will match it. To have a model judge such checks: agentv lint --fix %q", s.Source, path))
		}
		return admit(s)
	}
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
