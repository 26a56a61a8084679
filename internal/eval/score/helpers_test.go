package score

import (
	"strings"
	"testing"

	"agentv/internal/document"
	"agentv/internal/eval/agent"
	"agentv/internal/eval/expression"
	"agentv/internal/eval/scenario"
	"agentv/internal/record"
	"agentv/internal/testkit"
)

const (
	pass     = record.Pass
	fail     = record.Fail
	unscored = record.Unscored
)

type M = map[string]any

func compileYAML(t testing.TB, text string) (*Sheet, error) {
	t.Helper()
	doc, err := document.ParseYAML("s.yaml", []byte(text))
	testkit.Check(t, err)
	sc, err := scenario.Parse(doc, ".")
	testkit.Check(t, err)
	return New(Options{Expressions: expression.NewCompiler()}).Compile(sc)
}

// oneNode is a scenario whose node has these keys, on line 3.
func oneNode(keys string) string { return "workflow:\n  - {task_description: t,\n     " + keys + "}\n" }

func outcome(check string) string { return "expected_outcome: [" + check + "]" }

func gradeNode(t *testing.T, keys string, f Facts) []record.Check {
	t.Helper()
	sheet, err := compileYAML(t, oneNode(keys))
	testkit.Check(t, err)
	return sheet.Node(t.Context(), 0, &f)
}

// wantVerdict compares the worst verdict, and holds every result to what the record promises.
func wantVerdict(t *testing.T, keys string, f Facts, want record.Verdict) []record.Check {
	t.Helper()
	results := gradeNode(t, keys, f)
	got, reasons := pass, []string{}
	for _, result := range results {
		if result.Verdict.Outranks(got) {
			got = result.Verdict
		}
		if held := result.Verdict == pass; held != (result.Code == "") || (!held && result.Reason == "") {
			t.Errorf("%s: verdict, code and reason disagree in %+v", keys, result)
		}
		reasons = append(reasons, result.Reason)
	}
	if got != want || len(results) == 0 {
		t.Errorf("%s on %.80q: got %s, want %s: %s", keys, f.Reply.Text, got, want, strings.Join(reasons, " "))
	}
	return results
}

func said(text string) Facts {
	return Facts{Reply: agent.Reply{Action: record.FinalAnswer, Text: text, Raw: text}, Turns: 1, MaxTurns: 20}
}

func (f Facts) withRow(row M) Facts {
	f.Row = row
	return f
}

func inState(state M) Facts {
	f := said("done")
	f.State = state
	return f
}

func called(calls ...record.Call) Facts {
	f := said("done")
	for i, call := range calls {
		call.Seq = i + 1
		f.Calls = append(f.Calls, call)
	}
	return f
}

func call(name string, arguments M) record.Call { return record.Call{Name: name, Arguments: arguments} }

func failed(name string) record.Call { return record.Call{Name: name, Failed: true} }
