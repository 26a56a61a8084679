package explain

import (
	"context"
	"fmt"
	"iter"
	"testing"

	"agentv/internal/inspection/outcome"
	"agentv/internal/record"
	"agentv/internal/testkit"
)

func stored(run record.Run, cases ...*record.Case) record.Stored {
	return record.Stored{Run: run, Lines: func(context.Context) iter.Seq2[[]byte, error] {
		return func(yield func([]byte, error) bool) {
			for _, c := range cases {
				if !yield(c.Encode(new(record.Secrets))) {
					return
				}
			}
		}
	}}
}

func inspection(change func(*outcome.Result)) *record.Case {
	trigger := outcome.Trigger{RunID: "r"}
	r := trigger.Begin()
	r.Findings, r.Ticket = &outcome.Findings{Severity: outcome.Low, Summary: "nothing was found"}, []byte(`{"ticket_id":1}`)
	r.Timeline = []outcome.Step{{Name: "window"}, {Name: "router"}, {Name: "ticketing"}}
	change(r)
	r.Close()
	return r.Case(trigger, 0)
}

func rupture(r *outcome.Result) {
	r.Findings.Priority, r.Findings.Action = outcome.High, "HALT_PIPELINE"
	r.Findings.Classes = []outcome.Class{{Label: "Rupture", Count: 3, MaxConfidence: 0.9, Threshold: 0.8, Critical: true, Actionable: true}}
	r.Findings.Violations = []outcome.Violation{{Label: "Rupture", Count: 3, MaxConfidence: 0.9, Threshold: 0.8}}
}

func storageDown(r *outcome.Result) {
	r.Findings, r.Ticket, r.Timeline = nil, []byte("{}"), []outcome.Step{{Name: "window", Error: "refused"}}
	r.Errors = []outcome.Failure{{Agent: "window", Message: "refused", Code: record.InfraConnectionFailed}}
}

func TestInspections(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*outcome.Result)
		cause  Cause
		step   string
		says   []string
	}{
		"clean":        {func(r *outcome.Result) { r.Warnings = []string{"the model is down"} }, None, "", []string{"No policy", "the model is down"}},
		"violation":    {rupture, Violation, "window", []string{"3 detections of Rupture", "0.8", "HALT_PIPELINE"}},
		"storage down": {storageDown, FailedStep, "window", []string{"refused", "storage service"}},
		"critical": {func(r *outcome.Result) { r.Findings.Priority, r.Findings.Severity = outcome.High, outcome.Critical },
			Violation, "window", []string{"severity is CRITICAL"}},
		"a specialist failed": {func(r *outcome.Result) {
			r.Timeline = append(r.Timeline, outcome.Step{Name: "sensors", Error: "boom"}, outcome.Step{Name: "mail", Status: outcome.Skipped})
			r.Errors = []outcome.Failure{{Agent: "sensors", Message: "boom", Code: record.InfraSandboxFailure}, {Agent: "mail", Status: outcome.Skipped}}
		}, FailedStep, "sensors", []string{"boom", "skipped: mail"}},
	} {
		a, step := Case(inspection(c.change)), ""
		if a.Trigger != nil {
			step = a.Trigger.Name
		}
		testkit.Equal(t, name, []any{a.Cause, step}, []any{c.cause, c.step})
		testkit.Contains(t, fmt.Sprint(a.RootCause, a.Suggestion, a.Also), c.says...)
	}
}

func TestOnlyAnInspectionsLastTryCounts(t *testing.T) {
	t.Parallel()
	r, err := Explain(t.Context(), stored(record.Run{Kind: record.InspectionRun}, inspection(storageDown), inspection(rupture)))
	testkit.Check(t, err)
	testkit.Equal(t, "explanation", []any{len(r.Clusters), r.Analysis.Cause}, []any{1, Violation})
}

func TestAnUnfinishedRunIsNoSuccess(t *testing.T) {
	t.Parallel()
	r, err := Explain(t.Context(), stored(record.Run{Status: record.Incomplete, Planned: 2, Totals: record.Totals{Total: 1, Passed: 1}}))
	testkit.Check(t, err)
	testkit.Equal(t, "code", r.Analysis.FailureCode, record.PartialPass)
}

func brokenPolicy(tool string) *record.Case {
	return &record.Case{
		Verdict: record.Fail, FailureCode: record.PolicyViolation, Scenario: []byte("{}"),
		Events: []record.Event{{Kind: record.ToolCall, Tool: tool}, {Kind: record.ToolResult, Seq: 1, Error: "no", Code: record.PolicyViolation}},
	}
}

func TestClustersAreBoundedAndLoseNoCase(t *testing.T) {
	t.Parallel()
	var cases []*record.Case
	for i := range maxClusters + 50 {
		cases = append(cases, brokenPolicy(fmt.Sprint("tool", i)))
	}
	r, err := Explain(t.Context(), stored(record.Run{}, cases...))
	testkit.Check(t, err)
	testkit.Equal(t, "clusters", []any{len(r.Clusters), r.Clusters[0].Title, r.Clusters[0].Count}, []any{maxClusters + 1, "other causes", 50})
}

// FuzzCase gives explain records that the player would never write, as an edited bundle may hold.
func FuzzCase(f *testing.F) {
	const events = `"scenario":{"tools":{"t":{"state_changes":[{"path":"a.{{ x }}"}]}}},"events":[{"event":"tool_call","tool":"t","arguments":{"x":[1]}},` +
		`{"event":"world_state_change","path":"a.c","value":1},{"event":"tool_result","error":"e","paths":["[["]},{"event":"agent_response"},{"event":"evaluation","checks":[0,7]}]}`
	for _, head := range []string{
		`{"verdict":"fail","checks":[{"verdict":"fail","target":"state","property":"a.b","mode":"exact","expected":{"":1},"actual":{}}],`,
		`{"verdict":"fail","checks":[{"verdict":"fail","target":"tool_calls","missing_calls":[{"name":"t","arguments":"long"},4],"extra_calls":[0,99,-1]}],`,
		`{"verdict":"fail","checks":[{"verdict":"fail","target":"tool_calls","negate":true,"extra_calls":[0,99]}],`,
		`{"verdict":"fail","failure_code":"logic_stall",`,
		`{"verdict":"error","failure_code":"infra_timeout",`,
		`{"verdict":"odd","result":{"errors":[{}]},`,
	} {
		f.Add([]byte(head + events))
		f.Add([]byte(head + `"events":[]}`))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		c, err := record.DecodeCase(line)
		if err != nil {
			return
		}
		if a := Case(c); a.RootCause == "" || a.Suggestion == "" || (a.Trigger == nil) != (a.Index < 0) || (a.Cause == None) != (c.Verdict == record.Pass) {
			t.Errorf("not a whole explanation: %+v", a)
		}
	})
}
