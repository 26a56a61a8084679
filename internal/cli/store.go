package cli

import "github.com/spf13/cobra"

func storeCommand(s *session) *cobra.Command {
	copyCommand := &cobra.Command{
		Use:   "copy",
		Short: "Copy the embedded history to PostgreSQL, with its seals still valid",
		Args:  cobra.NoArgs,
	}
	url := copyCommand.Flags().String("to", "", "the PostgreSQL URL (default: AGENTV_DATABASE_URL)")
	copyCommand.RunE = func(command *cobra.Command, _ []string) error {
		runs, err := s.CopyStore(command.Context(), *url)
		if err != nil {
			return err
		}
		s.out.line("Copied %s. The embedded store is unchanged.", count(int(runs), "new run"))
		s.out.line("To verify them on another machine, save what `agentv key` prints here as .aes/trusted/NAME.pem there.")
		return nil
	}
	command := &cobra.Command{Use: "store", Short: "Look after the store", Args: cobra.NoArgs}
	command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	command.AddCommand(copyCommand)
	return command
}
