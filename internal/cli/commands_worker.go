package cli

import "github.com/spf13/cobra"

func workerCommands(*session) []*cobra.Command { return nil }
