package cli

import (
	"github.com/spf13/cobra"

	"agentv/internal/app"
	"agentv/internal/record/seal"
)

func exportCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "export --output DIR",
		Short: "Write a run's records and seal as a bundle that standard tools can check",
		Args:  cobra.NoArgs,
	}
	id := command.Flags().String("run-id", "", "the run (default: the newest)")
	dir := command.Flags().StringP("output", "o", "", "the folder for "+seal.CasesFile+" and "+seal.SealFile)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *dir == "" {
			return app.Inputf("name the bundle's folder with --output")
		}
		if command.Flags().Changed("run-id") && *id == "" {
			return app.Inputf("--run-id is empty")
		}
		run, err := s.Export(command.Context(), *id, *dir)
		if err != nil {
			return err
		}
		s.out.line("Exported run %s (%s) to %s.", run.ID, count(run.Totals.Total, "case"), *dir)
		return nil
	}
	return command
}
