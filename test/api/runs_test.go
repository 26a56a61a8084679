package api_test

import (
	"archive/zip"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	. "agentv/internal/testkit"
	"agentv/internal/value"
)

// stubbornAgent answers "ok" at once, except to the task "slow", which hangs until released is set.
func stubbornAgent(t *testing.T) (agent *Mock, released *atomic.Bool) {
	released = new(atomic.Bool)
	return NewMock(t).On("POST /", func(r Request) any {
		if At(r.JSON, "task_description") == "slow" && !released.Load() {
			return Hang()
		}
		return Final("ok")
	}), released
}

func TestARunFromStartToGate(t *testing.T) {
	t.Parallel()
	p := suite(t, "a", "b", "c")
	agent := NewMock(t).On("POST /good", Final("ok")).On("POST /bad", func(r Request) any {
		return Final(map[bool]string{true: "no", false: "ok"}[At(r.JSON, "task_description") == "b"])
	})
	s := serve(t, p)
	s.start("good", agent.URL+"/good", nil)
	s.start("bad", agent.URL+"/bad", nil)
	Equal(t, "good", At(s.await("good", "status", "COMPLETED"), "passed"), true)
	Equal(t, "bad", At(s.await("bad", "status", "COMPLETED"), "totals.failed"), 1)
	s.refuses(409, "POST /api/v1/evaluate", M{"path": "suite", "run_id": "good", "agent": agent.URL})
	s.refuses(409, "POST /api/v1/runs/good/cancel", nil)

	for _, c := range [][3]any{
		{"/api/runs?limit=1", "next", "bad"},
		{"/api/runs?limit=1&before=bad", "runs[0].run_id", "good"},
		{"/api/runs?limit=1&before=bad", "next", nil},
		{"/api/v1/runs/bad/cases?limit=2", "next", 2},
		{"/api/v1/runs/bad/cases?from=2", "cases[0].scenario_id", "c"},
		{"/api/v1/runs/bad/cases?verdict=not_passed", "cases[0].scenario_id", "b"},
		{"/api/v1/runs/bad/cases/1", "events[0].event", "agent_request"},
		{"/api/v1/runs/bad/summary", "summary.failed", 1},
		{"/api/v1/runs/bad/report", "cases[1].verdict", "fail"},
		{"/api/v1/explain/bad", "analysis.scenario_id", "b"},
		{"/api/v1/explain/bad?ordinal=0", "analysis.failure_code", "success"},
		{"/api/v1/compare?baseline=good&run_id=bad", "baseline.run.run_id", "good"},
		{"/api/v1/certificates/bad", "payloadType", "application/vnd.in-toto+json"},
	} {
		Equal(t, value.Text(c[:2]), At(s.get(c[0].(string)), c[1].(string)), c[2])
	}
	for body, want := range map[string]bool{`{"run_id": "good"}`: true, `{"run_id": "bad"}`: false, `{"run_id": "bad", "min_pass_rate": 0.6}`: true} {
		Equal(t, body, At(s.ok("POST /api/v1/gate", body), "passed"), want)
	}
	for _, slip := range []string{`{"run_id": ""}`, `{"run_id": "good", "baseline": ""}`, `{"run_id": "good", "basline": "bad"}`} {
		s.refuses(400, "POST /api/v1/gate", slip)
	}
	Contains(t, s.call("GET /metrics", nil).text, `agentv_cases_total{verdict="fail"} 1`, `operation="gate",status="400"`)

	zipped := s.call("GET /api/v1/runs/good/bundle", nil).text
	archive, err := zip.NewReader(strings.NewReader(zipped), int64(len(zipped)))
	Check(t, err)
	for _, file := range archive.File {
		content, err := file.Open()
		Check(t, err)
		text, err := io.ReadAll(content)
		Check(t, err)
		p.Write("bundle/"+file.Name, text)
	}
	p.CLI("gate", "--bundle", "bundle").Exits(0)
}

func TestTheStreamFollowsAnotherProcess(t *testing.T) {
	t.Parallel()
	p, release := suite(t, "a", "b", "c"), make(chan struct{})
	agent := NewMock(t).On("POST /", func(r Request) any {
		if At(r.JSON, "task_description") == "a" {
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		return Final("ok")
	})
	s := serve(t, p)
	p.Start("run", "--path", "suite", "--agent", agent.URL+"/", "--run-id", "r")
	WaitFor(t, "the run", func() bool { return s.call("GET /api/v1/runs/r", nil).status == 200 })
	var ended, kinds []string
	s.events("/api/v1/runs/r/stream", func(event any) {
		kinds = append(kinds, value.Text(At(event, "event")))
		if At(event, "event") == "case_end" {
			if ended = append(ended, value.Text(At(event, "scenario_id"))); len(ended) == 2 {
				close(release)
			}
		}
	})
	Equal(t, "the first case, which ended last", ended[2:], []string{"a"})
	Equal(t, "lines", []any{kinds[0], slices.Contains(kinds, "agent_response"), kinds[len(kinds)-1]}, []any{"run_start", true, "run_end"})

	kinds = nil
	s.with("X-Api-Key", key, "Last-Event-ID", "2").events("/api/v1/runs/r/stream?detail=cases", func(event any) {
		kinds = append(kinds, value.Text(At(event, "event")))
	})
	Equal(t, "after a reconnection", kinds, []string{"run_start", "case_end", "run_end"})
}

func TestTheStreamGivesEveryCaseOnce(t *testing.T) {
	t.Parallel()
	s := serve(t, suite(t, "a"))
	s.start("r", NewMock(t).On("POST /", Final(strings.Repeat("ok ", 2000))).URL+"/", M{"attempts": 200, "concurrency": 32})
	seen := make([]int, 200)
	s.events("/api/v1/runs/r/stream?detail=cases", func(event any) {
		if At(event, "event") == "case_end" {
			seen[At(event, "ordinal").(int64)]++
		}
	})
	Equal(t, "times seen", seen, slices.Repeat([]int{1}, 200))
}

func TestARunResumesAfterARestart(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]os.Signal{"killed": os.Kill, "stopped": os.Interrupt} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := suite(t, "quick", "slow")
			agent, released := stubbornAgent(t)
			first := serve(t, p)
			first.start("r", agent.URL+"/", nil)
			first.await("r", "totals.passed", 1)
			WaitFor(t, "both requests", func() bool { return len(agent.Seen("")) == 2 })
			first.refuses(404, "GET /api/v1/verify/r", nil, "not sealed")
			Check(t, first.Signal(signal))
			first.Wait()
			released.Store(true)

			second := serve(t, p)
			second.events("/api/v1/runs/r/stream?detail=progress", func(any) {})
			Equal(t, "passed", At(second.get("/api/v1/verify/r"), "passed"), true)
			Equal(t, "requests", len(agent.Seen("")), 3)
		})
	}
}

func TestARunWhoseScenariosChangedSaysWhyItStopped(t *testing.T) {
	t.Parallel()
	p := suite(t, "slow")
	agent, _ := stubbornAgent(t)
	first := serve(t, p)
	first.start("r", agent.URL+"/", nil)
	first.Stop()
	p.Write("suite/slow.json", Scenario("slow", "another task", Says("ok")))
	state := serve(t, p).await("r", "status", "STALLED")
	Contains(t, value.Text(At(state, "error")), "have changed")
}

func TestRunsQueueAndCanBeCancelledFromAnyServer(t *testing.T) {
	t.Parallel()
	p := suite(t, "quick", "slow")
	agent, released := stubbornAgent(t)
	s, other := serve(t, p, "--runs", "1"), serve(t, p)
	s.start("first", agent.URL+"/", nil)
	s.await("first", "totals.passed", 1)
	s.start("second", agent.URL+"/", nil)
	s.start("third", agent.URL+"/", nil)
	Equal(t, "queued", At(s.get("/api/v1/runs/second"), "queued"), true)
	other.ok("POST /api/v1/runs/second/cancel", nil)
	Equal(t, "cases of a run that never played", At(s.await("second", "status", "CANCELLED"), "totals.total"), 0)

	WaitFor(t, "both requests", func() bool { return len(agent.Seen("")) == 2 })
	released.Store(true)
	other.ok("POST /api/v1/runs/first/cancel", nil)
	s.await("first", "status", "CANCELLED")
	audit := s.get("/api/v1/verify/first")
	Equal(t, "audit", []any{At(audit, "verified"), At(audit, "passed"), At(audit, "manifest.totals.passed")}, []any{true, false, 1})
	s.await("third", "passed", true)
	p.CLI("run", "--resume", "first").Exits(0)
}

func TestAFullServerRefusesARun(t *testing.T) {
	t.Parallel()
	agent, _ := stubbornAgent(t)
	s := serve(t, suite(t, "slow"), "--runs", "1")
	for range 100 {
		s.start("", agent.URL+"/", nil)
	}
	s.refuses(429, "POST /api/v1/evaluate", M{"path": "suite", "agent": agent.URL}, "limit")
}

func TestACommandsRunCanBeCancelledAliveOrDead(t *testing.T) {
	t.Parallel()
	p := suite(t, "quick", "slow")
	agent, _ := stubbornAgent(t)
	s := serve(t, p)
	for _, id := range []string{"alive", "dead"} {
		command := p.Start("run", "--path", "suite", "--agent", agent.URL+"/", "--run-id", id)
		WaitFor(t, "a case", func() bool { return strings.Contains(s.call("GET /api/v1/runs/"+id, nil).text, `"passed":1`) })
		if id == "dead" {
			command.Stop()
			s.await(id, "status", "STALLED")
		}
		s.ok("POST /api/v1/runs/"+id+"/cancel", nil)
		s.await(id, "status", "CANCELLED")
		if command.Wait().Exit == 0 {
			t.Errorf("%s: a cancelled run exited 0", id)
		}
	}
}

func TestAskingAboutARunDoesNotCountAsPlayingIt(t *testing.T) {
	t.Parallel()
	p, agent := suite(t, "a"), NewMock(t).On("POST /", Hang())
	run := p.Start("run", "--path", "suite", "--run-id", "r", "--agent", agent.URL)
	WaitFor(t, "the case", func() bool { return len(agent.Seen("")) > 0 })
	run.Stop()
	s := serve(t, p)
	var asking sync.WaitGroup
	for range 8 {
		asking.Go(func() {
			for range 40 {
				Contains(t, s.call("GET /api/v1/runs/r", nil).text, `"STALLED"`)
			}
		})
	}
	asking.Wait()
}
