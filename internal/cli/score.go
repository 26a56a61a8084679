package cli

import (
	"github.com/spf13/cobra"

	"agentv/internal/app"
)

func scoreCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "score --path SCENARIOS (--run-id ID | --transcripts FILE)",
		Short: "Judge a stored run or chat transcripts by the scenarios, without calling the agent",
		Args:  cobra.NoArgs,
	}
	var request app.ScoreRequest
	flags := command.Flags()
	flags.StringVar(&request.Path, "path", "", "a scenario file, a folder of them, or a catalog id")
	flags.StringVar(&request.Transcripts, "transcripts", "", "a .jsonl file of {scenario_id, messages} in OpenAI's chat format")
	flags.StringVar(&request.RunID, "as", "", "name the new run")
	flags.StringArrayVar(&request.Plugins, "plugin", nil, "the command line of a metric plugin (may be repeated)")
	flags.IntVar(&request.Concurrency, "concurrency", app.DefaultConcurrency, "cases scored at once")
	named, outputs := runRefFlags(command), outputFlag(command)
	flags.Lookup("run-id").Usage = "the run to score again, or a bundle's folder"
	command.MarkFlagsOneRequired("run-id", "bundle", "transcripts")
	command.MarkFlagsMutuallyExclusive("run-id", "bundle", "transcripts")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if request.Source, err = named(); err != nil {
			return err
		}
		if flags.Changed("transcripts") && request.Transcripts == "" {
			return app.Inputf("--transcripts is empty")
		}
		return s.play(command.Context(), *outputs, func(hooks app.Hooks) (*app.Evaluation, error) {
			return s.Score(command.Context(), request, hooks)
		})
	}
	return command
}
