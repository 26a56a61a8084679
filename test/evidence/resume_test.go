//go:build unix

package evidence_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	. "agentv/internal/testkit"
	"agentv/internal/value"
)

// midway starts the ten-case run "r" and returns once five cases are reported and the sixth hangs.
func midway(t *testing.T, flags ...string) (*Project, *Mock, *Process) {
	var calls atomic.Int64
	agent := NewMock(t).On("POST /", func(Request) any {
		if calls.Add(1) == 6 {
			return Hang()
		}
		return Final("yes")
	})
	p := NewProject(t)
	for i, scenario := range suite(10) {
		p.Write(fmt.Sprintf("all/%d.json", i), scenario)
	}
	process := p.Start(slices.Concat([]string{"run", "--path", "all", "--agent", agent.URL, "--concurrency", "1", "--run-id", "r"}, flags)...)
	WaitFor(t, "five cases", func() bool { return calls.Load() == 6 && strings.Count(process.Output(), "PASS") == 5 })
	return p, agent, process
}

func finishes(t *testing.T, p *Project, agent *Mock, flags ...string) {
	t.Helper()
	run := p.Reported(append([]string{"run", "--resume", "r"}, flags...)...)
	run.Exits(0)
	Equal(t, "passed", run.At("summary.passed"), 10)
	requests := agent.Seen("")
	Equal(t, "requests", len(requests), 11)
	key := func(i int) string { return requests[i].Header.Get("Idempotency-Key") }
	if key(5) == "" || key(5) != key(6) || key(6) == key(7) {
		t.Errorf("the keys of the cut case, its replay and the next are %q, %q and %q", key(5), key(6), key(7))
	}
	p.CLI("verify", "--run-id", "r").Exits(0).Prints("It passed")
}

func TestCtrlCSealsWhatFinishedAndResumePlaysTheRest(t *testing.T) {
	t.Parallel()
	p, agent, process := midway(t)
	Check(t, process.Signal(syscall.SIGINT))
	process.Wait().Exits(130).Prints("incomplete, with 5 of 10", "agentv run --resume r")
	audit := p.CLI("verify", "--json").Exits(0).JSON()
	Equal(t, "verified, passed", []any{At(audit, "verified"), At(audit, "passed")}, []bool{true, false})
	finishes(t, p, agent, "--path", "./all/", "--agent", agent.URL)
	p.CLI("run", "--resume", "r").Exits(0)
	Equal(t, "requests after resuming a complete run", len(agent.Seen("")), 11)
}

func TestKillLosesNoReportedCase(t *testing.T) {
	t.Parallel()
	p, agent, process := midway(t)
	p.CLI("run", "--resume", "r").Exits(2).Prints("being played right now")
	process.Stop()
	p.CLI("runs").Exits(0).Prints("stalled", "5/10")
	p.CLI("verify", "--run-id", "r").Exits(1).Prints("not sealed")
	p.CLI("run", "--path", "all", "--agent", agent.URL, "--run-id", "r").Exits(2).Prints("never overwritten")
	finishes(t, p, agent)
}

func TestResumeRefusesAnotherRun(t *testing.T) {
	t.Parallel()
	p, agent, process := midway(t, "--header", "X-Key: key-0123456789")
	process.Stop()
	p.CLI("run", "--resume", "r").Exits(2).Prints("--header")
	resume := []string{"run", "--resume", "r", "--header", "X-Key: renewed-0123456789"}
	p.CLI(append(resume, "--agent", agent.URL+"/other")...).Exits(2).Prints("have changed")
	p.CLI(append(resume, "--attempts", "2")...).Exits(2).Prints("have changed")
	original := p.Read("all/9.json")
	p.Write("all/9.json", Scenario("s9", "task 9", Says("y")))
	p.CLI(resume...).Exits(2).Prints("have changed")
	p.Write("all/9.json", original)
	finishes(t, p, agent, resume[3:]...)
}

func TestAChangeBetweenACrashAndResumeIsNeverSealed(t *testing.T) {
	t.Parallel()
	for _, statement := range []string{
		`UPDATE cases SET record = CAST(replace(CAST(record AS TEXT), 'task 2', 'task 3') AS BLOB)`,
		`DELETE FROM cases WHERE ordinal = 2`,
		`UPDATE runs SET agent = 'another'`,
		`UPDATE runs SET planned = 5`,
	} {
		p, _, process := midway(t)
		process.Stop()
		editStore(t, p, statement)
		p.CLI("run", "--resume", "r").Exits(1).Prints("were changed")
		p.CLI("verify", "--run-id", "r").Exits(1)
	}
}

func TestAFullDiskStopsTheRunAndLosesNothingReported(t *testing.T) {
	t.Parallel()
	agent := NewMock(t).On("POST /", Final("yes"+strings.Repeat(" and yes", 4000)))
	p := NewProject(t)
	var lines []byte
	for _, scenario := range suite(150) {
		lines = append(append(lines, value.JSON(scenario)...), '\n')
	}
	run := p.Command("run", "--path", p.Write("all.jsonl", lines), "--agent", agent.URL, "--run-id", "r")
	// A limit on the size of files fails writes as a full disk does.
	limited := exec.Command(Need(t, "bash"), append([]string{"-c", `trap '' XFSZ; ulimit -f 6000; exec "$@"`, "bash"}, run.Args...)...)
	limited.Dir, limited.Env = run.Dir, run.Env
	stopped := Start(t, limited).Wait().Exits(3).Prints("store", "agentv run --resume r")
	stored := At(p.CLI("runs", "--json").JSON(), "runs[0].totals.passed")
	Equal(t, "stored cases", stored, strings.Count(stopped.Stdout, "PASS"))
	Equal(t, "passed", p.Reported("run", "--resume", "r").At("summary.passed"), 150)
	p.CLI("verify", "--run-id", "r").Exits(0)
}

func TestSeveralRunsAtOnceInANewProject(t *testing.T) {
	t.Parallel()
	agent := NewMock(t).On("POST /", Reply{Status: http.StatusOK, Body: Final("yes")})
	p := NewProject(t)
	path := p.Write("s.json", suite(1)[0])
	var processes []*Process
	for i := range 5 {
		processes = append(processes, p.Start("run", "--path", path, "--agent", agent.URL, "--attempts", "40", "--run-id", fmt.Sprint("r", i)))
	}
	for i, process := range processes {
		process.Wait().Exits(0)
		p.CLI("verify", "--run-id", fmt.Sprint("r", i), "--key", publicKey).Exits(0).Prints("40 passed")
	}
}
