package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"
)

func agentServiceCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "agent-service",
		Short: "Reason over windows of vision detections, and raise tickets",
		Long: "Reason over windows of vision detections, on an MQTT event or POST /agents/run, and raise tickets.\n" +
			"Storage, broker, model and files come from the environment: see docs/agent-service.md.",
		Example: "  LLM_MODE=fallback agentv agent-service --standalone",
		Args:    cobra.NoArgs,
	}
	addressFlags(command)
	command.Flags().Bool("standalone", false, "also serve the storage API, from the embedded store (AGENT_STANDALONE)")
	command.Flags().Bool("allow-anonymous", false, "listen off loopback without AGENT_API_KEY (AGENT_ALLOW_ANONYMOUS)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		s.overrideServiceVariables(command, "host", "port", "standalone", "allow-anonymous")
		return s.ServeInspections(command.Context(), os.Stderr)
	}
	return command
}

func addressFlags(command *cobra.Command) {
	command.Flags().String("host", "127.0.0.1", "the service's address (AGENT_HOST)")
	command.Flags().Uint16("port", 5002, "the service's port (AGENT_PORT)")
}

// overrideServiceVariables lets each of these flags, if it was given, stand in for its AGENT_ variable.
func (s *session) overrideServiceVariables(command *cobra.Command, flags ...string) {
	for _, name := range flags {
		if flag := command.Flag(name); flag.Changed {
			s.Project.Env["AGENT_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))] = flag.Value.String()
		}
	}
}
