package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentv/internal/app"
	"agentv/internal/eval/lint"
	"agentv/internal/insight/view"
)

// findingsShown is how many findings under one rule are listed without --all, so that a common one hides no other.
const findingsShown = 20

func lintCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "lint [FILE or FOLDER...]",
		Short:   "Find mistakes in scenarios (default: those under scenarios/ and industries/)",
		Example: "  agentv lint\n  agentv lint --fix industries/finance",
	}
	flags := command.Flags()
	named := flags.StringArray("path", nil, "a file, a folder or a catalog id to check; may be repeated")
	var request app.LintRequest
	flags.StringArrayVar(&request.Plugins, "plugin", nil, "the command of a plugin whose metrics the scenarios use; may be repeated")
	flags.BoolVar(&request.Fix, "fix", false, "turn prose given as a regex into judge checks, in the files")
	strict := flags.Bool("strict", false, "exit 1 on warnings too")
	all := flags.Bool("all", false, fmt.Sprintf("list every finding, not only the first %d under each rule", findingsShown))
	asJSON := flags.Bool("json", false, "print every finding as JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		request.Paths = slices.Concat(*named, args)
		report, err := s.Lint(command.Context(), request)
		if err != nil {
			return err
		}
		if *asJSON {
			err = s.out.json(report)
		} else {
			counts := printFindings(s.out, report.Findings, *all)
			printLintSummary(s.out, report)
			if counts[lint.ProseRegex] > 0 && !request.Fix {
				s.out.line("To turn the prose into judge checks: %s", fixCommand(request.Paths))
			}
		}
		if err == nil && (report.Errors > 0 || (*strict && report.Warnings > 0)) {
			return exitFailed
		}
		return err
	}
	return command
}

func fixCommand(paths []string) string {
	words := []string{"agentv lint --fix"}
	for _, path := range paths {
		words = append(words, view.ShellWord(path))
	}
	return strings.Join(words, " ")
}

func printFindings(out *output, findings []lint.Finding, all bool) (counts map[lint.Rule]int) {
	counts = map[lint.Rule]int{}
	for _, f := range findings {
		if counts[f.Rule]++; counts[f.Rule] > findingsShown && !all {
			continue
		}
		place, colour := f.File, yellow
		if f.Line > 0 {
			place = fmt.Sprintf("%s:%d", f.File, f.Line)
		}
		if f.Rule.IsError() {
			colour = red
		}
		out.line("%s: %s: %s %s", place, out.style(colour, f.Severity), f.Message, out.style(dim, "["+string(f.Rule)+"]"))
	}
	for _, rule := range slices.Sorted(maps.Keys(counts)) {
		if counts[rule] > findingsShown && !all {
			out.line("... and %d more under [%s]; --all lists them", counts[rule]-findingsShown, rule)
		}
	}
	return counts
}

func printLintSummary(out *output, report lint.Report) {
	if report.FixedChecks > 0 {
		out.line("Fixed: %d checks in %d files are now judge checks. To run them, set JUDGE_PROVIDER and JUDGE_MODEL.", report.FixedChecks, report.FixedFiles)
	}
	if skipped := report.Skipped; len(skipped) > 0 {
		out.line("Skipped, having no workflow (%d): %s", len(skipped), strings.Join(skipped[:min(len(skipped), findingsShown)], ", "))
	}
	out.line("Scenarios: %d, errors: %d, warnings: %d", report.Scenarios, report.Errors, report.Warnings)
}
