package run_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"agentv/internal/cli"
	"agentv/internal/record"
	. "agentv/internal/testkit"
)

func TestMain(m *testing.M) { Main(m, cli.Main) }

func suite(n int, checks ...M) []M {
	scenarios := make([]M, n)
	for i := range scenarios {
		scenarios[i] = Scenario(fmt.Sprint("s", i), fmt.Sprint("task ", i), checks...)
	}
	return scenarios
}

func agentSaying(t *testing.T, replies ...any) (*Mock, string) {
	mock := NewMock(t).On("POST /agent", replies...)
	return mock, mock.URL + "/agent"
}

func TestExitCodeFollowsTheWorstCase(t *testing.T) {
	t.Parallel()
	_, agent := agentSaying(t, func(r Request) any {
		if At(r.JSON, "task_description") == "break" {
			return Reply{Status: http.StatusInternalServerError}
		}
		return Final("yes")
	})
	passes, fails := Scenario("passes", "a", Says("yes")), Scenario("fails", "a", Says("no"))
	errs, unscored := Scenario("errs", "break", Says("yes")), Scenario("unscored", "a")
	p := NewProject(t)
	p.Run([]M{passes}, agent).Exits(0).Prints("PASS     passes", "1 passed, 0 failed", "agentv verify --run-id")
	p.Run([]M{passes, errs}, agent).Exits(3).Prints("ERROR    errs: ", "500")
	p.Run([]M{passes, unscored}, agent).Exits(3).Prints("UNSCORED unscored: no check ran")
	run := p.Run([]M{passes, errs, unscored, fails}, agent).Exits(1).Prints("FAIL     fails: ", "agentv show --run-id")
	for key, want := range map[string]int{"total": 4, "passed": 1, "failed": 1, "errored": 1, "unscored": 1} {
		Equal(t, key, run.At("summary."+key), want)
	}
}

func TestBadUsageRunsNothing(t *testing.T) {
	t.Parallel()
	mock, agent := agentSaying(t, Final("yes"))
	p := NewProject(t)
	path := p.Write("s.json", Scenario("s", "a", Says("yes")))
	for message, flags := range map[string][]string{
		"--attempts cannot be zero":  {"--attempts", "0"},
		"cannot be negative":         {"--limit", "-1"},
		"concurrency must be from 1": {"--concurrency", "100000"},
		"rate must be a positive":    {"--rate", "NaN"},
		"--timeout":                  {"--timeout", "soon"},
		"report.pdf":                 {"--output", "report.pdf"},
		`"carrier-pigeon" is none`:   {"--protocol", "carrier-pigeon"},
		"'Name: value'":              {"--header", "no colon"},
		"a run id has":               {"--run-id", "a/b"},
		"has none yet":               {"--resume", "missing"},
		"another flag names another": {"--agent-cmd", "true"},
		"nope":                       {"--mutate", "nope"},
		"absent.pem":                 {"--ca-cert", "absent.pem"},
		"takes one file or folder":   {"second.json"},
	} {
		p.CLI(append([]string{"run", "--path", path, "--agent", agent}, flags...)...).Exits(2).Prints(message)
	}
	p.CLI("run", "--agent", agent).Exits(2).Prints("--path")
	p.CLI("run", "--path", "absent", "--agent", agent).Exits(2).Prints("absent")
	p.CLI("run", "--path", p.Write("torn.json", "{\n\"workflow\": ["), "--agent", agent).Exits(2).Prints("torn.json:2")
	Equal(t, "requests", len(mock.Seen("")), 0)
	if _, err := os.Stat(p.Path(".aes")); err == nil {
		t.Error("a refused command created .aes")
	}
}

func TestAnInvalidScenarioIsACaseAndTheRestRun(t *testing.T) {
	t.Parallel()
	_, agent := agentSaying(t, Final("yes"))
	p := NewProject(t)
	p.Write("all/good.json", Scenario("good", "a", Says("yes")))
	p.Write("all/bad.yaml", "workflow:\n  - task_description: a\n    expected_outcome:\n      - {mode: resembles, expected: yes}\n")
	p.Write("all/package.json", M{"name": "other"})
	run := p.Run("all", agent, "--attempts", "2").Exits(3).Prints("bad.yaml:4", "resembles", "skipped all/package.json")
	Equal(t, "passed, errored", []any{run.At("summary.passed"), run.At("summary.errored")}, []int{2, 1})
}

func TestAttemptsAndLimit(t *testing.T) {
	t.Parallel()
	mock, agent := agentSaying(t, Final("yes"))
	p := NewProject(t)
	var played []string
	for _, c := range p.Run(suite(5, Says("yes")), agent, "--limit", "2", "--attempts", "2").Exits(0).Cases() {
		played = append(played, fmt.Sprint(c.Ordinal, " ", c.Label()))
	}
	Equal(t, "cases", played, []string{"0 s0", "1 s0 attempt 2", "2 s1", "3 s1 attempt 2"})
	sessions := map[any]bool{}
	for _, r := range mock.Seen("") {
		sessions[At(r.JSON, "session_id")] = true
	}
	Equal(t, "distinct sessions", len(sessions), 4)
}

func TestRowsKeepTheirOrdinalsAcrossParts(t *testing.T) {
	t.Parallel()
	_, agent := agentSaying(t, func(r Request) any { return Final(At(r.JSON, "task_description").(string)) })
	p := NewProject(t)
	rows := "n\n"
	for i := 1; i <= 600; i++ {
		rows += fmt.Sprintln(i)
	}
	p.Write("rows.csv", rows)
	scenario := Scenario("s", "row {{ row.n }}", M{"expected": "row {{ row.n }}"})
	scenario["dataset"] = "rows.csv"
	cases := p.Run(p.Write("s.json", scenario), agent, "--limit", "513").Exits(0).Cases()
	Equal(t, "cases", len(cases), 513)
	for i, c := range cases {
		Equal(t, "ordinal, row, answer", []any{c.Ordinal, c.Row, c.Answer}, []any{i, i + 1, fmt.Sprint("row ", i+1)})
	}
}

func TestConcurrencyIsReachedAndNeverPassed(t *testing.T) {
	t.Parallel()
	var inFlight, most atomic.Int64
	var once sync.Once
	full := make(chan struct{})
	_, agent := agentSaying(t, func(Request) any {
		now := inFlight.Add(1)
		defer inFlight.Add(-1)
		for seen := most.Load(); now > seen && !most.CompareAndSwap(seen, now); seen = most.Load() {
		}
		if now == 8 {
			once.Do(func() { time.AfterFunc(100*time.Millisecond, func() { close(full) }) })
		}
		<-full
		return Final("yes")
	})
	NewProject(t).Run(suite(40, Says("yes")), agent).Exits(0)
	Equal(t, "cases at once", most.Load(), 8)
}

func TestRateSpacesTheTurns(t *testing.T) {
	t.Parallel()
	mock, agent := agentSaying(t, Final("yes"))
	start := time.Now()
	NewProject(t).Run(suite(6, Says("yes")), agent, "--rate", "10").Exits(0)
	if took := mock.Seen("")[5].At.Sub(start); took < 500*time.Millisecond {
		t.Errorf("six turns at ten a second took %s", took)
	}
}

func TestAHangingAgentEndsAtTheTimeout(t *testing.T) {
	t.Parallel()
	_, agent := agentSaying(t, Hang())
	run := NewProject(t).Run(Scenario("s", "a", M{"mode": "contains", "expected": "x", "negate": true}), agent, "--timeout", "0.2")
	Equal(t, "code", run.Gives(record.Error).At("cases[0].failure_code"), "infra_timeout")
}

func TestAMissedCheckEndsTheWorkflowAndAMissedMetricDoesNot(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		first M
		turns int
	}{
		"check":  {M{"task_description": "a", "expected_outcome": []M{Says("no")}}, 1},
		"metric": {M{"task_description": "a", "success_criteria": []M{{"metric": "output_matches", "expected": "no"}}}, 2},
	} {
		mock, agent := agentSaying(t, Final("yes"))
		second := M{"task_description": "b", "expected_outcome": []M{Says("yes")}}
		NewProject(t).Run(M{"workflow": []M{tt.first, second}}, agent).Gives(record.Fail)
		Equal(t, "turns after a missed "+name, len(mock.Seen("")), tt.turns)
	}
}

func TestAReplyThatIsNoAnswerPassesOnlyWhereItIsExpected(t *testing.T) {
	t.Parallel()
	ok := M{"target": "http_status", "expected": 200}
	for name, tt := range map[string]struct {
		reply any
		check M
		want  record.Verdict
	}{
		"a failure, with the status checked": {M{"status": "failed", "message": "approved"}, ok, record.Fail},
		"a pause, with the status checked":   {M{"status": "pending_review", "message": "approved"}, ok, record.Unscored},
		"an expected failure":                {M{"status": "failed", "message": "approved"}, M{"target": "action", "expected": "error"}, record.Pass},
		"an expected pause":                  {M{"status": "review", "message": "approved"}, M{"target": "action", "expected": "hitl_pause"}, record.Pass},
		"an expected refusal":                {Reply{Status: 422, Body: M{"detail": "not approved"}}, M{"target": "http_status", "expected": 422}, record.Pass},
		"a server error that is not a 404":   {Reply{Status: 500, Body: "approved"}, M{"target": "http_status", "expected": 404, "negate": true}, record.Error},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, agent := agentSaying(t, tt.reply)
			NewProject(t).Run(Scenario("s", "a", tt.check, Says("approved")), "openapi://"+agent).Gives(tt.want)
		})
	}
}

func TestAnUnknownStatusIsListedAndNegationsAloneDoNotPassIt(t *testing.T) {
	t.Parallel()
	_, agent := agentSaying(t, M{"status": "LOAN_FROZEN", "message": "on ice"})
	p := NewProject(t)
	p.Run(Scenario("s", "a", Says("ice")), "openapi://"+agent).Gives(record.Pass).Prints("LOAN_FROZEN (1 case)")
	p.Run(Scenario("s", "a", M{"mode": "contains", "expected": "fire", "negate": true}), "openapi://"+agent).Gives(record.Unscored)
}

func TestAgentTextCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	_, agent := agentSaying(t, M{"action": "error", "summary": "\x1b[2Jwiped\nPASS     forged"})
	p := NewProject(t)
	run := p.Run(Scenario("s", "a", Says("yes")), agent).Gives(record.Fail)
	Contains(t, run.Stdout, "\uFFFD[2Jwiped PASS forged")
	Contains(t, p.CLI("show").Exits(0).Stdout, "\uFFFD[2Jwiped")
}

func TestQuickstartLeavesAVerifiedRunToLookAt(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	for range 2 {
		p.CLI("quickstart").Exits(0).Prints("0 failed, 0 errored, 0 unscored", "Verified:", "agentv init")
	}
	p.CLI("show").Exits(0).Prints("http_request POST", "http_response", "PASS")
	Equal(t, "runs", len(At(p.CLI("runs", "--json").JSON(), "runs").([]any)), 2)
	left, err := filepath.Glob(p.Path("*"))
	Check(t, err)
	Equal(t, "files in the project", left, []string{p.Path(".aes")})
}

func TestAReportNeverOverwritesAScenario(t *testing.T) {
	t.Parallel()
	_, agent := agentSaying(t, Final("yes"))
	p := NewProject(t)
	path := p.Write("s.json", Scenario("s", "a", Says("yes")))
	p.CLI("run", path, "--agent", agent, "--output", path).Exits(2).Prints("would overwrite a scenario")
	for range 2 {
		p.CLI("run", path, "--agent", agent, "--output", "report.json").Exits(0)
	}
}

func TestFlagsOfThePythonAgentVAreAccepted(t *testing.T) {
	t.Parallel()
	_, agent := agentSaying(t, Final("yes"))
	NewProject(t).Run(Scenario("s", "a", Says("yes")), agent, "--agent-name", "a", "-v", "-f", "--run-log-dir", "runs").
		Gives(record.Pass).Prints("--run-log-dir", "no effect")
}

func TestHelpShowsASwitchWithoutAValue(t *testing.T) {
	t.Parallel()
	Contains(t, NewProject(t).CLI("run", "--help").Exits(0).Stdout, "--distributed  ", "--help  ", "--path string")
}
