package bench

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"agentv/internal/testkit"
)

// startFrameworks serves a finished loan in each protocol's own shape, at once.
func startFrameworks(b *testing.B) string {
	const (
		answer  = `"approved: loan request 1"`
		message = `{"type":"ai","id":"m2","content":` + answer + `,"tool_calls":[],"usage_metadata":{"input_tokens":9,"output_tokens":5}}`
		task    = `{"jsonrpc":"2.0","id":1,"result":{"task":{"id":"t","contextId":"c","status":{"state":"TASK_STATE_COMPLETED"},` +
			`"artifacts":[{"artifactId":"a","parts":[{"text":` + answer + `}]}]}}}`
	)
	routes := http.NewServeMux()
	for route, reply := range map[string]string{
		"POST /rest":             `{"status":"completed","output":` + answer + `}`,
		"POST /action":           `{"action":"final_answer","summary":` + answer + `}`,
		"POST /chat/completions": `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":` + answer + `}}]}`,

		"POST /assistants/search":        `[{"assistant_id":"a","graph_id":"loans"}]`,
		"POST /threads/{id}/runs/stream": "event: metadata\ndata: {}\n\nevent: updates\ndata: {\"model\":{\"messages\":[" + message + "]}}\n\n",
		"GET /threads/{id}":              `{"status":"idle","values":{"messages":[{"type":"human","id":"m1","content":"a loan"},` + message + `]}}`,

		"POST /kickoff":    `{"kickoff_id":"k"}`,
		"GET /status/{id}": `{"status":"completed","result":{"output":` + answer + `}}`,

		"GET /card.json":      `{"supportedInterfaces":[{"url":"/a2a"}]}`,
		"POST /a2a":           task,
		"GET /streaming.json": `{"supportedInterfaces":[{"url":"/a2a/stream"}],"capabilities":{"streaming":true}}`,
		"POST /a2a/stream":    "data: " + task + "\n\n",
	} {
		routes.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, reply) // the client may have gone
		})
	}
	server := httptest.NewServer(routes)
	b.Cleanup(server.Close)
	return server.URL
}

// BenchmarkAdapters gives each adapter's CPU time over the REST adapter's, for the same cases.
// A turn of LangGraph or CrewAI takes two requests, and one of the others takes one.
func BenchmarkAdapters(b *testing.B) {
	const cases = 3000
	url, p := startFrameworks(b), newProject(b)
	plain := writeLines(b, p, "plain.jsonl", cases, loanScenario)
	withTools := writeLines(b, p, "tools.jsonl", cases, func(i int) any {
		scenario := loanScenario(i).(testkit.M)
		scenario["tools"] = testkit.M{"credit_score": testkit.M{"output": 700}}
		return scenario
	})
	for _, row := range []struct{ name, agent, path string }{
		{"openai", "openai://" + url + "#model", plain},
		{"a2a", "a2a://" + url + "/card.json", plain},
		{"a2a streaming", "a2a://" + url + "/streaming.json", plain},
		{"crewai", "crewai://" + url, plain},
		{"langgraph", "langgraph://" + url, plain},
		{"http with an unused mcp_url", url + "/action", withTools},
	} {
		b.Run(row.name, func(b *testing.B) {
			cpu := func(agent string) float64 {
				return measure(b, 0, p.Command("run", "--path", row.path, "--agent", agent, "--concurrency", "64")).cpu
			}
			var own float64
			b.ReportMetric(median(3, func() float64 {
				own = cpu(row.agent)
				return own / cpu("openapi://"+url+"/rest")
			}), "cpu/rest")
			b.ReportMetric(own/cases*1e6, "cpu-µs/case")
		})
	}
}
