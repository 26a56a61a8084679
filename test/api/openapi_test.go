package api_test

import (
	"strings"
	"testing"

	"agentv/internal/schema"
	. "agentv/internal/testkit"
)

func TestRepliesKeepToTheOpenAPIDocument(t *testing.T) {
	t.Parallel()
	p := suite(t, "a", "b")
	p.Write("scenarios/s.json", Scenario("s", "Check the order"))
	agent := NewMock(t).On("POST /good", Final("ok")).On("POST /bad", CallTool("look", M{"n": 1}), Final("no"), Drop())
	p.Run("suite", agent.URL+"/good", "--run-id", "good", "--attempts", "2", "--mutate", "ambiguity")
	p.Run("suite", agent.URL+"/bad", "--run-id", "bad", "--attempts", "2", "--concurrency", "1")
	s := serve(t, p)
	document := s.get("/openapi.json")
	bodies := M{
		"/api/v1/mutate": M{"scenario_id": "s"}, "/api/v1/spec-to-eval": M{"markdown": "## Tasks\n- a"},
		"/api/v1/doctor": M{"agent": "openapi://" + agent.URL + "/good"}, "/api/v1/gate": M{"run_id": "bad", "baseline": "good"},
		"/api/v1/evaluate": M{"path": "suite", "agent": agent.URL + "/good"},
	}
	for path, methods := range At(document, "paths").(M) {
		for method, operation := range methods.(M) {
			body := bodies[path]
			if At(operation, "responses.200.content['application/json'].schema") == nil || method == "post" && body == nil {
				continue
			}
			declared, err := schema.Compile(document, "/paths/"+strings.ReplaceAll(path, "/", "~1")+"/"+method+"/responses/200/content/application~1json/schema")
			Check(t, err)
			for _, id := range []string{"good", "bad"} {
				route := strings.ToUpper(method) + " " + strings.NewReplacer("{run_id}", id, "{ordinal}", "0", "{identity_id}", "system_id").Replace(path)
				if err := declared.Validate(s.ok(route+"?baseline=good&run_id="+id, body)); err != nil {
					t.Errorf("%s: %v", route, err)
				}
			}
		}
	}
}
