package cli

import (
	"bytes"
	"fmt"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"agentv/internal/eval"
	"agentv/internal/record"
)

// progress shows a run while it plays: a bar on a terminal, and a line for each case in a pipe.
type progress struct {
	out, err *output

	mu              sync.Mutex
	bar             *progressbar.ProgressBar // nil in a pipe
	hidden          bool                     // while a person is being asked
	totals          record.Totals
	repeats         bool // a scenario was played more than once, so there are statistics to show
	unknownStatuses map[string]int
}

// maxStatusesListed keeps an agent that puts ids in its status from filling memory.
const maxStatusesListed = 20

func newProgress(out, err *output) *progress {
	return &progress{out: out, err: err, unknownStatuses: map[string]int{}}
}

func (p *progress) start(run record.Run) {
	p.totals = run.Totals
	if run.Totals.Total > 0 {
		p.out.line("Resuming run %s: %d of %s are stored.", run.ID, run.Totals.Total, count(run.Planned, "case"))
	} else {
		p.out.line("Run %s: %s against %s", run.ID, count(run.Planned, "case"), run.Agent)
	}
	if p.out.terminal {
		p.bar = progressbar.NewOptions(run.Planned,
			progressbar.OptionSetWriter(p.out), progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(),
			progressbar.OptionThrottle(80*time.Millisecond), progressbar.OptionSetWidth(24), progressbar.OptionSetRenderBlankState(true))
		p.draw()
	}
}

func (p *progress) draw() {
	if p.bar == nil || p.hidden {
		return
	}
	p.bar.Describe(fmt.Sprintf("%d passed, %d not", p.totals.Passed, p.totals.Total-p.totals.Passed))
	_ = p.bar.Set(p.totals.Total) // a bar that cannot be drawn is no reason to stop
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

func (p *progress) note(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	p.err.line("%s %s", p.err.style(dim, "note:"), text)
	p.draw()
}

func (p *progress) stored(outcomes []eval.Outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var lines bytes.Buffer
	for _, outcome := range outcomes {
		p.totals.Add(outcome.Verdict)
		p.repeats = p.repeats || outcome.Repeat
		if word := outcome.UnknownStatus; word != "" && (len(p.unknownStatuses) < maxStatusesListed || p.unknownStatuses[word] > 0) {
			p.unknownStatuses[word]++
		}
		if p.bar != nil {
			continue
		}
		fmt.Fprintf(&lines, "%-8s %s", p.out.verdict(outcome.Verdict), printable(oneLine(outcome.Label)))
		if outcome.Verdict != record.Pass {
			fmt.Fprintf(&lines, ": %s", printable(oneLine(outcome.Reason)))
		}
		lines.WriteByte('\n')
	}
	_, _ = lines.WriteTo(p.out) // the results are in the store whatever becomes of the pipe
	p.draw()
}

// hide keeps the bar off the screen until the returned function is called.
func (p *progress) hide() (show func()) {
	set := func(hidden bool) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.clear()
		p.hidden = hidden
		p.draw()
	}
	set(true)
	return func() { set(false) }
}

func (p *progress) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	p.hidden = true
}

// count writes "1 case" or "2 cases".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
