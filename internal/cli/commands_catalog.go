package cli

import "github.com/spf13/cobra"

func catalogCommands(*session) []*cobra.Command { return nil }
