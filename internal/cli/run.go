package cli

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentv/internal/app"
)

func runCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "run --path SCENARIOS [--agent URL]",
		Aliases: []string{"evaluate"},
		Short:   "Play scenarios against an agent, and seal the results",
		Long: "Play scenarios against an agent, and seal the results.\n\n" +
			"Exit codes: 0 all passed; 1 a case failed; 3 none failed, but some are error or unscored;\n" +
			"2 bad usage or nothing to run; 130 interrupted.",
		Example: "  agentv run --path scenarios --agent openapi://http://localhost:8080/api/v1/agent\n" +
			"  agentv run --path scenarios --agent http://localhost:5001/task --attempts 5 --output junit.xml",
		Args: cobra.MaximumNArgs(1),
	}
	request := app.EvalRequest{Trusted: true}
	addRunFlags(command.Flags(), &request)
	addIdleFlags(command.Flags())
	outputs := outputFlag(command)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		flags := command.Flags()
		if err := settleRunFlags(flags, args, &request); err != nil {
			return err
		}
		if request.Resume != "" {
			if request, err = s.resumedRequest(command.Context(), flags, request); err != nil {
				return err
			}
		}
		return s.play(command.Context(), *outputs, func(hooks app.Hooks) (*app.Evaluation, error) {
			return s.Evaluate(command.Context(), request, hooks)
		})
	}
	return command
}

func addRunFlags(flags *pflag.FlagSet, r *app.EvalRequest) {
	flags.SortFlags = false
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "scenario" {
			name = "path"
		}
		return pflag.NormalizedName(name)
	})
	flags.StringVar(&r.Path, "path", "", "a scenario file, a folder of them, or a catalog id")
	flags.StringVar(&r.Agent, "agent", "", "the agent's URL; a prefix such as openapi:// selects the protocol")
	flags.StringVar(&r.Protocol, "protocol", "", "how to talk to the agent: openapi, http, sse, local, socket and others (default http)")
	flags.String("agent-cmd", "", "the command line of a local agent")
	flags.String("agent-socket", "", "a socket agent: tcp:HOST:PORT or unix:PATH")
	flags.IntVar(&r.Concurrency, "concurrency", app.DefaultConcurrency, "cases played at once")
	flags.Float64Var(&r.Rate, "rate", 0, "send the agent at most this many turns a second")
	flags.IntVar(&r.Attempts, "attempts", 1, "plays of each scenario")
	r.TimeoutMS = app.DefaultTimeout.Milliseconds()
	flags.Var((*milliseconds)(&r.TimeoutMS), "timeout", "the time that the agent has for each node")
	flags.IntVar(&r.MaxTurns, "max-turns", 0, "turns for each node, unless the scenario says (default: EVAL_MAX_TURNS, else 20)")
	flags.IntVar(&r.Limit, "limit", 0, "play only the first N scenarios, counting each dataset row as one")
	flags.StringSliceVar(&r.Mutations, "mutate", nil, "add a case for each of: typo, jumble, synonym, ambiguity, injection")
	flags.Uint64Var(&r.Seed, "seed", 0, "the seed of the mutations")
	flags.StringVar(&r.RunID, "run-id", "", "name the run")
	flags.StringVar(&r.Resume, "resume", "", "play only the missing cases of this run")
	flags.BoolVar(&r.Distributed, "distributed", false, "let workers play the cases (needs AGENTV_DATABASE_URL)")
	addMachineFlags(flags, r)
}

// addIdleFlags lets scripts that were written for the Python AgentV run unchanged.
func addIdleFlags(flags *pflag.FlagSet) {
	for _, name := range []string{"agent-name", "format", "run-log-dir"} {
		flags.String(name, "", "")
		_ = flags.MarkDeprecated(name, "and has no effect") // it fails only for an unknown name
	}
	for _, name := range []string{"verbose", "force"} {
		flags.BoolP(name, name[:1], false, "")
		_ = flags.MarkDeprecated(name, "and has no effect")
	}
}

// addMachineFlags adds the settings that never leave the machine which plays the cases.
func addMachineFlags(flags *pflag.FlagSet, r *app.EvalRequest) {
	flags.StringArrayVarP(&r.Headers, "header", "H", nil, "send 'Name: value' to the agent, and keep it out of the record (may be repeated)")
	flags.StringVar(&r.TLS.CAFile, "ca-cert", "", "also trust the CA in this PEM file")
	flags.StringVar(&r.TLS.CertFile, "client-cert", "", "a client certificate (PEM)")
	flags.StringVar(&r.TLS.KeyFile, "client-key", "", "its key, if that is in a file of its own")
	flags.StringArrayVar(&r.Plugins, "plugin", nil, "the command line of a metric plugin (may be repeated)")
}

// settleRunFlags folds the other ways to name the scenarios and the agent into the request.
func settleRunFlags(flags *pflag.FlagSet, args []string, r *app.EvalRequest) error {
	for _, name := range []string{"concurrency", "attempts", "timeout", "max-turns", "limit", "rate", "agent", "run-id", "resume"} {
		if flag := flags.Lookup(name); flag.Changed && slices.Contains([]string{"", "0", "0s"}, flag.Value.String()) {
			return app.Inputf("--%s cannot be zero or empty", name)
		}
	}
	if len(args) > 0 {
		if flags.Changed("path") {
			return app.Inputf("%q follows --path, which takes one file or folder; put the scenarios in one folder", args[0])
		}
		_ = flags.Set("path", args[0]) // a string flag takes anything
	}
	for protocol, name := range map[string]string{"local": "agent-cmd", "socket": "agent-socket"} {
		if !flags.Changed(name) {
			continue
		}
		if flags.Changed("agent") || (r.Protocol != "" && r.Protocol != protocol) {
			return app.Inputf("--%s names a %s agent, and another flag names another", name, protocol)
		}
		_, _ = flags.Set("agent", flags.Lookup(name).Value.String()), flags.Set("protocol", protocol)
	}
	return nil
}

// resumedRequest lays the flags that were given over the request that started the run.
func (s *session) resumedRequest(ctx context.Context, given *pflag.FlagSet, typed app.EvalRequest) (app.EvalRequest, error) {
	stored, err := s.StoredRequest(ctx, typed.Resume)
	if err != nil {
		return typed, err
	}
	var merged app.EvalRequest
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	addRunFlags(flags, &merged)
	merged = stored
	given.Visit(func(flag *pflag.Flag) {
		target := flags.Lookup(flag.Name)
		if target == nil {
			return
		}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			err = errors.Join(err, target.Value.(pflag.SliceValue).Replace(list.GetSlice()))
		} else {
			err = errors.Join(err, target.Value.Set(flag.Value.String()))
		}
		merged.Withheld = slices.DeleteFunc(merged.Withheld, func(name string) bool { return name == "--"+flag.Name })
	})
	merged.Trusted = merged.Trusted || given.Changed("agent")
	return merged, err
}

// milliseconds is a flag that takes a duration, or a bare number of seconds.
type milliseconds int64

func (m *milliseconds) Type() string   { return "duration" }
func (m *milliseconds) String() string { return (time.Duration(*m) * time.Millisecond).String() }

func (m *milliseconds) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	*m = milliseconds(duration.Milliseconds())
	return err
}
