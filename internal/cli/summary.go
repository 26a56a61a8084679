package cli

import (
	"context"
	"errors"
	"maps"
	"slices"

	"agentv/internal/insight/report"
	"agentv/internal/insight/view"
	"agentv/internal/record"
	"agentv/internal/record/store"
	"agentv/internal/value"
)

const (
	failuresShown = 20
	valueShown    = 300 // bytes
)

// conclude writes a finished run's reports, and says how it went and what to type next.
func (s *session) conclude(ctx context.Context, run record.Run, outputs []string, watched *progress) error {
	db, err := s.Store(ctx)
	if err != nil {
		return err
	}
	var firstFailures []*record.Head
	if missed := run.Totals.Total - run.Totals.Passed; missed > 0 {
		filter := store.CaseFilter{NotPassed: true, Limit: min(missed, failuresShown)}
		if firstFailures, err = store.Collect(db.Stored(run, filter).Heads(ctx)); err != nil {
			return err
		}
	}
	if s.out.terminal {
		printFailures(s.out, firstFailures, run.Totals)
	}
	printDoubts(s.out, watched.unknownStatuses)
	tone := red
	if run.Passed() {
		tone = green
	}
	s.out.line("%s", s.out.style(tone, run.Totals.String()))
	if len(outputs) > 0 || watched.repeats {
		err = s.writeReports(ctx, db.Stored(run, store.CaseFilter{}), outputs)
	}
	printNextSteps(s.out, run, firstFailures)
	return err
}

func (s *session) writeReports(ctx context.Context, run record.Stored, outputs []string) error {
	r, err := report.New(ctx, run)
	if err != nil {
		return err
	}
	for _, fact := range report.Highlights(r.Summary) {
		s.out.line("%s: %s", fact.Name, fact.Text)
	}
	for _, path := range outputs {
		err = errors.Join(err, r.WriteFile(ctx, path))
	}
	return err
}

// printDoubts lists the unknown statuses, and the other signs such as "finish_reason: length", in replies that were graded.
func printDoubts(out *output, doubts map[string]int) {
	if len(doubts) == 0 {
		return
	}
	out.line("Taken for final answers, but in doubt (an unknown status can be mapped under overrides):")
	for _, sign := range slices.Sorted(maps.Keys(doubts)) {
		out.line("  %s (%s)", oneLine(sign), count(doubts[sign], "case"))
	}
}

func printFailures(out *output, failures []*record.Head, totals record.Totals) {
	for _, head := range failures {
		out.line("")
		printVerdict(out, head)
		for _, check := range head.Checks {
			if check.Verdict != record.Pass {
				printCheck(out, check)
			}
		}
	}
	if more := totals.Total - totals.Passed - len(failures); more > 0 {
		out.line("\n… and %d more that did not pass.", more)
	}
	if len(failures) > 0 {
		out.line("")
	}
}

func printVerdict(out *output, head *record.Head) {
	out.line("%s %s  %s", out.verdict(head.Verdict), out.style(bold, head.Label()), out.style(dim, head.Source+" "+string(head.FailureCode)))
	if head.Reason != "" {
		out.line("  %s", head.Reason)
	}
}

func printCheck(out *output, check record.Check) {
	shown := func(v any) string { return record.Clip(string(value.JSON(v)), valueShown) }
	out.line("  %s %s", out.verdict(check.Verdict), check.Name())
	out.line("    expected: %s", out.style(green, shown(check.Expected)))
	out.line("    actual:   %s", out.style(red, shown(check.Actual)))
}

func printNextSteps(out *output, run record.Run, failures []*record.Head) {
	id := view.ShellWord(run.ID)
	switch run.Status {
	case record.Complete:
		out.line("Sealed as run %s.", run.ID)
	case record.Incomplete:
		out.line("Sealed as incomplete, with %d of %s.", run.Totals.Total, count(run.Planned, "case"))
	default:
		out.line("Not sealed; %d of %s are stored.", run.Totals.Total, count(run.Planned, "case"))
	}
	switch {
	case run.Status != record.Complete && len(run.Request) > 0:
		out.line("Next: agentv run --resume %s", id)
	case len(failures) > 0:
		out.line("Next: agentv explain --run-id %s\n      agentv show --run-id %s --case %d", id, id, failures[0].Ordinal)
	default:
		out.line("Next: agentv verify --run-id %s", id)
	}
}
