package cli

import (
	"github.com/spf13/cobra"

	"agentv/internal/app"
	"agentv/internal/insight/view"
)

func mutateCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "mutate --input FILE --type TYPE",
		Short: "Reword a scenario's tasks, keeping the right answer the same",
		Args:  cobra.NoArgs,
	}
	request := app.MutateRequest{Trusted: true}
	command.Flags().StringVarP(&request.Input, "input", "i", "", "the scenario's file, or its catalog id")
	command.Flags().StringVar(&request.Type, "type", "typo", "typo, jumble, synonym, ambiguity or injection")
	command.Flags().Uint64Var(&request.Seed, "seed", 0, "the same seed gives the same words")
	command.Flags().StringVarP(&request.Output, "output", "o", "", "a .json or .yaml file (default: print JSON)")
	command.RunE = func(*cobra.Command, []string) error {
		if request.Input == "" {
			return app.Inputf("name the scenario with --input")
		}
		variant, err := s.Mutate(request)
		if err != nil {
			return err
		}
		return printMade(s, variant.Scenario, request.Output, variant.Warnings)
	}
	return command
}

// printMade ends a command that makes a scenario: without an output file, the scenario is all that goes to standard output.
func printMade(s *session, scenario any, output string, warnings []string) error {
	for _, warning := range warnings {
		s.err.line("%s %s", s.err.style(yellow, "warning:"), warning)
	}
	if output == "" {
		return s.out.json(scenario)
	}
	s.out.line("Wrote %s. Play it with: agentv run --path %s", output, view.ShellWord(output))
	return nil
}
