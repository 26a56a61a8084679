package cli

import "github.com/spf13/cobra"

func serviceCommands(*session) []*cobra.Command { return nil }
