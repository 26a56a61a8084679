package cli

import (
	"github.com/spf13/cobra"

	"agentv/internal/app"
	"agentv/internal/record/seal"
)

// runRef reads a word that names a run: a bundle's folder if there is one of that name, else an id.
func runRef(word string) app.RunRef {
	if word != "" && seal.IsBundle(word) {
		return app.RunRef{Bundle: word}
	}
	return app.RunRef{ID: word}
}

// runRefFlags adds --run-id and --bundle, and returns what they name once the flags are parsed.
func runRefFlags(command *cobra.Command) func() (app.RunRef, error) {
	id := command.Flags().String("run-id", "", "the run, or a bundle's folder (default: the newest run)")
	bundle := command.Flags().String("bundle", "", "an exported bundle's folder")
	command.MarkFlagsMutuallyExclusive("run-id", "bundle")
	return func() (app.RunRef, error) {
		// An unset shell variable must not select the newest run, which may be one that passed.
		for _, name := range []string{"run-id", "bundle"} {
			if flag := command.Flag(name); flag.Changed && flag.Value.String() == "" {
				return app.RunRef{}, app.Inputf("--%s is empty", name)
			}
		}
		if *bundle != "" {
			return app.RunRef{Bundle: *bundle}, nil
		}
		return runRef(*id), nil
	}
}
