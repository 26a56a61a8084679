package service_test

import (
	"database/sql"
	"net/http"
	"os"
	"strings"
	"testing"

	"agentv/internal/record"
	"agentv/internal/testkit"
	"agentv/internal/testkit/plant"
)

func TestARunFromTriggerToEvidence(t *testing.T) {
	t.Parallel()
	rows := ruptures().Add(2, "Good", 0.99).Add(4, "Dent", 0.1)
	storage := rows.Storage(t)
	release := hold(t, storage, rows)
	p := newPlant(t, storage, "APM_API_KEY=storage-key-123")
	s := plant.Start(t, p)

	first := s.Post("/agents/run", M{"min_id": 1, "max_id": 9, "unknown": true}).Has(t, M{"status": "running", "phase": "reasoning", "source": "http"})
	id := first.At("run_id").(string)
	testkit.Equal(t, "acceptance", []any{first.Status, first.Header.Get("Location")}, []any{202, "/agents/status/" + id})
	busy := s.Post("/agents/run", M{}).Has(t, M{"detail.run_id": id})
	testkit.Equal(t, "while busy", []any{busy.Status, busy.Header.Get("Retry-After"), s.Get("/agents/results/" + id).Status}, []any{409, "1", 202})
	release()

	result := s.Result(id).Has(t, M{
		"status": "completed", "error": nil, "errors": []any{}, "use_case_id": "pipes", "routing.severity": "CRITICAL",
		"analysis.by_class": []M{{"label": "Good", "count": 2}, {"label": "Rupture", "count": 2}}, "findings.ignored_detections": 4,
		"policy.violations": []M{{"label": "Rupture", "count": 2, "avg_confidence": 0.9, "max_confidence": 0.9, "threshold": 0.6, "action": "HALT_PIPELINE"}},
		"ticket.priority":   "HIGH", "ticket.mode": "fallback", "evidence.detection_ids": []int{4, 5, 2, 3}, "evidence.frames": []int{1, 2, 0},
	})
	testkit.Equal(t, "the configuration cited", result.At("evidence.config_sha256"), result.At("findings.config_sha256"))
	s.Get("/agents/status/"+id).Has(t, M{"phase": "completed", "result_url": "/agents/results/" + id})
	s.Get("/agents/outputs/ticket/"+id).Has(t, M{"output": result.At("ticket"), "run_status": "completed", "batch_metadata": M{}})
	s.Get("/agents/outputs/policy").Has(t, M{"schema_version": "1.0", "runs['" + id + "'].output": result.At("policy")})
	testkit.Contains(t, s.Get("/metrics").Text, "aqh_agent_runs_total 1\n", "aqh_agent_runs_completed 1\n", "apm_agent_runs_failed 0\n")
	testkit.Equal(t, "reads of the rows", len(storage.Seen(plant.ListRoute)), 1)
	testkit.Equal(t, "the storage's key", storage.Seen("")[0].Header.Get("X-API-Key"), "storage-key-123")

	p.CLI("verify", "--run-id", id).Exits(0).Prints("1 failed")
	p.CLI("export", "--run-id", id, "--output", "bundle").Exits(0)
	sealed, err := record.DecodeCase([]byte(p.Read("bundle/cases.jsonl")))
	testkit.Check(t, err)
	testkit.Equal(t, "the sealed result", sealed.Result, result.JSON)
	testkit.Equal(t, "its code", sealed.FailureCode, record.PolicyViolation)
}

func TestMistakesAreRefused(t *testing.T) {
	t.Parallel()
	p := newPlant(t, ruptures().Storage(t))
	p.Write("outside.yaml", pipes)
	testkit.Check(t, os.Symlink(p.Path("outside.yaml"), p.Path("config/link.yaml")))
	s := plant.Start(t, p)
	for _, body := range []any{
		nil, "[]", `{"min_id": 1.5}`, M{"min_id": "1"}, M{"min_id": true}, M{"min_id": -1}, M{"min_id": 9, "max_id": 2}, `{"max_id": 9223372036854775808}`,
		M{"config_path": p.Path("outside.yaml")}, M{"config_path": "../outside.yaml"}, M{"config_path": "link.yaml"}, M{"prompts_dir": p.Root},
	} {
		if reply := s.Post("/agents/run", body); reply.Status != http.StatusUnprocessableEntity || reply.At("detail[0].msg") == nil {
			t.Errorf("%v: got %d %s", body, reply.Status, reply.Text)
		}
	}
	for path, detail := range map[string]string{
		"/agents/status/x": "Run not found", "/agents/results/%00": "Run not found", "/agents/runs?id=x": "Run not found", "/agents/runs?before=x": "Run not found",
		"/agents/outputs/ticketing": "Unknown agent: ticketing", "/agents/outputs/ticket/x": "Agent output not found",
	} {
		reply := s.Get(path)
		testkit.Equal(t, path, []any{reply.Status, reply.At("detail")}, []any{404, detail})
	}
	testkit.Equal(t, "runs", s.Get("/agents/runs").JSON, []any{})
}

func TestTheFilesAreReadForEveryRun(t *testing.T) {
	t.Parallel()
	p := newPlant(t, plant.Detections(2, "Dent", 0.8).Storage(t))
	s := plant.Start(t, p)
	before := s.Reason(2).Has(t, M{"ticket.priority": "LOW"})
	p.Write(policyFile, M{"per_class_thresholds": M{"dent": 0.8}})
	if after := s.Reason(2).Has(t, M{"ticket.priority": "HIGH"}); after.At("findings.config_sha256") == before.At("findings.config_sha256") {
		t.Error("the hash did not follow the policy")
	}
	p.Write("config/other.yaml", "use_case_id: other\n")
	s.Result(s.Trigger(M{"config_path": "other.yaml", "min_id": nil})).Has(t, M{"use_case_id": "other", "window": M{"min_id": 0, "max_id": 2}})
	p.Write(agentsFile, "use_case_id: [")
	s.Reason(2).Has(t, M{"status": "error", "use_case_id": nil, "errors[0].agent": "pipeline", "ticket": M{}})
}

func TestAnOutageIsAnErrorThatCanBeRetried(t *testing.T) {
	t.Parallel()
	storage := ruptures().Storage(t).On(plant.ListRoute, testkit.Reply{Status: 503, Body: "down; key storage-key-123"})
	p := newPlant(t, storage, "APM_API_KEY=storage-key-123")
	s := plant.Start(t, p)
	failed := s.Reason(3).Has(t, M{"status": "error", "errors[0].type": "StorageHTTPError", "ticket": M{}, "findings": nil})
	id := failed.At("run_id").(string)
	testkit.Equal(t, "tries", len(storage.Seen(plant.ListRoute)), 3)
	if shown := failed.Text + s.Get("/agents/status/"+id).Text + s.Output(); strings.Contains(shown, "storage-key-123") {
		t.Errorf("the key is shown: %s", shown)
	}

	ruptures().Serve(storage)
	testkit.Equal(t, "retry", s.Post("/agents/runs/"+id+"/retry", nil).Status, 202)
	s.Result(id).Has(t, M{"status": "completed", "ticket.priority": "HIGH", "record_id": id})
	testkit.Equal(t, "retries of what is done or unknown", []int{s.Post("/agents/runs/"+id+"/retry", nil).Status, s.Post("/agents/runs/x/retry", nil).Status}, []int{409, 404})
	p.CLI("verify", "--run-id", id).Exits(0).Prints("1 failed, 1 errored")
	testkit.Contains(t, s.Get("/metrics").Text, "aqh_agent_runs_total 1\n", "aqh_agent_runs_failed 0\n")
}

func TestListsPageBackAndRetentionDeletes(t *testing.T) {
	t.Parallel()
	p := newPlant(t, ruptures().Storage(t))
	s := plant.Start(t, p)
	var ids []any
	for range 5 {
		ids = append(ids, s.Reason(3).At("run_id"))
	}
	testkit.Equal(t, "all", runIDs(s.Get("/agents/runs")), ids)
	testkit.Equal(t, "the newest", runIDs(s.Get("/agents/runs?limit=2")), ids[3:])
	testkit.Equal(t, "the page before", runIDs(s.Get("/agents/runs?limit=2&before="+ids[3].(string))), ids[1:3])
	s.Stop()

	s = plant.Start(t, p.With("MAX_RETAINED_RUNS=2"))
	newest := s.Reason(3).At("run_id")
	testkit.Equal(t, "kept", runIDs(s.Get("/agents/runs")), []any{ids[4], newest})
	p.CLI("verify", "--run-id", ids[0].(string)).Exits(2)
	s.Stop()
	plant.Start(t, p.With("RUN_RETENTION_SECONDS=0.01")).AwaitHealth("run_count", 0)
}

func TestConcurrencyAllowsThatManyRuns(t *testing.T) {
	t.Parallel()
	storage := ruptures().Storage(t)
	release := hold(t, storage, ruptures())
	s := plant.Start(t, newPlant(t, storage, "AGENT_CONCURRENCY=2"))
	first, second := s.Trigger(M{"max_id": 3}), s.Trigger(M{"max_id": 3})
	testkit.WaitFor(t, "both to read", func() bool { return len(storage.Seen(plant.SummaryRoute)) == 2 })
	testkit.Equal(t, "a third", s.Post("/agents/run", M{}).Status, 409)
	release()
	if s.Result(first).At("ticket.ticket_id") == s.Result(second).At("ticket.ticket_id") {
		t.Error("two runs share a ticket id")
	}
}

func TestHealthAndReadiness(t *testing.T) {
	t.Parallel()
	storage := ruptures().Storage(t)
	model := testkit.NewMock(t).On("GET /v3/models", testkit.Reply{Status: 503})
	p := newPlant(t, storage, "AGENT_API_KEY=service-key-123", "LLM_MODE=llm", "LLM_BASE_URL="+model.URL+"/v3")
	s := plant.Start(t, p).AwaitHealth("model", "down").AwaitHealth("storage", "up")
	s.Get("/health").Has(t, M{"status": "ok", "service": "agent-service", "run_count": 0, "broker": "off"})
	testkit.WaitFor(t, "readiness without the model", func() bool { return s.Get("/ready").Status == 200 })
	testkit.Equal(t, "without the key", []int{s.Get("/agents/runs").Status, s.Get("/metrics").Status, s.Get("/openapi.json").Status}, []int{401, 401, 200})
	s.Key = "service-key-123"
	testkit.Equal(t, "with it", s.Get("/agents/runs").Status, 200)

	storage.On(plant.SummaryRoute, testkit.Reply{Status: 500})
	s.AwaitHealth("storage", "down")
	probe := p.With("AGENT_PORT=" + s.URL[strings.LastIndex(s.URL, ":")+1:])
	probe.CLI("healthcheck", "--timeout", "2m").Exits(0)
	probe.CLI("healthcheck", "--timeout", "2m", "--ready").Exits(1).Prints("503", `"storage":"down"`)
	probe.CLI("healthcheck", "--port", testkit.FreePort(t)).Exits(1)
}

func TestAStoreThatFailsIsUnavailable(t *testing.T) {
	t.Parallel()
	p := newPlant(t, ruptures().Storage(t))
	s := plant.Start(t, p)
	db, err := sql.Open("sqlite", p.Path(".aes/data/agentv.db")+"?_pragma=busy_timeout(120000)")
	testkit.Check(t, err)
	defer db.Close()
	_, err = db.Exec(`ALTER TABLE inspections RENAME TO away`)
	testkit.Check(t, err)
	for path, status := range map[string]int{"/agents/outputs/ticket": 503, "/agents/status/x": 503, "/ready": 503, "/health": 200} {
		testkit.Equal(t, path, s.Get(path).Status, status)
	}
	testkit.Equal(t, "a trigger", s.Post("/agents/run", M{}).Status, 503)
	_, err = db.Exec(`ALTER TABLE away RENAME TO inspections`)
	testkit.Check(t, err)
	s.AwaitHealth("ready", true).Reason(3).Has(t, M{"ticket.priority": "HIGH"})
}

func TestAPasswordInAURLGoesToItsServer(t *testing.T) {
	t.Parallel()
	storage, model := ruptures().Storage(t), testkit.NewMock(t).On("GET /models", M{})
	withPassword := func(m *testkit.Mock) string { return strings.Replace(m.URL, "//", "//me:pw@", 1) }
	p := newPlant(t, storage, "STORAGE_SERVICE_URL="+withPassword(storage), "LLM_MODE=llm", "LLM_BASE_URL="+withPassword(model))
	plant.Start(t, p).AwaitHealth("storage", "up").AwaitHealth("model", "up")
	for _, server := range []*testkit.Mock{storage, model} {
		testkit.Equal(t, "credentials", server.Seen("")[0].Header.Get("Authorization"), "Basic bWU6cHc=")
	}
}

func TestStandaloneIsAStorageToo(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t).With("APM_API_KEY=storage-key-123", "OUTPUT_DIR="+t.TempDir())
	s := plant.Start(t, p, "--standalone")
	batch := M{"detections": plant.Detections(2, "Dent", 0.6).Add(1, "Rupture", 0.9)}
	testkit.Equal(t, "without the key", []int{s.Post("/detections/batch", batch).Status, s.Get("/detections").Status}, []int{401, 200})
	s.Key = "storage-key-123"
	s.Post("/detections/batch", batch).Has(t, M{"inserted": 3})
	testkit.Equal(t, "a batch with one bad row", s.Post("/detections/batch", M{"detections": ruptures().Add(1, "Dent", 1.5)}).Status, 422)
	s.Get("/detections?limit=2").Has(t, M{"[0].id": 3, "[1].id": 1, "[2]": nil})
	s.Get("/detections?label=Dent&min_id=1").Has(t, M{"[0].id": 2, "[1]": nil})
	s.Get("/detections/summary?max_id=0").Has(t, M{"by_class": []any{}})
	s.Get("/detections/summary").Has(t, M{"by_class[0]": M{"label": "Dent", "count": 2, "avg_confidence": 0.6, "max_confidence": 0.6, "min_confidence": 0.6}})

	result := s.Result(s.Trigger(M{})).Has(t, M{"analysis.total_detections": 3, "ticket.recommended_action": "HALT_PIPELINE", "ticket.mode": "fallback"})
	testkit.Contains(t, result.At("warnings[0]").(string), "no model is set")
	p.CLI("verify", "--run-id", result.At("run_id").(string)).Exits(0)

	testkit.Equal(t, "delete", s.Call(http.MethodDelete, "/detections", nil).Status, 204)
	s.Get("/detections/max_id").Has(t, M{"max_id": 0, "total_count": 0})
	s.Post("/detections", ruptures()[0])
	s.Get("/detections/max_id").Has(t, M{"max_id": 4, "total_count": 1})
}

func TestBadSettingsStopStartUp(t *testing.T) {
	t.Parallel()
	p := newPlant(t, testkit.NewMock(t))
	p.With("LLM_MODE=server", "MQTT_QOS=3", "STORAGE_READ_MAX_ATTEMPTS=0", "TICKET_MQTT_TOPIC=t", "TICKET_WEBHOOK_URL=http://127.0.0.1:1").CLI("agent-service").
		Exits(2).Prints("LLM_MODE", "MQTT_QOS", "STORAGE_READ_MAX_ATTEMPTS", "TICKET_MQTT_TOPIC", "TICKET_WEBHOOK_SECRET")
	p.CLI("agent-service", "--host", "0.0.0.0", "--port", "0").Exits(2).Prints("AGENT_API_KEY", "--allow-anonymous")
	p.With("LLM_MODE=llm", "USE_CASE_PROMPTS_DIR="+p.Root).CLI("agent-service", "--port", "0").Exits(2).Prints("pipes.txt")
}
