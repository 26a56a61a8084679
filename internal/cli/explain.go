package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentv/internal/app"
	"agentv/internal/insight/explain"
	"agentv/internal/insight/view"
	"agentv/internal/record"
)

func explainCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "explain",
		Short: "Trace a run's failures to the steps that caused them",
		Long: "Trace a run's failures to the steps that caused them, and group them by cause, largest first.\n" +
			"It reads only the stored events, and calls no model.",
		Args: cobra.NoArgs,
	}
	named := runRefFlags(command)
	name := command.Flags().String("case", "", "explain only the case with this number, or this scenario's first that did not pass")
	limit := command.Flags().Uint("limit", 5, "show this many causes in full, and only list the rest (0: all)")
	asJSON := command.Flags().Bool("json", false, "print every cause as JSON")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ref, err := named()
		if err != nil {
			return err
		}
		var run *explain.Run
		if *name == "" {
			run, err = s.Explain(command.Context(), ref)
		} else {
			run, err = s.ExplainCase(command.Context(), ref, *name, -1)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return s.out.json(run)
		}
		printExplanation(s.out, run, ref, cmp.Or(max(0, int(*limit)), len(run.Clusters)))
		return nil
	}
	return command
}

func printExplanation(out *output, run *explain.Run, ref app.RunRef, limit int) {
	out.line("Run %s: %v.", run.RunID, run.Totals)
	if len(run.Clusters) == 0 {
		printAnalysis(out, run.Analysis)
		return
	}
	if run.RunStatus != record.Complete {
		out.line("It is %s, with %d of %d cases.", string(run.RunStatus), run.Totals.Total, run.Planned)
	}
	var rest [][]string
	for i, cluster := range run.Clusters {
		if i >= limit {
			rest = append(rest, []string{strconv.Itoa(cluster.Count), cluster.Title, fmt.Sprintf("--case %d", cluster.Example.Ordinal)})
			continue
		}
		out.line("\n%s %s", out.style(bold, fmt.Sprintf("%d × %s", cluster.Count, cluster.Title)), out.style(dim, "["+string(cluster.FailureCode)+"]"))
		printAnalysis(out, cluster.Example)
		if cluster.Count > 1 {
			out.line("  Others: %s", otherMembers(cluster))
		}
	}
	if len(rest) > 0 {
		out.line("\n%s", out.style(bold, "Other causes"))
		out.table(rest)
	}
	out.line("\nThe raw exchanges: agentv show --run-id %s --case %d", view.ShellWord(cmp.Or(ref.Bundle, run.RunID)), run.Analysis.Ordinal)
}

func printAnalysis(out *output, a *explain.Analysis) {
	if a.Ordinal >= 0 {
		out.line("  Case:   %s (--case %d)", oneLine(a.Case), a.Ordinal)
	}
	if a.FailureCode == record.Success {
		out.line("  %s", a.RootCause)
	} else {
		out.line("  Cause:  %s", a.RootCause)
	}
	for _, link := range a.CausalChain {
		mark, position := " ", ""
		if link.Seq >= 0 {
			position = strconv.Itoa(link.Seq)
			if link.Seq == a.Index {
				mark = ">"
			}
		}
		out.line("  %s %s  %s", out.style(red, mark), out.style(dim, fmt.Sprintf("%4s", position)), link.Sentence)
	}
	for _, other := range a.Also {
		out.line("  Also:   %s", other)
	}
	if a.FailureCode != record.Success {
		out.line("  Try:    %s", a.Suggestion)
	}
}

func otherMembers(cluster *explain.Cluster) string {
	var labels []string
	for _, member := range cluster.Cases[1:] {
		labels = append(labels, member.Case)
	}
	if more := cluster.Count - len(cluster.Cases); more > 0 {
		labels = append(labels, fmt.Sprintf("and %d more", more))
	}
	return oneLine(strings.Join(labels, ", "))
}
