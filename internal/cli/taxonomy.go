package cli

import (
	"github.com/spf13/cobra"

	"agentv/internal/record"
)

func taxonomyCommand(s *session) *cobra.Command {
	command := &cobra.Command{Use: "taxonomy", Short: "List the failure codes with their meanings", Args: cobra.NoArgs}
	asJSON := command.Flags().Bool("json", false, "print the list as JSON")
	command.RunE = func(*cobra.Command, []string) error {
		if *asJSON {
			return s.out.json(map[string]any{"categories": record.Taxonomy()})
		}
		rows := [][]string{{"CODE", "MEANING"}}
		for _, category := range record.Taxonomy() {
			rows = append(rows, []string{string(category.Code), category.Meaning})
		}
		s.out.table(rows)
		return nil
	}
	return command
}
