package cli

import (
	"bufio"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"agentv/internal/insight/report"
)

// These bound each table on a terminal. The JSON holds every row.
const (
	maxPrintedGroups  = 50
	maxPrintedChanges = 1000
)

func reportCommand(s *session) *cobra.Command {
	command := &cobra.Command{Use: "report", Short: "Print a stored run's statistics, or write its reports again", Args: cobra.NoArgs}
	named := runRefFlags(command)
	paths := command.Flags().StringArray("output", nil, "write a report, in the format of its extension (may be repeated)")
	asJSON := command.Flags().Bool("json", false, "print the JSON report")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ref, err := named()
		for _, path := range *paths {
			err = errors.Join(err, report.CheckPath(path))
		}
		if err != nil {
			return err
		}
		r, err := s.Report(command.Context(), ref)
		if err != nil {
			return err
		}
		for _, path := range *paths {
			if err := r.WriteFile(command.Context(), path); err != nil {
				return err
			}
		}
		if *asJSON {
			buffered := bufio.NewWriter(s.out)
			return errors.Join(r.Write(command.Context(), buffered, ".json"), buffered.Flush())
		}
		printStatistics(s.out, r)
		return nil
	}
	return command
}

func printStatistics(out *output, r *report.Report) {
	colour := red
	if r.Passed() {
		colour = green
	}
	out.line("%s run %s, with %v.", out.style(colour, strings.ToUpper(r.Outcome())+":"), r.Run.ID, r.Summary.Totals)
	if !r.Complete() {
		out.line("%s", r.Shortfall())
	}
	printFactsAndTables(out, r.Facts(), report.Groups(r.Summary, maxPrintedGroups))
}

func printFactsAndTables(out *output, facts []report.Fact, tables []report.Table) {
	var rows [][]string
	for _, fact := range facts {
		rows = append(rows, []string{"", fact.Name, fact.Text})
	}
	out.table(rows)
	for _, table := range tables {
		if table.Total == 0 {
			continue
		}
		out.line("\n%s", out.style(bold, table.Title))
		out.table(append([][]string{table.Header}, table.Rows...))
		if more := table.Total - len(table.Rows); more > 0 {
			out.line("…and %d more; --json lists them all.", more)
		}
	}
}
