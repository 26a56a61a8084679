package api_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "agentv/internal/testkit"
)

func TestEveryRouteButThreeNeedsTheKey(t *testing.T) {
	t.Parallel()
	s := serve(t, NewProject(t))
	var open []string
	for path, methods := range At(s.with().get("/openapi.json"), "paths").(M) {
		for method := range methods.(M) {
			route := strings.ToUpper(method) + " " + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "0") + "?apiKey=" + key
			if s.with("X-Api-Key", "wrong").call(route, M{}).status != http.StatusUnauthorized {
				open = append(open, path)
			}
		}
	}
	slices.Sort(open)
	Equal(t, "open routes", open, []string{"/api/ping", "/api/v1/identity/{identity_id}/public_key", "/api/v1/verify/{run_id}"})
	s.with("Authorization", "Bearer "+key).get("/api/info")
	s.with("X-AES-API-KEY", key).get("/api/info")
}

func TestAGeneratedKeyIsKept(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	first := serveAsIs(t, p)
	generated := strings.TrimSpace(p.Read(".aes/keys/service_api_key"))
	WaitFor(t, "the sign-in link", func() bool { return strings.Contains(first.Output(), "/login#key="+generated) })
	first.Stop()
	second := serveAsIs(t, p)
	second.with("X-Api-Key", generated).get("/api/info")
	second.with("X-Api-Key", "").refuses(401, "GET /api/info", nil)
}

func TestOnlyListedOriginsMayCall(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	s := serve(t, p, "--cors-origin", "https://dash.example/")
	body := M{"raw_json": Scenario("s", "Check the order")}
	for origin, want := range map[string][]any{"https://dash.example": {204, 200, "https://dash.example"}, "https://other.example": {405, 403, ""}} {
		site := s.with("Origin", origin, "Sec-Fetch-Site", "cross-site", "X-Api-Key", key)
		sent := site.call("POST /api/v1/mutate", body)
		Equal(t, origin, []any{site.call("OPTIONS /api/v1/mutate", nil).status, sent.status, sent.header.Get("Access-Control-Allow-Origin")}, want)
	}
	s.with("Origin", "https://dash.example").refuses(401, "POST /api/v1/mutate", body)
	p.CLI("console", "--port", "0", "--cors-origin", "*").Exits(2).Prints("not an origin")
}

func TestThePublicAuditIsLimitedAndShowsNoContent(t *testing.T) {
	t.Parallel()
	p := suite(t, "private-task")
	run := p.Run("suite", NewMock(t).On("POST /private", Final("private-answer")).URL+"/private")
	s := serve(t, p)
	route := "GET /api/v1/verify/" + run.ID
	audit := s.with().call(route, nil)
	Equal(t, "audit", []any{At(Parse(t, audit.text), "verified"), At(Parse(t, audit.text), "passed")}, []any{true, false})
	if strings.Contains(audit.text, "private") || strings.Contains(audit.text, "suite") {
		t.Errorf("the audit shows content: %s", audit.text)
	}
	WaitFor(t, "the limit", func() bool {
		for range 100 {
			if audit = s.with().call(route, nil); audit.status != http.StatusOK {
				return true
			}
		}
		return false
	})
	Equal(t, "refusal", []any{audit.status, audit.header.Get("Retry-After")}, []any{429, "1"})
	Equal(t, "with the key", At(s.ok(route, nil), "verified"), true)
	Equal(t, "public key", At(s.with().get("/api/v1/identity/system_id/public_key"), "public_key"), p.CLI("key").Stdout)
}

func TestPathsStayInTheProject(t *testing.T) {
	t.Parallel()
	p, outside := suite(t, "task"), filepath.Join(t.TempDir(), "outside.json")
	Check(t, os.WriteFile(outside, []byte(p.Read("suite/task.json")), 0o600))
	Check(t, os.Symlink(outside, p.Path("link.json")))
	p.Write(".aes/config/hidden.json", p.Read("suite/task.json"))
	p.Write("out/keys/notes.md", "## Tasks\n- a")
	p.Write("secrets.ini", "## Tasks\n- a")
	s := serve(t, p.With("OUTPUT_DIR=out"))
	relative, _ := filepath.Rel(p.Root, outside)
	for _, path := range []string{outside, relative, "link.json", ".aes/config/hidden.json", "out/keys", "a\x00b"} {
		s.refuses(400, "POST /api/v1/mutate", M{"path": path})
		s.refuses(400, "POST /api/v1/evaluate", M{"path": path})
	}
	for _, path := range []string{"out/keys/notes.md", "secrets.ini"} {
		s.refuses(400, "POST /api/v1/spec-to-eval", M{"input_path": path})
	}
	for path, status := range map[string]int{relative + ".json": 400, ".aes/config/plugins.yaml": 400, "conftest.py": 400, "suite/task.json": 409, "suite/task.json/x.json": 400} {
		s.refuses(status, "POST /api/v1/mutate", M{"path": "suite/task.json", "output_path": path})
	}
	s.refuses(404, "POST /api/v1/evaluate", M{"path": "absent"})
	s.refuses(404, "POST /api/v1/gate", M{"run_id": p.Root})
	s.refuses(413, "POST /api/v1/spec-to-eval", M{"markdown": strings.Repeat("a", 1<<20)}, "too large")
}

func TestARequestNeitherStartsAProcessNorDrawsASecret(t *testing.T) {
	t.Parallel()
	p, agent := suite(t, "task"), NewMock(t).On("POST /run", M{"status": "done", "answer": "ok"})
	s := serve(t, p.With("OPENAPI_TOKEN=token-0123456789"))
	for _, choice := range []M{{"agent": "touch ran", "protocol": "local"}, {"agent": "local://touch ran"}} {
		s.refuses(400, "POST /api/v1/evaluate", M{"path": "suite", "metadata": choice, "trusted": true}, "cannot name a command")
		Equal(t, "doctor", At(s.ok("POST /api/v1/doctor", choice), "status"), "unhealthy")
	}
	s.start("r", "openapi://"+agent.URL+"/run", M{"trusted": true, "plugins": []string{"touch ran"}})
	s.await("r", "passed", true)
	for _, request := range agent.Seen("") {
		Equal(t, "credentials", request.Header.Get("Authorization"), "")
	}
	if _, err := os.Stat(p.Path("ran")); err == nil {
		t.Error("a request started a process")
	}
}

func TestErrorsAndRecordsDoNotSayWhereTheProjectIs(t *testing.T) {
	t.Parallel()
	p := suite(t, "a")
	p.Write("suite/torn.json", `{"workflow": `)
	p.Write("suite/metric.json", M{"workflow": []any{M{"task_description": "a", "success_criteria": []any{M{"metric": "nope"}}}}})
	p.Write("suite/rows.json", M{"dataset": "rows.csv", "workflow": []any{M{"task_description": "{{ row.a }}"}}})
	p.Write("suite/rows.csv", "a,b\n\"1")
	p.Write("suite/prose.json", Scenario("prose", "a", M{"mode": "regex", "expected": "Agent verifies the caller's identity."}))
	p.Write("folder.md/a", "")
	agent := NewMock(t).On("POST /", Final("ok"))
	s := serve(t, p.With("AGENT_API_URL="+agent.URL))
	s.start("r", agent.URL, nil)
	s.await("r", "status", "COMPLETED")
	said := s.call("GET /api/v1/runs/r", nil).text + s.call("GET /api/v1/runs/r/cases", nil).text +
		s.call("POST /api/v1/mutate", M{"path": "suite/torn.json"}).text + s.call("POST /api/v1/evaluate", M{"path": "suite/torn.json"}).text +
		s.call("POST /api/v1/spec-to-eval", M{"input_path": "folder.md"}).text
	Contains(t, said, "torn.json:1", "metric.json:1", "rows.csv", "lint --fix", "folder.md")
	if strings.Contains(said, p.Path("")) {
		t.Error(said)
	}
}
