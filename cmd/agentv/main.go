// Agentv evaluates AI agents and runs the agent service.
package main

import (
	"os"

	"agentv/internal/cli"
)

func main() { os.Exit(cli.Main()) }
