package testkit

import (
	"crypto/rand"
	"os"
	"strings"

	"agentv/internal/record"
)

// Scenario returns a one-node scenario with these checks.
func Scenario(id, task string, checks ...M) M {
	return M{"id": id, "workflow": []M{{"task_description": task, "expected_outcome": checks}}}
}

// Says is the check that the answer contains text.
func Says(text string) M { return M{"mode": "contains", "expected": text} }

// Final is the action protocol's final answer.
func Final(text string) M { return M{"action": "final_answer", "summary": text} }

// CallTool is the action protocol's tool call.
func CallTool(name string, arguments M) M {
	return M{"action": "call_tool", "tool_name": name, "tool_params": arguments}
}

// Chat is a chat completion that ends normally.
func Chat(text string) M {
	return M{"choices": []M{{"finish_reason": "stop", "message": M{"role": "assistant", "content": text}}}}
}

// Run is a finished evaluation with its JSON report.
type Run struct {
	Result
	ID      string
	Report  any // nil if none was written
	project *Project
}

// Run evaluates scenarios: a path in the project, one scenario as M, or several as []M.
// An empty agent leaves the choice to routing.
func (p *Project) Run(scenarios any, agent string, flags ...string) Run {
	p.t.Helper()
	if one, ok := scenarios.(M); ok {
		scenarios = []M{one}
	}
	if list, ok := scenarios.([]M); ok {
		var lines []byte
		for _, scenario := range list {
			lines = append(append(lines, asBytes(scenario)...), '\n')
		}
		scenarios = p.Write("suite.jsonl", lines)
	}
	args := []string{"run", "--path", scenarios.(string)}
	if agent != "" {
		args = append(args, "--agent", agent)
	}
	return p.Reported(append(args, flags...)...)
}

// Reported runs a command that takes --output, and reads its JSON report.
func (p *Project) Reported(args ...string) Run {
	p.t.Helper()
	report := p.Path(".report-" + rand.Text() + ".json")
	run := Run{Result: p.CLI(append(args, "--output", report)...), project: p}
	if text, err := os.ReadFile(report); err == nil {
		run.Report = Parse(p.t, string(text))
		run.ID, _ = At(run.Report, "run_id").(string)
	}
	return run
}

// At returns a part of the report, such as "cases[0].reason".
func (r Run) At(path string) any { return At(r.Report, path) }

// Gives ends the test unless the run's one case has this verdict, with the exit code that goes with it.
func (r Run) Gives(verdict record.Verdict) Run {
	r.t.Helper()
	if r.At("cases[0].verdict") != string(verdict) || r.At("cases[1]") != nil {
		r.t.Fatalf("want one case with the verdict %s, got %.3000s\n%s%s", verdict, asBytes(r.At("cases")), r.Stdout, r.Stderr)
	}
	r.Exits(map[record.Verdict]int{record.Pass: 0, record.Fail: 1, record.Error: 3, record.Unscored: 3}[verdict])
	return r
}

// Export writes the run's bundle and returns its folder in the project.
func (r Run) Export() string {
	r.t.Helper()
	dir := "bundle-" + r.ID
	r.project.CLI("export", "--run-id", r.ID, "--output", dir).Exits(0)
	return dir
}

// Cases returns the run's whole records.
func (r Run) Cases() []*record.Case {
	r.t.Helper()
	var cases []*record.Case
	for line := range strings.Lines(r.project.Read(r.Export() + "/cases.jsonl")) {
		c, err := record.DecodeCase([]byte(line))
		Check(r.t, err)
		cases = append(cases, c)
	}
	return cases
}

// Exits is Result.Exits.
func (r Run) Exits(code int) Run {
	r.t.Helper()
	r.Result.Exits(code)
	return r
}

// Prints is Result.Prints.
func (r Run) Prints(parts ...string) Run {
	r.t.Helper()
	r.Result.Prints(parts...)
	return r
}
