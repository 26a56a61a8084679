package cli

import "github.com/spf13/cobra"

func evaluateCommands(s *session) []*cobra.Command {
	return []*cobra.Command{runCommand(s), scoreCommand(s), quickstartCommand(s)}
}
