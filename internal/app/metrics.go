package app

import (
	"context"

	"agentv/internal/eval/score"
)

// Metrics lists the built-in metrics, then those of the project's plugins and of any more given as
// command lines. If a plugin fails, the error comes with all the other metrics.
func (a *App) Metrics(ctx context.Context, morePlugins ...string) ([]score.Metric, error) {
	plugins, err := score.LoadPlugins(a.Project, morePlugins)
	if err != nil {
		return score.Metrics(), err
	}
	defer plugins.Close()
	custom, err := plugins.Metrics(ctx)
	return append(score.Metrics(), custom...), err
}
