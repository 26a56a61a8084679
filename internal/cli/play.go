package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentv/internal/app"
	"agentv/internal/document"
	"agentv/internal/insight/report"
	"agentv/internal/record"
	"agentv/internal/value"
)

func outputFlag(command *cobra.Command) *[]string {
	return command.Flags().StringArrayP("output", "o", nil, "write a report: .json, .xml (JUnit), .md or .html (may be repeated)")
}

// holdsScenario reads only a file that is small enough to have been written by hand.
func holdsScenario(path string) bool {
	const largest = 1 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return false
	}
	text, _ := document.ReadText(path)
	parsed, _ := value.Parse(text)
	fields, _ := parsed.(map[string]any)
	return fields["workflow"] != nil
}

// play takes a run from its preparation to its exit code.
func (s *session) play(ctx context.Context, outputs []string, prepare func(app.Hooks) (*app.Evaluation, error)) error {
	for _, path := range outputs {
		if err := report.CheckPath(path); err != nil {
			return err
		}
		if holdsScenario(path) {
			return app.Inputf("--output %s would overwrite a scenario", path)
		}
	}
	watcher := newProgress(s.out, s.err)
	hooks := app.Hooks{Notify: watcher.note, Stored: watcher.stored}
	if s.err.terminal && term.IsTerminal(int(os.Stdin.Fd())) && s.Project.Env["CI"] == "" {
		hooks.Pauses = newTerminalPauses(os.Stdin, watcher)
	}
	evaluation, err := prepare(hooks)
	if err != nil {
		return err
	}
	defer evaluation.Close()
	watcher.start(evaluation.Run)
	run, stopped := evaluation.Play(ctx)
	watcher.finish()

	reportErr := s.conclude(context.WithoutCancel(ctx), run, outputs, watcher)
	if !errors.Is(stopped, context.Canceled) {
		reportErr = errors.Join(stopped, reportErr)
	}
	if reportErr != nil {
		s.err.line("agentv: %v", reportErr)
	}
	switch {
	case (ctx.Err() != nil || errors.Is(stopped, app.ErrCancelled)) && run.Status != record.Complete:
		return exitInterrupted
	case run.Totals.Failed > 0:
		return exitFailed
	case !run.Passed() || reportErr != nil:
		return exitUndecided
	}
	return nil
}
