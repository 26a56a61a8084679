package cli

import "github.com/spf13/cobra"

func insightCommands(s *session) []*cobra.Command {
	return []*cobra.Command{explainCommand(s), reportCommand(s), compareCommand(s), gateCommand(s), taxonomyCommand(s)}
}
