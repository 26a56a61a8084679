package cli

import "github.com/spf13/cobra"

func evidenceCommands(s *session) []*cobra.Command {
	return []*cobra.Command{runsCommand(s), showCommand(s), verifyCommand(s), exportCommand(s), keyCommand(s)}
}
