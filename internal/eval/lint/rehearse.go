package lint

import (
	"context"
	"slices"
	"sync"
	"time"

	"agentv/internal/config"
	"agentv/internal/eval"
	"agentv/internal/eval/scenario"
	"agentv/internal/eval/score"
)

// Linter compiles scenarios as a run would, and plays them against an agent that does nothing.
// It calls no model, and asks a plugin only for the names of its metrics. It is safe for concurrent use.
type Linter struct {
	project     config.Project
	morePlugins []string
	builtIn     map[string]bool
	compiler    *eval.Compiler

	mu          sync.Mutex
	withPlugins *eval.Compiler
	askedAt     time.Time
}

// New returns a Linter that knows the project's plugins, and any more given as command lines.
func New(project config.Project, morePlugins ...string) *Linter {
	l := &Linter{project: project, morePlugins: morePlugins, builtIn: map[string]bool{}, compiler: eval.NewCompiler(score.Options{})}
	for _, metric := range score.Metrics() {
		l.builtIn[metric.Name] = true
	}
	return l
}

// rowsRehearsed is how many rows of a dataset an idle agent must pass before the scenario is blamed.
const rowsRehearsed = 100

// rehearse returns an error for a scenario that cannot be run.
func (l *Linter) rehearse(ctx context.Context, s *scenario.Scenario) (idlePasses bool, err error) {
	if l.needsPlugins(s) {
		compiler, err := l.pluginCompiler(ctx)
		if err == nil {
			_, err = compiler.Compile(s)
		}
		return false, err
	}
	script, err := l.compiler.Compile(s)
	if err != nil {
		return false, err
	}
	if s.Dataset == "" {
		return script.IdlePasses(ctx, nil), nil
	}
	played := 0
	for row, err := range s.Rows() {
		if err != nil || !script.IdlePasses(ctx, row) {
			return false, err
		}
		if played++; played == rowsRehearsed {
			break
		}
	}
	return true, nil
}

func (l *Linter) needsPlugins(s *scenario.Scenario) bool {
	custom := func(c scenario.Criterion) bool { return !l.builtIn[c.Metric] }
	return slices.ContainsFunc(s.Metrics, custom) || slices.ContainsFunc(s.Nodes, func(n scenario.Node) bool { return slices.ContainsFunc(n.Criteria, custom) })
}

// pluginCompiler starts the plugins only to hear what they offer. A server asks again now and then, as they may have changed.
func (l *Linter) pluginCompiler(ctx context.Context) (*eval.Compiler, error) {
	const trustedFor = 10 * time.Second
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.withPlugins == nil || time.Since(l.askedAt) > trustedFor {
		plugins, err := score.LoadPlugins(l.project, l.morePlugins)
		if err != nil {
			return nil, err
		}
		defer plugins.Close()
		_, _ = plugins.Metrics(ctx) // Compile reports a failure to the scenarios that it affects
		l.withPlugins, l.askedAt = eval.NewCompiler(score.Options{Plugins: plugins}), time.Now()
	}
	return l.withPlugins, nil
}
