package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"agentv/internal/eval/score"
)

func listMetricsCommand(s *session) *cobra.Command {
	var (
		plugins []string
		asJSON  bool
	)
	command := &cobra.Command{
		Use:   "list-metrics [NAME]",
		Short: "List the metrics that success_criteria may name, or show one with its parameters",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			metrics, broken := s.Metrics(command.Context(), plugins...)
			if len(args) == 1 {
				if metrics = slices.DeleteFunc(metrics, func(m score.Metric) bool { return m.Name != args[0] }); len(metrics) == 0 {
					return errors.Join(fmt.Errorf("there is no metric %q", args[0]), broken)
				}
			}
			switch {
			case asJSON:
				return cmp.Or(s.out.json(map[string]any{"metrics": metrics}), broken)
			case len(args) == 1:
				printMetric(s.out, metrics[0])
			default:
				printMetrics(s.out, metrics)
			}
			return broken
		},
	}
	command.Flags().StringArrayVar(&plugins, "plugin", nil, "also list the metrics of this plugin `command` (repeatable)")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func printMetrics(out *output, metrics []score.Metric) {
	rows := [][]string{{"METRIC", "SCORED BY", "MEANING"}}
	for _, metric := range metrics {
		rows = append(rows, []string{metric.Name, scoredBy(metric), metric.Description})
	}
	out.table(rows)
	out.line("\nFor a metric's parameters: agentv list-metrics NAME")
}

func printMetric(out *output, metric score.Metric) {
	out.line("%s (scored by a %s)\n%s\n", out.style(bold, metric.Name), scoredBy(metric), metric.Description)
	rows := [][]string{{"threshold", "The score to reach, from 0 to 1; 1 by default."}}
	for _, parameter := range metric.Parameters {
		rows = append(rows, []string{parameter.Name, parameter.Description})
	}
	out.table(rows)
}

func scoredBy(metric score.Metric) string {
	switch {
	case metric.Plugin != "":
		return "plugin"
	case metric.Judged:
		return "judge"
	}
	return "rule"
}
