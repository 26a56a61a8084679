package cli

import "github.com/spf13/cobra"

func consoleCommands(*session) []*cobra.Command { return nil }
