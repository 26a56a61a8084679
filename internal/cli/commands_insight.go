package cli

import "github.com/spf13/cobra"

func insightCommands(*session) []*cobra.Command { return nil }
