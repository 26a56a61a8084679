// Package cli is the command line: a file for each command, with its flags and its output.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"agentv/internal/app"
	"agentv/internal/config"
	"agentv/internal/record/seal"
)

// version is set by the linker in a release build.
var version string

// exitCode ends a command that has already said what happened.
type exitCode int

const (
	exitFailed      exitCode = 1 // a case, a gate, a lint or a verification failed
	exitUsage       exitCode = 2 // bad usage, or nothing to run
	exitUndecided   exitCode = 3 // nothing failed, but something is error or unscored
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// session is what every command works with. Its App is ready once a command runs.
type session struct {
	*app.App
	out, err *output
}

// Main runs the process's command line and returns its exit code.
func Main() int {
	paceGC()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)                            // a second Ctrl-C ends the process at once
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a run outlives a reader such as head

	s := &session{App: &app.App{Version: programVersion()}, out: newOutput(os.Stdout), err: newOutput(os.Stderr)}
	defer s.Close()
	err := rootCommand(s).ExecuteContext(ctx)
	if code, said := errors.AsType[exitCode](err); said || err == nil {
		return int(code)
	}
	if ctx.Err() != nil {
		s.err.line("agentv: interrupted")
		return int(exitInterrupted)
	}
	s.err.line("agentv: %v", err)
	if seal.IsRefusal(err) {
		return int(exitFailed)
	}
	return int(exitUsage)
}

func rootCommand(s *session) *cobra.Command {
	root := &cobra.Command{
		Use:           "agentv",
		Short:         "Evaluate AI agents with signed evidence, and run the agent service",
		Version:       s.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(*cobra.Command, []string) (err error) {
			s.Project, err = config.Load(os.Environ())
			return err
		},
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee: %s --help", err, command.CommandPath())
	})
	root.SetUsageFunc(withPlainSwitches(root.UsageFunc()))
	group := func(title string, commands ...func(*session) *cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, build := range commands {
			command := build(s)
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Evaluate", runCommand, scoreCommand, quickstartCommand)
	group("Read results", runsCommand, showCommand, explainCommand, reportCommand, compareCommand, gateCommand, taxonomyCommand)
	group("Evidence", verifyCommand, exportCommand, keyCommand)
	group("Write scenarios", initCommand, lintCommand, listCommand, listMetricsCommand, schemaCommand, specToEvalCommand, mutateCommand)
	group("Serve", consoleCommand, agentServiceCommand, workerCommand)
	group("Operate", doctorCommand, healthcheckCommand, storeCommand)
	return root
}

// withPlainSwitches blanks the hint that pflag puts after every switch, which makes each look as if it took a value.
func withPlainSwitches(usage func(*cobra.Command) error) func(*cobra.Command) error {
	const hint = "[=true|false]"
	return func(command *cobra.Command) error {
		var text strings.Builder
		out := command.OutOrStderr()
		command.SetOut(&text)
		defer command.SetOut(out)
		if err := usage(command); err != nil {
			return err
		}
		_, err := fmt.Fprint(out, strings.ReplaceAll(text.String(), hint, strings.Repeat(" ", len(hint))))
		return err
	}
}

func programVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
