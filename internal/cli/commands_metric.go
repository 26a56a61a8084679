package cli

import "github.com/spf13/cobra"

func metricCommands(s *session) []*cobra.Command { return []*cobra.Command{listMetricsCommand(s)} }
