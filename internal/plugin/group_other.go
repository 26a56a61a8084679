//go:build !unix

package plugin

import "os/exec"

// isolate leaves the default, which kills only the child: there are no process groups to signal here.
func isolate(*exec.Cmd) {}
