package cli

import (
	"time"

	"github.com/spf13/cobra"

	"agentv/internal/inspection"
)

func healthcheckCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "healthcheck",
		Short: "Probe the agent service, for a container's health check",
		Long:  "Ask the agent service on this machine for /health. Exit 0 if it answers 200, and 1 if not.",
		Args:  cobra.NoArgs,
	}
	addressFlags(command)
	ready := command.Flags().Bool("ready", false, "ask for /ready, which also needs the broker and the storage")
	url := command.Flags().String("url", "", "ask this URL instead")
	timeout := command.Flags().Duration("timeout", 5*time.Second, "how long to wait for the answer")
	command.RunE = func(command *cobra.Command, _ []string) error {
		s.overrideServiceVariables(command, "host", "port")
		target, err := inspection.ProbeURL(s.Project.Env, *url, map[bool]string{false: "/health", true: "/ready"}[*ready])
		if err != nil {
			return err
		}
		answer, err := inspection.Probe(command.Context(), target, *timeout)
		if err != nil {
			s.err.line("unhealthy: %v", err)
			return exitFailed
		}
		s.out.line("%s", answer)
		return nil
	}
	return command
}
