package cli

import "github.com/spf13/cobra"

func workerCommands(s *session) []*cobra.Command {
	return []*cobra.Command{workerCommand(s), storeCommand(s)}
}
