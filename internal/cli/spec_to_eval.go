package cli

import (
	"github.com/spf13/cobra"

	"agentv/internal/app"
)

func specToEvalCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "spec-to-eval --input FILE",
		Short: "Turn a requirements document in Markdown into a scenario",
		Long: "Turn a requirements document in Markdown into a scenario. What cannot be read is reported by line.\n" +
			"If the document has no tasks, Gemini (GOOGLE_API_KEY) or else the judge's model writes them.",
		Args: cobra.NoArgs,
	}
	files := app.Files{Trusted: true}
	command.Flags().StringVarP(&files.Input, "input", "i", "", "the Markdown file")
	command.Flags().StringVarP(&files.Output, "output", "o", "", "a .json or .yaml file (default: print JSON)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if files.Input == "" {
			return app.Inputf("name the document with --input")
		}
		result, err := s.SpecToEval(command.Context(), "", files)
		if err != nil {
			return err
		}
		return printMade(s, result.Scenario, files.Output, result.Warnings)
	}
	return command
}
