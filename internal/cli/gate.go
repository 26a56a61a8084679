package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentv/internal/app"
	"agentv/internal/insight/gate"
	"agentv/internal/insight/report"
)

// shortestCommit is git's own shortest default abbreviation.
const shortestCommit = 7

func gateCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "gate",
		Short: "Decide whether a run may be released",
		Long: "Decide whether a run may be released. The gate holds when the run is verified, complete and all passed.\n" +
			"--min-pass-rate relaxes the last. --baseline replaces it: the gate then fails on a new policy violation,\n" +
			"a vanished scenario, or a drop that chance does not explain.\n\n" +
			"Exit codes: 0 it holds, 1 it fails, 2 bad usage, 3 too few attempts to tell.",
		Args: cobra.NoArgs,
	}
	named := runRefFlags(command)
	command.Flags().String("baseline", "", "hold the run against this run, or bundle's folder")
	command.Flags().String("min-pass-rate", "", "the share of cases that must pass, such as 0.95 or 95%")
	command.Flags().String("hash", "", "the git commit that the run must have been made at")
	command.Flags().Bool("verify-ledger", true, "accepted for compatibility: every record is always verified")
	flags := addChangeFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		request, err := gateRequest(command)
		if err != nil {
			return err
		}
		if request.Run, err = named(); err != nil {
			return err
		}
		if err := flags.check(); err != nil {
			return err
		}
		request.KeyFiles = flags.keys
		decision, err := s.Gate(command.Context(), request)
		if err != nil {
			return err
		}
		colour, exit := green, error(nil)
		if decision.Outcome == gate.Undecided {
			colour, exit = yellow, exitUndecided
		} else if !decision.Passed {
			colour, exit = red, exitFailed
		}
		if err := flags.present(s.out, report.OfDecision(decision), decision, colour); err != nil {
			return err
		}
		return exit
	}
	return command
}

// gateRequest refuses an empty value, so that an unset shell variable cannot turn a rule off.
func gateRequest(command *cobra.Command) (request app.GateRequest, err error) {
	given := map[string]string{}
	for _, name := range []string{"baseline", "min-pass-rate", "hash"} {
		flag := command.Flag(name)
		if given[name] = strings.TrimSpace(flag.Value.String()); flag.Changed && given[name] == "" {
			return request, app.Inputf("--%s is empty", name)
		}
	}
	if word := given["baseline"]; word != "" {
		request.Baseline = new(runRef(word))
	}
	if request.Rules.Commit = given["hash"]; given["hash"] != "" && len(given["hash"]) < shortestCommit {
		return request, app.Inputf("--hash needs at least the first %d characters of a commit", shortestCommit)
	}
	if text := given["min-pass-rate"]; text != "" {
		request.Rules.MinPassRate, err = parsePassRate(text)
	}
	return request, err
}

func parsePassRate(text string) (*float64, error) {
	number := text
	if percent, ok := strings.CutSuffix(text, "%"); ok {
		number = strings.TrimSpace(percent) + "e-2" // dividing would round a second time
	}
	rate, err := strconv.ParseFloat(number, 64)
	if inRange := rate >= 0 && rate <= 1; err != nil || !inRange {
		return nil, app.Inputf("--min-pass-rate %s is not a share from 0 to 1; write 95 in a hundred as 0.95 or 95%%", text)
	}
	return &rate, nil
}
