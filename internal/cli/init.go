package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"agentv/internal/insight/view"
)

func initCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE or FOLDER]",
		Short: "Write a commented starter scenario (default: scenarios/starter.yaml)",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			path, err := s.WriteStarter(strings.Join(args, ""))
			if err != nil {
				return err
			}
			s.out.line("Wrote %s. Edit it, then:", path)
			s.out.line("  agentv lint %s", view.ShellWord(path))
			s.out.line("  agentv run --path %s --agent openapi://http://localhost:8080/YOUR/AGENT", view.ShellWord(path))
			return nil
		},
	}
}
