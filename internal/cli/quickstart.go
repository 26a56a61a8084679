package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"agentv/internal/app"
	"agentv/internal/config"
	"agentv/internal/demo"
	"agentv/internal/httpserver"
	"agentv/internal/insight/view"
)

func quickstartCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "quickstart",
		Short: "Evaluate a built-in example agent and verify the seal",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return s.quickstart(command.Context()) },
	}
}

func (s *session) quickstart(ctx context.Context) error {
	listener, err := httpserver.Listen("127.0.0.1", 0)
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	defer stop()
	go httpserver.Serve(serving, listener, demo.Handler()) //nolint:errcheck // an agent that is down shows in the run

	dir := filepath.Join(s.Project.DataDir(), "quickstart")
	if err := config.MakePrivateDir(s.Project.DataDir()); err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.CopyFS(dir, demo.Scenarios()); err != nil {
		return err
	}
	agent := "openapi://" + httpserver.URL(listener) + demo.Path
	s.out.line("An example loan agent is listening: it publishes an OpenAPI document, answers 202,\nand sends one loan to a person for review. This is what runs against it:\n")
	s.out.line("  agentv run --path %s --agent %s\n", view.ShellWord(relative(dir)), agent)

	var runID string
	err = s.play(ctx, nil, func(hooks app.Hooks) (*app.Evaluation, error) {
		evaluation, err := s.Evaluate(ctx, app.EvalRequest{Path: dir, Agent: agent}, hooks)
		if err == nil {
			runID = evaluation.Run.ID
		}
		return evaluation, err
	})
	if err != nil {
		return err
	}
	audit, err := s.Verify(ctx, app.RunRef{ID: runID})
	if err != nil {
		return err
	}
	s.out.line("")
	if printAudit(s.out, audit); !audit.Verified {
		return exitFailed
	}
	s.out.line("\nTry next:")
	s.out.table([][]string{
		{"", "agentv show", "the raw requests and replies of a case"},
		{"", "agentv console", "this run in the browser"},
		{"", "agentv init", "a starter scenario for your own agent"},
	})
	return nil
}

// relative shortens a path for the screen.
func relative(path string) string {
	if dir, err := os.Getwd(); err == nil {
		if short, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(short) {
			return short
		}
	}
	return path
}
