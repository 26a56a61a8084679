package api_test

import (
	"strings"
	"testing"

	. "agentv/internal/testkit"
)

func TestDoctorNamesWhatIsBroken(t *testing.T) {
	t.Parallel()
	refusing := NewMock(t).On("POST /chat/completions", Reply{Status: 401, Body: M{"error": M{"message": "wrong key"}}})
	for _, c := range []struct {
		check, file, content, says string
		env                        []string
	}{
		{check: "store", file: ".aes/data/agentv.db", content: "this is not a database, though it is long enough to have a header", says: "agentv.db"},
		{check: "keys", file: ".aes/keys/system_id/private_key.pem", content: "torn", says: "private_key.pem"},
		{check: "routing", file: ".aes/config/routing/manifest.json", content: "{", says: "manifest.json"},
		{check: "routing", file: ".aes/config/routing/manifest.json", content: `{"mappings": {"desk": {"protocol": "pigeon", "endpoint": "http://127.0.0.1:1"}}}`, says: "desk"},
		{check: "plugins", file: ".aes/config/plugins.yaml", content: "plugins: [./absent-program]", says: "absent-program"},
		{check: "catalog", file: "scenarios/torn.json", content: `{"workflow": `, says: "torn.json"},
		{check: "model", file: "README", says: "wrong key", env: []string{"JUDGE_PROVIDER=openai", "JUDGE_MODEL=m", "OPENAI_BASE_URL=" + refusing.URL}},
	} {
		p := NewProject(t).With(c.env...)
		p.Write(c.file, c.content)
		var failed []any
		for _, check := range At(p.CLI("doctor", "--json").Exits(1).JSON(), "checks").([]any) {
			if At(check, "ok") == false && At(check, "remedy") != nil {
				failed = append(failed, At(check, "name"))
				Contains(t, At(check, "detail").(string), c.says)
			}
		}
		Equal(t, "failed checks", failed, []string{c.check})
	}
}

func TestDoctorShowsWhatAnAgentWouldBeSent(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	agent := NewMock(t).On("GET /openapi.json", `{"openapi": "3.0.3", "info": {"title": "t", "version": "1"}, "paths": {"/ask": {"post": {"responses": {},
		"requestBody": {"content": {"application/json": {"schema": {"type": "object", "required": ["question"], "properties": {"question": {"type": "string"}}}}}}}}}}`)
	p.CLI("doctor", "--agent", "openapi://"+agent.URL).Exits(0).Prints("POST "+agent.URL+"/ask", `{"question":"(the task)"}`, "is healthy")
	p.CLI("doctor", "--agent", agent.URL+"/ask").Exits(0)
	Equal(t, "tasks sent", len(agent.Seen("POST /ask")), 0)
	for _, down := range []string{"http://127.0.0.1:" + FreePort(t), "socket://tcp:127.0.0.1:" + FreePort(t), "local://./absent-program", "langgraph://127.0.0.1:" + FreePort(t)} {
		p.CLI("doctor", "--agent", down).Exits(1).Prints("FAIL agent", "Remedy:")
	}
}

func TestInfoListsTheAgentsWithoutTheirCredentials(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	p.Write(".aes/config/routing/manifest.json", M{"mappings": M{"default": M{"protocol": "sse", "endpoint": "http://kim:hunter2@127.0.0.1:1/t"}}})
	s := serve(t, p)
	Equal(t, "agents", At(s.get("/api/info"), "agents"), []M{{"label": "default", "provider": "sse"}})
	for _, route := range []string{"GET /api/info", "GET /api/v1/doctor"} {
		if text := s.call(route, nil).text; strings.Contains(text, "hunter2") {
			t.Errorf("%s shows a password: %s", route, text)
		}
	}
}
