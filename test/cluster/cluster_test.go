//go:build unix

package cluster_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"agentv/internal/cli"
	"agentv/internal/record"
	. "agentv/internal/testkit"
	"agentv/internal/value"
)

func TestMain(m *testing.M) { Main(m, cli.Main) }

// cluster is a database, the project that hands runs out, and an agent.
type cluster struct {
	*Project
	t        *testing.T
	database *Database
	db       *sql.DB
	agent    *Mock
	nodes    int
}

func newCluster(t *testing.T, replies ...any) *cluster {
	t.Parallel()
	c := &cluster{t: t, database: Postgres(t), agent: NewMock(t).On("POST /", replies...)}
	c.Project, c.db = c.node(), c.database.Open()
	t.Cleanup(func() { c.db.Close() })
	return c
}

// node is another machine: an empty folder with a key of its own.
func (c *cluster) node(variables ...string) *Project {
	return NewProject(c.t).With("AGENTV_DATABASE_URL=" + c.database.URL).With(variables...)
}

func (c *cluster) trust(node *Project) {
	c.nodes++
	c.Write(fmt.Sprintf(".aes/trusted/%d.pem", c.nodes), node.CLI("key").Exits(0).Stdout)
}

func (c *cluster) worker(node *Project, flags ...string) *Process {
	c.trust(node)
	process := node.Start(append([]string{"worker"}, flags...)...)
	WaitFor(c.t, "the worker", func() bool { return strings.Contains(process.Output(), "taking batches") || process.Ended() })
	return process
}

func (c *cluster) suite(n int) string {
	var lines []byte
	for i := range n {
		lines = append(append(lines, value.JSON(Scenario(fmt.Sprint("s", i), fmt.Sprint(i), Says("yes")))...), '\n')
	}
	return c.Write("suite.jsonl", lines)
}

func (c *cluster) start(n int, flags ...string) *Process {
	return c.Start(append([]string{"run", "--distributed", "--run-id", "r", "--path", c.suite(n), "--agent", c.agent.URL}, flags...)...)
}

func (c *cluster) count(query string) (n int) {
	Check(c.t, c.db.QueryRow(query).Scan(&n))
	return n
}

func (c *cluster) recordsEachCaseOnce(n int) {
	c.t.Helper()
	c.CLI("verify", "--run-id", "r").Exits(0).Prints("It passed")
	c.CLI("export", "--run-id", "r", "--output", "bundle").Exits(0)
	ordinal := 0
	for line := range strings.Lines(c.Read("bundle/cases.jsonl")) {
		head, err := record.DecodeHead([]byte(line))
		if err != nil || head.Ordinal != ordinal || head.ScenarioID != fmt.Sprint("s", ordinal) {
			c.t.Fatalf("line %d is %.200s: %v", ordinal, line, err)
		}
		ordinal++
	}
	Equal(c.t, "records", ordinal, n)
}

func TestARunOutlivesAKillAFreezeAndARestartOfTheDatabase(t *testing.T) {
	const cases = 10_000
	var asked atomic.Int64
	var holding sync.Map // the names of the workers that were caught, and the ordinals that they were playing
	trap, spring := atomic.Bool{}, make(chan struct{})
	c := newCluster(t, func(r Request) any {
		asked.Add(1)
		// The two doomed workers are caught in the middle of cases, and the frozen one would get a wrong answer on waking.
		if name := r.Header.Get("X-Worker"); trap.Load() && name != "steady" {
			holding.Store(At(r.JSON, "task_description"), false)
			holding.Store(name, true)
			<-spring
			return Final("no")
		}
		return Final("yes")
	})
	workers := map[string]*Process{}
	for _, name := range []string{"steady", "killed", "frozen"} {
		workers[name] = c.worker(c.node("AGENT_API_URL="+c.agent.URL), "--concurrency", "8", "--header", "X-Worker: "+name)
	}
	run := c.start(cases, "--concurrency", "24")
	release := sync.OnceFunc(func() { close(spring) })
	defer release()

	WaitFor(t, "the run to be under way", func() bool { return asked.Load() > 1000 })
	trap.Store(true)
	WaitFor(t, "two workers to be caught", func() bool {
		_, killed := holding.Load("killed")
		_, frozen := holding.Load("frozen")
		return killed && frozen
	})
	Check(t, workers["frozen"].Signal(syscall.SIGSTOP))
	workers["killed"].Stop()
	lost := time.Now()
	trap.Store(false)
	c.database.Restart()
	WaitFor(t, "a new connection", func() bool { return c.db.Ping() == nil })

	for ordinal, isName := range holding.Range {
		WaitFor(t, "a lost batch to be taken up", func() bool {
			return isName == true || c.count(fmt.Sprintf(`SELECT count(*) FROM batches WHERE lapses = 0 AND %s BETWEEN first_ordinal AND last_ordinal`, ordinal)) == 0
		})
	}
	t.Logf("lost work was queued again after %s", time.Since(lost).Round(time.Second))
	release()
	Check(t, workers["frozen"].Signal(syscall.SIGCONT))
	result := run.Wait().Exits(0)
	t.Logf("the run ended %s after the loss", time.Since(lost).Round(time.Second))
	c.recordsEachCaseOnce(cases)
	Equal(t, "lines of progress", strings.Count(result.Stdout, "PASS "), cases)
	Equal(t, "the frozen worker has ended", workers["frozen"].Ended(), false)
}

func TestConcurrencyAndRateHoldAcrossWorkers(t *testing.T) {
	var inFlight, most atomic.Int64
	c := newCluster(t, func(Request) any {
		now := inFlight.Add(1)
		defer inFlight.Add(-1)
		for seen := most.Load(); now > seen && !most.CompareAndSwap(seen, now); seen = most.Load() {
		}
		// Until five have met, each waits for the others.
		for start := time.Now(); most.Load() < 5 && time.Since(start) < Patience; {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(5 * time.Millisecond)
		return Final("yes")
	})
	for range 3 {
		c.worker(c.node(), "--concurrency", "3")
	}
	c.start(200, "--concurrency", "5").Wait().Exits(0)
	Equal(t, "cases at once", most.Load(), 5)
	c.recordsEachCaseOnce(200)

	start := time.Now()
	c.Run(c.suite(21), c.agent.URL, "--distributed", "--rate", "20").Exits(0)
	if took := c.agent.Seen("")[220].At.Sub(start); took < time.Second {
		t.Errorf("21 turns at 20 a second took %s", took)
	}
}

func TestScenariosAndRoutesTravelAndSecretsDoNot(t *testing.T) {
	c := newCluster(t, func(r Request) any { return M{"status": "frozen", "answer": At(r.JSON, "q")} })
	stranger := NewMock(t).On("POST /", M{"answer": "Oslo"})
	c.worker(c.node("OPENAPI_TOKEN=worker-token-01", "AGENT_API_URL="+c.agent.URL))
	c.Write(".aes/config/routing/manifest.json", M{"mappings": M{"default": M{
		"protocol": "openapi", "endpoint": c.agent.URL, "auth": M{"token": "registry-token-02"},
		"overrides": M{"frozen": "final_answer"}, "payload_template": M{"q": "{task_description}"},
	}}})
	c.Write("rows.csv", "city\n"+strings.Repeat("Oslo\nBern\nRiga\n", 100))
	scenario := Scenario("trip", "Go to {{ row.city }} please", Says("{{ row.city }}"))
	scenario["dataset"], scenario["metadata"] = "rows.csv", M{"auth": M{"token": "scenario-token-03"}}
	c.Run(Scenario("warm-up", "a", Says("a")), "", "--distributed").Exits(0)
	_, err := c.db.Exec(`CREATE TABLE travelled (work bytea);
		CREATE FUNCTION keep() RETURNS trigger AS $$ BEGIN INSERT INTO travelled VALUES (convert_to(NEW::text, 'UTF8')), (NEW.work); RETURN NEW; END $$ LANGUAGE plpgsql;
		CREATE TRIGGER keep AFTER INSERT ON batches FOR EACH ROW EXECUTE FUNCTION keep()`)
	Check(t, err)

	run := c.With("OPENAPI_TOKEN=own-token-04").Run(c.Write("s.json", scenario), "", "--distributed", "--attempts", "2", "--header", "X-Key: flag-token-05")
	for i, played := range run.Exits(0).Prints("each worker uses its own").Cases() {
		Equal(t, "row, attempt, answer", []any{played.Row, played.Attempt, played.Answer, played.UnknownStatus},
			[]any{i/2 + 1, i%2 + 1, "Go to " + []string{"Oslo", "Bern", "Riga"}[i/2%3] + " please", ""})
	}
	last := c.agent.Seen("POST /")[600].Header
	Equal(t, "credentials", []string{last.Get("Authorization"), last.Get("X-Key")}, []string{"Bearer worker-token-01", ""})
	Equal(t, "secrets in the store", c.count(`
		SELECT count(*) FROM (SELECT work FROM travelled UNION ALL SELECT record FROM cases UNION ALL SELECT convert_to(runs::text, 'UTF8') FROM runs) AS t
		WHERE position('-token-0'::bytea IN work) > 0`), 0)

	c.Run(Scenario("s", "a", Says("Oslo")), "openapi://"+stranger.URL, "--distributed").Gives(record.Pass)
	Equal(t, "what an agent that the worker does not name got", stranger.Seen("POST /")[0].Header.Get("Authorization"), "")
	command := c.Run(Scenario("s", "a", Says("x")), "", "--distributed", "--agent-cmd", "touch "+c.Path("ran"))
	command.Gives(record.Error).Prints("own settings do not name")
}

func TestARunIsSealedOnlyOnceItsWorkersAreTrusted(t *testing.T) {
	c := newCluster(t, Final("yes"))
	stranger := c.node()
	stranger.Start("worker")
	c.start(3).Wait().Exits(3).Prints(".aes/trusted", "Not sealed; 3 of 3")
	c.CLI("verify").Exits(1)
	c.trust(stranger)
	c.CLI("run", "--resume", "r").Exits(0)
	c.recordsEachCaseOnce(3)
	Equal(t, "requests", len(c.agent.Seen("")), 3)
}

// gated answers the first n requests, and holds the rest until open is called.
func gated(n int64) (reply func(Request) any, open func()) {
	var calls atomic.Int64
	gate := make(chan struct{})
	return func(r Request) any {
		if calls.Add(1) > n {
			select {
			case <-gate:
			case <-r.Context().Done():
			}
		}
		return Final("yes")
	}, func() { close(gate) }
}

func TestCtrlCWithdrawsTheRunAndResumeHandsOutTheRest(t *testing.T) {
	reply, open := gated(10)
	c := newCluster(t, reply)
	c.worker(c.node())
	run := c.start(40, "--concurrency", "1")
	WaitFor(t, "ten cases", func() bool { return strings.Count(run.Output(), "PASS") == 10 })
	Check(t, run.Signal(syscall.SIGINT))
	run.Wait().Exits(130).Prints("incomplete, with 10 of 40")
	open()
	c.CLI("run", "--resume", "r").Exits(0)
	c.recordsEachCaseOnce(40)
}

func TestAResumeTakesNoCommandFromASharedStore(t *testing.T) {
	c := newCluster(t, Final("yes"))
	c.Run(c.suite(1), c.agent.URL, "--run-id", "r").Exits(0)
	_, err := c.db.Exec(`UPDATE runs SET status = 'running', request = $1`,
		value.Text(M{"path": "suite.jsonl", "trusted": true, "protocol": "local", "agent": "touch ran", "plugins": []string{"touch ran"}}))
	Check(t, err)
	c.CLI("run", "--resume", "r").Exits(2).Prints("--plugin and --agent")
}

func TestWorkersFinishAndSealARunWhoseProcessDied(t *testing.T) {
	reply, open := gated(0)
	c := newCluster(t, reply)
	c.worker(c.node())
	run := c.start(40)
	WaitFor(t, "a case", func() bool { return len(c.agent.Seen("")) > 0 })
	run.Stop()
	open()
	WaitFor(t, "the seal", func() bool { return c.count(`SELECT count(*) FROM seals`) > 0 })
	c.recordsEachCaseOnce(40)
}

func TestAWorkerThatIsStoppedFinishesItsCaseAndGivesTheRestBack(t *testing.T) {
	reply, open := gated(2)
	c := newCluster(t, reply)
	first := c.worker(c.node())
	run := c.start(80, "--concurrency", "1")
	WaitFor(t, "the third case", func() bool { return len(c.agent.Seen("")) == 3 })
	Check(t, first.Signal(syscall.SIGTERM))
	open()
	first.Wait().Exits(0)
	c.worker(c.node())
	run.Wait().Exits(0)
	Equal(t, "requests", len(c.agent.Seen("")), 80)
}

// server is a console on one node.
type server struct {
	*Process
	t   *testing.T
	url string
}

func (c *cluster) console(node *Project, flags ...string) server {
	port := FreePort(c.t)
	process := node.With("SERVICE_API_KEY=key-0123456789").Start(append([]string{"console", "--port", port, "--worker-concurrency", "0"}, flags...)...)
	process.WaitForPort(port)
	return server{process, c.t, "http://127.0.0.1:" + port + "/api/v1"}
}

func (s server) text(path string, body any) string {
	s.t.Helper()
	status, text := Fetch(s.t, s.url+path, body, "X-Api-Key: key-0123456789")
	if status >= http.StatusMultipleChoices {
		s.t.Fatalf("%s answered %d: %s", path, status, text)
	}
	return text
}

func (s server) call(path string, body any) any { return Parse(s.t, s.text(path, body)) }

func TestPausesProgressAndCancellingWorkFromAnotherNode(t *testing.T) {
	c := newCluster(t, func(r Request) any {
		switch At(r.JSON, "task_description") {
		case "0", "1":
			return M{"action": "hitl_pause", "prompt": "May I?"}
		case "hang":
			return Hang()
		}
		return Final("yes")
	})
	c.worker(c.node(), "--concurrency", "1")
	here, there := c.console(c.Project), c.console(c.node())

	here.call("/evaluate", M{"path": c.suite(6), "run_id": "r", "concurrency": 1, "metadata": M{"agent": c.agent.URL}})
	WaitFor(t, "the other cases to pass the two that wait", func() bool { return c.count(`SELECT count(*) FROM cases`) == 4 })
	for _, pause := range At(there.call("/hitl/queue", nil), "pending").([]any) {
		there.call(fmt.Sprint("/hitl/", At(pause, "id"), "/resolve"), M{"action": "approve"})
	}
	Contains(t, there.text("/runs/r/stream", nil), `"s0"`, `"s5"`, "run_end")
	c.recordsEachCaseOnce(6)

	here.call("/evaluate", M{"path": c.Write("hang.json", Scenario("h", "hang", Says("x"))), "run_id": "h", "metadata": M{"agent": c.agent.URL}})
	WaitFor(t, "the case to hang", func() bool { return len(c.agent.Seen("")) == 9 })
	there.call("/runs/h/cancel", M{})
	WaitFor(t, "the cancel", func() bool { return At(there.call("/runs/h", nil), "status") == "CANCELLED" })
	WaitFor(t, "the worker to let go", func() bool { return c.agent.Seen("")[8].Context().Err() != nil })
}

func TestStoreCopyKeepsSealsValidAndNeverOverwrites(t *testing.T) {
	c := newCluster(t, Final("yes"), Final("no"))
	laptop := NewProject(t)
	for _, id := range []string{"a", "b"} {
		laptop.Run(Scenario("s", "a", Says("yes")), c.agent.URL, "--run-id", id, "--attempts", "2")
	}
	moved := laptop.With("AGENTV_DATABASE_URL=" + c.database.URL)
	moved.CLI("store", "copy").Exits(0).Prints("Copied 2 new runs")
	moved.CLI("store", "copy").Exits(0).Prints("Copied 0 new runs")
	c.trust(laptop)
	c.CLI("verify", "--run-id", "a").Exits(0).Prints("1 passed, 1 failed")

	other := NewProject(t)
	for _, id := range []string{"b", "c"} {
		other.Run(Scenario("s", "a", Says("yes")), c.agent.URL, "--run-id", id)
	}
	other.CLI("store", "copy", "--to", c.database.URL).Exits(2).Prints("nothing was copied", `id "b"`)
	Equal(t, "runs", c.count(`SELECT count(*) FROM runs`), 2)
}

func TestWithoutASharedStoreThereAreNoWorkers(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	p.CLI("worker").Exits(2).Prints("AGENTV_DATABASE_URL")
	p.Run(Scenario("s", "a", Says("x")), "http://127.0.0.1:1", "--distributed").Exits(2).Prints("AGENTV_DATABASE_URL")
	refused := p.With("AGENTV_DATABASE_URL=postgres://user:pass word@[bad/db").CLI("runs").Exits(2)
	Equal(t, "the password is shown", strings.Contains(refused.Stderr, "pass word"), false)
}
