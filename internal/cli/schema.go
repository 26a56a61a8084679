package cli

import (
	"github.com/spf13/cobra"

	"agentv/internal/eval/scenario"
)

func schemaCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of a scenario, for editors",
		Example: "  agentv schema > scenario.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := scenario.Schema()
			if err != nil {
				return err
			}
			return s.out.json(schema)
		},
	}
}
