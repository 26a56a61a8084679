package bench

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"agentv/internal/testkit"
	"agentv/internal/value"
)

const apiKey = "bench-key-0123456789"

// startAPI starts the server and returns what sends it a request such as "GET /api/ping", and gives the reply.
func startAPI(b *testing.B, p *testkit.Project) func(route, body string) string {
	port := testkit.FreePort(b)
	p.With("SERVICE_API_KEY="+apiKey).Start("console", "--port", port).WaitForPort(port)
	return func(route, body string) string {
		method, path, _ := strings.Cut(route, " ")
		request, err := http.NewRequestWithContext(b.Context(), method, "http://127.0.0.1:"+port+path, strings.NewReader(body))
		testkit.Check(b, err)
		request.Header.Set("X-Api-Key", apiKey)
		response, err := http.DefaultClient.Do(request)
		testkit.Check(b, err)
		defer response.Body.Close()
		var reply strings.Builder
		if _, err = io.Copy(&reply, response.Body); err != nil || response.StatusCode != http.StatusOK {
			b.Fatalf("%s: %v, status %d: %.300s", route, err, response.StatusCode, reply.String())
		}
		return reply.String()
	}
}

// reportAgainstPing reports an operation's median time, and that time as a multiple of a ping's. prepare is not timed.
func reportAgainstPing(b *testing.B, name string, call func(route, body string) string, prepare func() (route, body string)) {
	timed := func(route, body string) float64 {
		start := time.Now()
		call(route, body)
		return time.Since(start).Seconds()
	}
	b.Run(name, func(b *testing.B) {
		took := median(31, func() float64 { return timed(prepare()) })
		ping := median(101, func() float64 { return timed("GET /api/ping", "") })
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(took*1e6, "µs")
		b.ReportMetric(took/ping, "pings")
	})
}

// BenchmarkAPI times every route, on a catalog of 5,000 scenarios and a run of 1,000 cases.
func BenchmarkAPI(b *testing.B) {
	p := newProject(b)
	p.Write("scenarios/README", "")
	writeLines(b, p, "scenarios/all.jsonl", 5000, loanScenario)
	failing := testkit.NewMock(b).On("POST /", testkit.Final("approved")).URL + "/"
	p.Run("scenarios", failing, "--limit", "1000", "--run-id", "r").Exits(1)
	call := startAPI(b, p)
	const document = "# PRD: Desk\n## Overview\n**Industry:** Tourism\n## Tasks\n- Take a deposit. (Expect: taken)\n- Return it.\n"
	for _, r := range [][3]string{
		{"info", "GET /api/info"},
		{"search", "GET /api/scenarios?q=loan&limit=50"},
		{"metrics", "GET /api/v1/metrics"},
		{"taxonomy", "GET /api/v1/taxonomy"},
		{"doctor", "GET /api/v1/doctor"},
		{"doctor-agent", "POST /api/v1/doctor", value.Text(testkit.M{"agent": failing})},
		{"mutate", "POST /api/v1/mutate", value.Text(testkit.M{"raw_json": loanScenario(1)})},
		{"spec-to-eval", "POST /api/v1/spec-to-eval", value.Text(testkit.M{"markdown": document})},
		{"runs", "GET /api/runs"},
		{"run", "GET /api/v1/runs/r"},
		{"cases", "GET /api/v1/runs/r/cases"},
		{"case", "GET /api/v1/runs/r/cases/500"},
		{"summary", "GET /api/v1/runs/r/summary"},
		{"report", "GET /api/v1/runs/r/report"},
		{"stream", "GET /api/v1/runs/r/stream"},
		{"bundle", "GET /api/v1/runs/r/bundle"},
		{"explain", "GET /api/v1/explain/r"},
		{"verify", "GET /api/v1/verify/r"},
		{"compare", "GET /api/v1/compare?baseline=r&run_id=r"},
		{"gate", "POST /api/v1/gate", `{"run_id": "r"}`},
		{"seal", "GET /api/v1/certificates/r"},
		{"public-key", "GET /api/v1/identity/system_id/public_key"},
		{"queue", "GET /api/v1/hitl/queue"},
		{"prometheus", "GET /metrics"},
		{"openapi", "GET /openapi.json"},
	} {
		reportAgainstPing(b, r[0], call, func() (string, string) { return r[1], r[2] })
	}
	benchmarkLiveRoutes(b, p, call)
}

// benchmarkLiveRoutes times the routes that each need a new run, whose one case pauses.
func benchmarkLiveRoutes(b *testing.B, p *testkit.Project, call func(route, body string) string) {
	agent := testkit.NewMock(b).On("POST /", func(r testkit.Request) any {
		if testkit.At(r.JSON, "task_description") == "Approved." {
			return testkit.Final("approved")
		}
		return testkit.M{"action": "hitl_pause", "prompt": "May I?"}
	})
	request := value.Text(testkit.M{"path": p.Write("one.json", loanScenario(1)), "agent": agent.URL + "/"})
	pending := func() (pause any) {
		testkit.WaitFor(b, "a pause", func() bool {
			pause = testkit.At(testkit.Parse(b, call("GET /api/v1/hitl/queue", "")), "pending[0]")
			return pause != nil
		})
		return pause
	}
	reportAgainstPing(b, "evaluate", call, func() (string, string) { return "POST /api/v1/evaluate", request })
	reportAgainstPing(b, "resolve", call, func() (string, string) {
		call("POST /api/v1/evaluate", request)
		return fmt.Sprintf("POST /api/v1/hitl/%s/resolve", testkit.At(pending(), "id")), `{"action": "approve"}`
	})
	reportAgainstPing(b, "cancel", call, func() (string, string) {
		call("POST /api/v1/evaluate", request)
		return fmt.Sprintf("POST /api/v1/runs/%s/cancel", testkit.At(pending(), "run_id")), ""
	})
}
