package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"agentv/internal/app"
	"agentv/internal/record"
	"agentv/internal/record/store"
)

func runsCommand(s *session) *cobra.Command {
	command := &cobra.Command{Use: "runs", Short: "List the stored runs, newest first", Args: cobra.NoArgs}
	var filter store.RunFilter
	command.Flags().IntVar(&filter.Limit, "limit", 20, "list at most this many (0: all)")
	command.Flags().StringVar(&filter.Search, "search", "", "only runs with this in their id, name or agent")
	asJSON := command.Flags().Bool("json", false, "print the list as JSON")
	command.RunE = func(command *cobra.Command, _ []string) error {
		runs, err := s.Runs(command.Context(), filter)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return s.out.json(map[string]any{"runs": runs})
		case len(runs) == 0:
			s.out.line("No runs here. Try: agentv quickstart")
			return nil
		}
		rows := [][]string{{"RUN", "STARTED", "STATUS", "CASES", "PASS", "FAIL", "ERROR", "UNSCORED", "NAME"}}
		for _, run := range runs {
			t, status := run.Totals, string(run.Status)
			if run.Status == record.Running {
				if state, err := s.RunState(command.Context(), run.ID); err == nil && state.Status == app.StatusStalled {
					status = "stalled" // its process has gone
				}
			}
			rows = append(rows, []string{
				run.ID, run.CreatedAt.Local().Format(time.DateTime), status, fmt.Sprintf("%d/%d", t.Total, run.Planned),
				strconv.Itoa(t.Passed), strconv.Itoa(t.Failed), strconv.Itoa(t.Errored), strconv.Itoa(t.Unscored), run.Name,
			})
		}
		s.out.table(rows)
		return nil
	}
	return command
}
