package cli

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"agentv/internal/app"
	"agentv/internal/httpserver"
	"agentv/internal/web/api"
	"agentv/internal/web/console"
)

type consoleFlags struct {
	host    string
	port    int
	origins []string
	runs    app.BackgroundOptions
}

func consoleCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "console",
		Short: "Serve the Integrator API and the web console",
		Long: "Serve the Integrator API and the web console. Requests need the key in SERVICE_API_KEY;\n" +
			"without one, a key is generated and kept. Runs that a stopped server left unfinished are resumed.",
		Args: cobra.NoArgs,
	}
	var flags consoleFlags
	command.Flags().StringVar(&flags.host, "host", "127.0.0.1", "the address to listen on")
	command.Flags().IntVar(&flags.port, "port", 5000, "the port (0: a free one)")
	command.Flags().StringSliceVar(&flags.origins, "cors-origin", nil, "let pages of this origin call the API (may be repeated; default: AGENTV_CORS_ORIGINS)")
	command.Flags().IntVar(&flags.runs.RunsAtOnce, "runs", app.DefaultRunsAtOnce, "play this many runs at once; the others queue")
	command.Flags().DurationVar(&flags.runs.PauseTimeout, "pause-timeout", app.DefaultPauseTimeout, "how long a pause waits for a person")
	command.Flags().IntVar(&flags.runs.WorkerConcurrency, "worker-concurrency", app.DefaultWorkerConcurrency, "with PostgreSQL, the cases that this server plays itself (0: none)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if flags.origins == nil {
			flags.origins = strings.Split(s.Project.Env["AGENTV_CORS_ORIGINS"], ",")
		}
		return serveConsole(command.Context(), s, flags)
	}
	return command
}

func serveConsole(ctx context.Context, s *session, flags consoleFlags) error {
	key, keyFile, err := s.ServiceKey()
	if err != nil {
		return err
	}
	if _, err := s.Notary(); err != nil {
		return err
	}
	listener, err := httpserver.Listen(flags.host, flags.port)
	if err != nil {
		return err
	}
	defer listener.Close()
	flags.runs.Log = slog.New(slog.NewTextHandler(s.err, nil))
	runs, err := s.Background(ctx, flags.runs)
	if err != nil {
		return err
	}
	defer runs.Close()
	handler, err := consoleHandler(api.Options{App: s.App, Runs: runs, Key: key, Origins: flags.origins, Log: flags.runs.Log})
	if err != nil {
		return err
	}
	url := httpserver.URL(listener)
	s.out.line("Serving %s at %s", s.Project.Root, url)
	if keyFile != "" {
		s.out.line("Sign in: %s/login#key=%s\nThe key is kept in %s; set SERVICE_API_KEY to use your own.", url, key, keyFile)
	}
	if !httpserver.IsLoopback(listener) {
		s.err.line("Other machines can reach this server over plain HTTP: put a TLS proxy in front, or the key travels in the clear.")
	}
	return httpserver.Serve(ctx, listener, handler)
}

// consoleHandler joins everything that the server serves.
func consoleHandler(options api.Options) (http.Handler, error) {
	return console.New(options)
}
