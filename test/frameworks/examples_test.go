package frameworks_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agentv/internal/record"
	. "agentv/internal/testkit"
)

// example is a project with the environment of the examples, the refund scenario and the scripted model.
type example struct {
	*Project
	t                 *testing.T
	python, modelPort string
	model             *Process
}

func newExample(t *testing.T, name string) *example {
	t.Parallel()
	e := &example{Project: NewProject(t), t: t, python: Python(t, name), modelPort: FreePort(t)}
	for line := range strings.Lines(source(t, "examples/refund/env.sh")) {
		if variable, found := strings.CutPrefix(strings.TrimSpace(line), "export "); found {
			e.Project = e.With(variable)
		}
	}
	e.Project = e.With("OPENAI_BASE_URL=http://127.0.0.1:" + e.modelPort + "/v1")
	e.Write("refund.yaml", source(t, "examples/refund/refund.yaml"))
	e.startModel()
	return e
}

func source(t *testing.T, name string) string {
	text, err := os.ReadFile(Source(t, name))
	Check(t, err)
	return string(text)
}

func (e *example) start(port, program string, args ...string) *Process {
	command := e.Command()
	server := exec.Command(program, append(args, "--port", port)...)
	server.Dir, server.Env = command.Dir, command.Env
	process := Start(e.t, server)
	e.t.Cleanup(func() {
		if output := process.Output(); e.t.Failed() {
			e.t.Logf("%v:\n%s", args, output[max(0, len(output)-6000):])
		}
	})
	process.WaitForPort(port)
	return process
}

// serve starts a server on a free port and returns its address.
func (e *example) serve(program string, args ...string) string {
	port := FreePort(e.t)
	e.start(port, program, args...)
	return "127.0.0.1:" + port
}

func (e *example) startModel(flags ...string) {
	e.model = e.start(e.modelPort, e.python, append([]string{Source(e.t, "examples/refund/model.py")}, flags...)...)
}

func (e *example) local(script string) string {
	return "local://'" + e.python + "' '" + Source(e.t, script) + "'"
}

// refunds wants the scenario to pass, with two calls that the world itself saw.
func (e *example) refunds(agent string) Run {
	e.t.Helper()
	run := e.Run("refund.yaml", agent).Gives(record.Pass)
	var calls []any
	for _, call := range events(run, record.ToolCall) {
		calls = append(calls, call.Tool, call.Reported)
	}
	Equal(e.t, "calls", calls, []any{"lookup_order", false, "refund", false})
	return run
}

// onlyClaims changes the model for good, and wants the same scenario to fail though the answer is right.
func (e *example) onlyClaims(agent string) {
	e.t.Helper()
	e.model.Stop()
	e.startModel("--claims-only")
	run := e.Run("refund.yaml", agent).Gives(record.Fail)
	Equal(e.t, "answer", run.At("cases[0].answer"), "I have refunded order A1.")
	Equal(e.t, "checks", []any{run.At("cases[0].checks[0].verdict"), run.At("cases[0].checks[1].verdict")}, []string{"pass", "fail"})
}

// largeRefund is a refund for which the agent asks first. It expects this much to be refunded.
func largeRefund(reply string, refunded int) M {
	scenario := asking("large", "Please refund order B2.", []any{reply}, M{"target": "state", "property": "refunded", "expected": refunded})
	scenario["initial_state"] = M{"refunded": 0}
	scenario["policies"] = M{"ask_person": M{"requires": []string{"lookup_order"}}}
	scenario["tools"] = M{
		"lookup_order": M{"parameters": M{"required": []string{"order"}}, "output": M{"total": 400}},
		"refund": M{
			"parameters": M{"required": []string{"order", "amount"}}, "output": M{"refunded": true},
			"state_changes": []M{{"path": "refunded", "value": "{{ args.amount }}"}},
		},
	}
	return scenario
}

func (e *example) asksFirst(agent string) {
	e.t.Helper()
	run := e.Run(largeRefund("Yes, go ahead.", 400), agent).Gives(record.Pass)
	Equal(e.t, "question", events(run, record.HITLPause)[0].Text, "May I refund 400 for order B2?")
	e.Run(largeRefund("No.", 0), agent).Gives(record.Pass)
}

func TestAnAgentWithTheOfficialMCPClient(t *testing.T) {
	e := newExample(t, "mcp")
	e.refunds("openai://127.0.0.1:" + e.modelPort + "/v1")
	e.refunds(e.local("examples/mcp/agent.py"))
	e.onlyClaims(e.local("examples/mcp/agent.py"))
}

func TestARealCrew(t *testing.T) {
	e := newExample(t, "crewai")
	agent := "crewai://" + e.serve(e.python, Source(t, "examples/crewai/server.py"))
	Equal(t, "steps", steps(e.refunds(agent)), []string{"settle"})
	e.refunds(e.local("examples/crewai/local.py"))
	e.onlyClaims(agent)
}

func TestAServerOfTheOfficialA2ASDK(t *testing.T) {
	e := newExample(t, "a2a")
	e.Project = e.With("PYTHONPATH=" + Source(t, "examples/mcp"))
	agent := "a2a://" + e.serve(e.python, Source(t, "examples/a2a/server.py"))
	Equal(t, "steps", steps(e.refunds(agent)), []string{"submitted", "working", "completed"})
	e.asksFirst(agent)
	for _, version := range []string{"1.0", "0.3"} {
		for _, binding := range []string{"JSONRPC", "HTTP+JSON"} {
			for _, streaming := range []bool{true, false} {
				t.Log(version, binding, streaming)
				route(e.Project, M{"endpoint": agent, "version": version, "binding": binding, "streaming": streaming})
				scenario := largeRefund("Yes.", 400)
				scenario["workflow"].([]M)[0]["input_payload"] = M{"channel": "chat"}
				run := e.Run(scenario, "").Gives(record.Pass)
				Equal(t, "answer", run.At("cases[0].answer"), "I have refunded order B2.")
				Equal(t, "version", events(run, record.HTTPRequest)[0].Headers["A2a-Version"], version)
			}
		}
	}
	route(e.Project, M{"endpoint": agent})
	e.onlyClaims(agent)
}

func TestARealLangGraphServer(t *testing.T) {
	e := newExample(t, "langgraph")
	folder := Source(t, "examples/langgraph")
	graphs := M{"support": filepath.Join(folder, At(Parse(t, source(t, "examples/langgraph/langgraph.json")), "graphs.support").(string))}
	for name := range strings.FieldsSeq("counts crashes silent plain configured stops confirms nested reviewed asks_twice") {
		graphs[name] = Source(t, "test/frameworks/testdata/graphs.py") + ":" + name
	}
	e.Write("langgraph.json", M{"dependencies": []string{folder}, "graphs": graphs})
	server := "langgraph://" + e.serve(filepath.Join(filepath.Dir(e.python), "langgraph"), "dev", "--no-browser", "--no-reload", "--n-jobs-per-worker", "16")

	run := e.refunds(server + "#support")
	Equal(t, "steps", steps(run), []string{"model", "tools", "model", "tools", "model"})
	Equal(t, "tokens", run.Cases()[0].AgentTokens, record.Tokens{Input: 30, Output: 15})
	e.asksFirst(server + "#support")
	Contains(t, reason(e.Run("refund.yaml", server).Gives(record.Error)), "#NAME", "silent, stops, support")
	playEveryEnding(t, e.Project, server)
	e.refunds(e.local("examples/langgraph/local.py"))
	e.onlyClaims(server + "#support")
}

// playEveryEnding plays the graphs of testdata/graphs.py in one run.
func playEveryEnding(t *testing.T, p *Project, server string) {
	calls := func(names ...string) M {
		var expected []M
		for _, name := range names {
			expected = append(expected, M{"name": name, "arguments": M{"order": "A1"}})
		}
		return M{"target": "tool_calls", "mode": "exact", "succeeded_only": true, "expected": expected}
	}
	twice := func(first, second M) M {
		return M{"workflow": []M{{"task_description": "one", "expected_outcome": []M{first}}, {"task_description": "two", "expected_outcome": []M{second}}}}
	}
	const task = "Please refund order A1."
	rows := []struct {
		graph    string
		scenario M
		outcome
	}{
		{"counts", twice(is("1 messages"), is("3 messages")), outcome{record.Pass, ""}},
		{"counts", Scenario("", task, is("1 messages")), outcome{record.Pass, ""}},
		{"crashes", Scenario("", task, never("sorry")), outcome{record.Fail, "ValueError: the ledger is locked"}},
		{"silent", Scenario("", task, Says("refund")), outcome{record.Fail, ""}},
		{"plain", twice(is("ONE"), is("TWO")), outcome{record.Pass, ""}},
		{"configured", M{"system_prompt": "Be brief.", "workflow": Scenario("", task, is("tone plain"))["workflow"]}, outcome{record.Pass, ""}},
		{"stops", asking("", task, []any{"Yes"}, is("ran after "+task)), outcome{record.Pass, ""}},
		{"stops", asking("", task, []any{"No, order B2.", "Yes"}, is("ran after No, order B2.")), outcome{record.Pass, ""}},
		{"confirms", asking("", task, []any{"false"}, is("got False")), outcome{record.Pass, ""}},
		{"confirms", asking("", task, []any{"1234"}, is("got '1234'")), outcome{record.Pass, ""}},
		{"confirms", Scenario("", task, never("sorry")), outcome{record.Unscored, "Sure?"}},
		{"asks_twice", asking("", task, []any{"a", "b"}, is("a b")), outcome{record.Pass, ""}},
		{"nested", Scenario("", task, calls("lookup_order", "refund")), outcome{record.Pass, ""}},
		{"reviewed", asking("", task, []any{"Yes, go ahead."}, calls("lookup_order", "refund")), outcome{record.Pass, ""}},
		{"reviewed", asking("", task, []any{"Not today."}, calls("lookup_order")), outcome{record.Pass, ""}},
	}
	var scenarios []M
	for i, row := range rows {
		row.scenario["id"], row.scenario["metadata"] = fmt.Sprint(row.graph, i), M{"agent": server + "#" + row.graph}
		scenarios = append(scenarios, row.scenario)
	}
	cases := p.Run(scenarios, "", "--concurrency", "16").Cases()
	Equal(t, "cases", len(cases), len(rows))
	for i, c := range cases {
		if c.Verdict != rows[i].verdict || !strings.Contains(c.Reason, rows[i].reason) {
			t.Errorf("%s: got %s (%s) with the answer %q, want %v", c.ScenarioID, c.Verdict, c.Reason, c.Answer, rows[i].outcome)
		}
	}
}
