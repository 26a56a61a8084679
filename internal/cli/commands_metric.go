package cli

import "github.com/spf13/cobra"

func metricCommands(*session) []*cobra.Command { return nil }
