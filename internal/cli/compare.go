package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"agentv/internal/app"
	"agentv/internal/insight/report"
)

func compareCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "compare BASELINE RUN",
		Short: "Show what broke, was mended or vanished between two runs",
		Long: "Show what broke, was mended or vanished between two runs. Each is a run's id or a bundle's folder, and both must verify.\n" +
			"A drop does not change the exit code; gate is for that.",
		Args: cobra.ExactArgs(2),
	}
	flags := addChangeFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if args[0] == "" || args[1] == "" {
			return app.Inputf("the name of a run is empty")
		}
		if err := flags.check(); err != nil {
			return err
		}
		contrast, err := s.Compare(command.Context(), runRef(args[0]), runRef(args[1]), flags.keys...)
		if err == nil {
			err = flags.present(s.out, report.OfComparison(contrast), contrast, bold)
		}
		if err == nil && contrast.Comparison == nil {
			return exitFailed
		}
		return err
	}
	return command
}

// changeFlags are those that compare and gate share.
type changeFlags struct {
	keys, paths []string
	asJSON      bool
}

func addChangeFlags(command *cobra.Command) *changeFlags {
	f := new(changeFlags)
	command.Flags().StringArrayVar(&f.keys, "key", nil, "trust only the public key in this PEM file (may be repeated)")
	command.Flags().StringArrayVar(&f.paths, "output", nil, "write the result to a .md or .json file (may be repeated)")
	command.Flags().BoolVar(&f.asJSON, "json", false, "print the result as JSON")
	return f
}

func (f *changeFlags) check() error {
	for _, path := range f.paths {
		if err := report.CheckChangesPath(path); err != nil {
			return err
		}
	}
	return nil
}

func (f *changeFlags) present(out *output, changes report.Changes, whole any, colour string) error {
	if f.asJSON {
		if err := out.json(whole); err != nil {
			return err
		}
	} else {
		out.line("%s", out.style(colour, strings.ToUpper(changes.Title[:1])+changes.Title[1:]+"."))
		for _, reason := range changes.Reasons {
			out.line("%s", oneLine(reason.Text))
		}
		printFactsAndTables(out, changes.Facts(), changes.Tables(maxPrintedChanges))
	}
	for _, path := range f.paths {
		if err := changes.WriteFile(path); err != nil {
			return err
		}
	}
	return nil
}
