package cli

import "github.com/spf13/cobra"

func authoringCommands(s *session) []*cobra.Command {
	return []*cobra.Command{specToEvalCommand(s), mutateCommand(s)}
}

// printMade ends a command that makes a scenario: without an output file, the scenario is all that goes to standard output.
func printMade(s *session, scenario any, output string, warnings []string) error {
	for _, warning := range warnings {
		s.err.line("%s %s", s.err.style(yellow, "warning:"), warning)
	}
	if output == "" {
		return s.out.json(scenario)
	}
	s.out.line("Wrote %s. Play it with: agentv run --path %s", output, shellWord(output))
	return nil
}
