package cli

import "github.com/spf13/cobra"

func consoleCommands(s *session) []*cobra.Command {
	return []*cobra.Command{consoleCommand(s), doctorCommand(s)}
}
