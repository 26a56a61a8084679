package cli

import "github.com/spf13/cobra"

func catalogCommands(s *session) []*cobra.Command {
	return []*cobra.Command{initCommand(s), lintCommand(s), listCommand(s), schemaCommand(s)}
}
