package frameworks_test

import (
	"testing"

	"agentv/internal/record"
	. "agentv/internal/testkit"
)

func crewServer(t *testing.T, statuses ...any) *Mock {
	return NewMock(t).On("POST /kickoff", M{"kickoff_id": "k1"}).On("GET /status/k1", statuses...)
}

func completed(output string) M { return M{"status": "completed", "result": M{"output": output}} }

func TestEndingsOfACrewsExecution(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		statuses []any
		outcome
	}{
		"as documented":     {[]any{M{"status": "running"}, completed("Refunded.")}, outcome{record.Pass, ""}},
		"not found at once": {[]any{Reply{Status: 404}, completed("Refunded.")}, outcome{record.Pass, ""}},
		"with a state": {[]any{
			M{"state": "PENDING", "status": "Task is not complete"}, M{"state": "SUCCESS", "result": `{"decision": "Refunded"}`},
		}, outcome{record.Pass, ""}},
		"only a key says it":  {[]any{M{"state": "SUCCESS", "result": `{"Refunded": false}`}}, outcome{record.Fail, ""}},
		"only a task says it": {[]any{M{"status": "completed", "result": M{"output": "", "tasks": []M{{"output": "Refunded."}}}}}, outcome{record.Fail, ""}},
		"error":               {[]any{M{"status": "error", "error": "Refunded twice"}}, outcome{record.Fail, "Refunded twice"}},
		"timed out":           {[]any{M{"state": "TIMEOUT", "result": "Refunded."}}, outcome{record.Fail, ""}},
		"no status":           {[]any{M{"result": "Refunded."}}, outcome{record.Error, "neither a state nor a status"}},
		"never found":         {[]any{Reply{Status: 404}}, outcome{record.Error, "/status/k1 answered HTTP 404"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			row.check(t, NewProject(t).Run(Scenario("s", "Refund A1.", Says("Refunded")), "crewai://"+crewServer(t, row.statuses...).URL))
		})
	}
}

func TestACrewsOwnStatusWordAndOlderRoute(t *testing.T) {
	t.Parallel()
	m := crewServer(t).On("GET /k1/status", M{"state": "SHIPPED", "result": "Refunded."})
	p := route(NewProject(t), M{"endpoint": "crewai://" + m.URL + "/kickoff", "overrides": M{"shipped": "final_answer"}})
	p.Run(Scenario("s", "Refund A1.", is("Refunded.")), "").Gives(record.Pass)
}

func TestWhereTheTaskGoesAmongACrewsInputs(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		required []string
		choice   string
		payload  any
		want     M // nil if the crew must not be started
	}{
		"its one input":     {[]string{"topic"}, "", nil, M{"topic": "Refund A1."}},
		"none":              {nil, "", nil, M{"task_description": "Refund A1."}},
		"named":             {nil, "#message", nil, M{"message": "Refund A1."}},
		"the one left over": {[]string{"topic", "year"}, "", M{"year": "2026"}, M{"topic": "Refund A1.", "year": "2026"}},
		"a whole body":      {[]string{"topic"}, "", M{"inputs": M{"year": "2026"}}, M{"topic": "Refund A1.", "year": "2026"}},
		"several left over": {[]string{"topic", "year"}, "", nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := crewServer(t, completed("Refunded.")).On("GET /inputs", M{"inputs": row.required})
			scenario := Scenario("s", "Refund A1.", Says("Refunded"))
			if row.payload != nil {
				scenario["workflow"].([]M)[0]["input_payload"] = row.payload
			}
			run := NewProject(t).Run(scenario, "crewai://"+m.URL+row.choice)
			if row.want == nil {
				outcome{record.Error, "topic, year"}.check(t, run)
				Equal(t, "kickoffs", len(m.Seen("POST /kickoff")), 0)
				return
			}
			run.Gives(record.Pass)
			Equal(t, "kickoff", m.Seen("POST /kickoff")[0].JSON, M{"inputs": row.want})
		})
	}
}

func TestAPausedCrewIsResumedOnce(t *testing.T) {
	t.Parallel()
	for reply, approves := range map[string]bool{"Yes, go ahead.": true, "Make it 30.": false} {
		paused := M{"status": "Pending Human Input", "current_task": "review", "task_output": "Refund 40?"}
		m := crewServer(t, paused, paused, completed("Refunded.")).On("POST /resume", M{"status": "resumed"})
		run := NewProject(t).Run(asking("s", "Refund A1.", []any{reply}, Says("Refunded")), "crewai://"+m.URL).Gives(record.Pass)
		Equal(t, "question", events(run, record.HITLPause)[0].Text, "Refund 40?")
		Equal(t, "posts", []int{len(m.Seen("POST /kickoff")), len(m.Seen("POST /resume"))}, []int{1, 1})
		Equal(t, "resume", m.Seen("POST /resume")[0].JSON, M{"execution_id": "k1", "task_id": "review", "human_feedback": reply, "is_approve": approves})
	}
}
