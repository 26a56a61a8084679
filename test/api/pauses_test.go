package api_test

import (
	"testing"

	. "agentv/internal/testkit"
	"agentv/internal/value"
)

// askingAgent pauses on the task "ask", and answers anything else with "ok" and what it was told.
func askingAgent(t *testing.T) string {
	return NewMock(t).On("POST /", func(r Request) any {
		if text := value.Text(At(r.JSON, "task_description")); text != "ask" {
			return Final("ok: " + text)
		}
		return M{"action": "hitl_pause", "prompt": "May I?"}
	}).URL + "/"
}

func (s server) resolveRoute(run string) string {
	s.t.Helper()
	s.await(run, "paused", 1)
	pause := At(s.get("/api/v1/hitl/queue?run_id="+run), "pending[0]")
	Equal(s.t, "prompt", At(pause, "prompt"), "May I?")
	return "POST /api/v1/hitl/" + value.Text(At(pause, "id")) + "/resolve"
}

func TestAPauseHoldsUpNeitherCasesNorRuns(t *testing.T) {
	t.Parallel()
	s, agent := serve(t, suite(t, "ask", "b", "c"), "--runs", "1"), askingAgent(t)
	replies := []struct {
		run, told string
		body      M
	}{
		{"plain", "Approved.", M{"action": "approve"}},
		{"worded", "Yes, up to 40", M{"action": "approve", "response": "Yes, up to 40"}},
		{"refused", "Rejected. too much", M{"action": "reject", "response": "too much"}},
	}
	for _, reply := range replies {
		s.start(reply.run, agent, M{"concurrency": 1})
		s.await(reply.run, "totals.passed", 2)
	}
	for _, reply := range replies {
		route := s.resolveRoute(reply.run)
		s.refuses(400, route, M{"action": "maybe"})
		Equal(t, "resolved", At(s.ok(route, reply.body), "resolved"), true)
		if again := s.call(route, reply.body).status; again != 404 && again != 409 {
			t.Errorf("a second reply got %d", again)
		}
		s.await(reply.run, "passed", true)
		Equal(t, reply.run, At(s.get("/api/v1/runs/"+reply.run+"/cases/0"), "answer"), "ok: "+reply.told)
	}
	Equal(t, "queue", s.get("/api/v1/hitl/queue"), M{"pending": []any{}})
}

func TestAPauseOutlivesItsServer(t *testing.T) {
	t.Parallel()
	p := suite(t, "ask")
	first := serve(t, p)
	first.start("r", askingAgent(t), nil)
	route := first.resolveRoute("r")
	first.Stop()
	second := serve(t, p)
	second.ok(route, M{"response": "go"})
	second.await("r", "passed", true)
}

func TestAPauseIsAnsweredThroughAnotherServerOnPostgreSQL(t *testing.T) {
	t.Parallel()
	p := suite(t, "ask", "b").With("AGENTV_DATABASE_URL=" + Postgres(t).URL)
	first, second := serve(t, p), serve(t, p, "--worker-concurrency", "0")
	first.start("r", askingAgent(t), nil)
	second.ok(second.resolveRoute("r"), M{"action": "approve"})
	second.await("r", "passed", true)
	first.start("left", askingAgent(t), nil)
	second.resolveRoute("left")
	second.ok("POST /api/v1/runs/left/cancel", nil)
	second.await("left", "status", "CANCELLED")
	Equal(t, "doctor", At(second.get("/api/v1/doctor"), "status"), "healthy")
}

func TestAPauseThatNobodyAnswersIsUnscored(t *testing.T) {
	t.Parallel()
	s := serve(t, suite(t, "ask"), "--pause-timeout", "10ms")
	s.start("r", askingAgent(t), nil)
	Equal(t, "unscored", At(s.await("r", "status", "COMPLETED"), "totals.unscored"), 1)
	Equal(t, "queue", s.get("/api/v1/hitl/queue"), M{"pending": []any{}})
}
