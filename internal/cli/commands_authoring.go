package cli

import "github.com/spf13/cobra"

func authoringCommands(*session) []*cobra.Command { return nil }
