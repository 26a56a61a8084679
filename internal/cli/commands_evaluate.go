package cli

import "github.com/spf13/cobra"

func evaluateCommands(*session) []*cobra.Command { return nil }
