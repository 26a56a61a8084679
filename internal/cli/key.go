package cli

import (
	"github.com/spf13/cobra"

	"agentv/internal/record/seal"
)

func keyCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "key",
		Short: "Print the public key that verifies this project's runs",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			notary, err := s.Notary()
			if err != nil {
				return err
			}
			_, err = s.out.Write(seal.PublicPEM(notary.PublicKey()))
			return err
		},
	}
}
