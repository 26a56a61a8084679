package cli

import (
	"log/slog"

	"github.com/spf13/cobra"

	"agentv/internal/app"
)

func workerCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "worker",
		Short: "Play the cases of distributed runs (needs AGENTV_DATABASE_URL)",
		Long: "Play the cases of distributed runs from the store at AGENTV_DATABASE_URL.\n" +
			"This machine's credentials go only to the agents that its own environment or routing registry names.",
		Args: cobra.NoArgs,
	}
	var own app.EvalRequest
	command.Flags().IntVar(&own.Concurrency, "concurrency", app.DefaultWorkerConcurrency, "cases played at once, over all runs")
	pauseTimeout := command.Flags().Duration("pause-timeout", app.DefaultPauseTimeout, "how long a pause waits for a person")
	addMachineFlags(command.Flags(), &own)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return s.Work(command.Context(), own, *pauseTimeout, slog.New(slog.NewTextHandler(s.err, nil)))
	}
	return command
}
