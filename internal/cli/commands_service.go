package cli

import "github.com/spf13/cobra"

func serviceCommands(s *session) []*cobra.Command {
	return []*cobra.Command{agentServiceCommand(s), healthcheckCommand(s)}
}
