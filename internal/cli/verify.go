package cli

import (
	"github.com/spf13/cobra"

	"agentv/internal/record"
	"agentv/internal/record/seal"
)

func verifyCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "verify",
		Short: "Check that a run is authentic and whole",
		Long: "Check that a run is authentic and whole. A run that failed can verify; gate asks for both.\n" +
			"Without --key, the project's own key and those in .aes/trusted are trusted.",
		Args: cobra.NoArgs,
	}
	named := runRefFlags(command)
	keys := command.Flags().StringArray("key", nil, "trust only the public key in this PEM file (may be repeated)")
	asJSON := command.Flags().Bool("json", false, "print the result as JSON")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ref, err := named()
		if err != nil {
			return err
		}
		audit, err := s.Verify(command.Context(), ref, *keys...)
		if err != nil {
			return err
		}
		if *asJSON {
			err = s.out.json(audit)
		} else {
			printAudit(s.out, audit)
		}
		if err == nil && !audit.Verified {
			return exitFailed
		}
		return err
	}
	return command
}

func printAudit(out *output, audit seal.Audit) {
	if !audit.Verified {
		out.line("%s %s", out.style(red, "NOT VERIFIED:"), audit.Reason)
		return
	}
	run := audit.Run
	out.line("%s run %s is authentic and whole, sealed by key %s.", out.style(green, "Verified:"), run.ID, audit.KeyID)
	switch {
	case run.Status != record.Complete:
		out.line("It is incomplete, with %d of %d cases: %v.", run.Totals.Total, run.Planned, run.Totals)
	case audit.Passed:
		out.line("It passed: %v.", run.Totals)
	default:
		out.line("It did not pass: %v.", run.Totals)
	}
}
