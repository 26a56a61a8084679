package bench

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"agentv/internal/testkit"
	"agentv/internal/testkit/plant"
	"agentv/internal/value"
)

const (
	soakPace = 250 * time.Millisecond
	// A soak is read in equal parts. The first ones fill caches and pools, so growth counts from a later one.
	soakParts, settledPart = 10, 2
)

// gauge is a figure of /metrics that must not grow by more than its slack.
type gauge struct {
	metric, unit string
	scale, slack float64
}

var soakGauges = []gauge{
	{"go_memstats_heap_alloc_bytes", "heap-MiB", 1 << 20, 2},
	{"process_resident_memory_bytes", "resident-MiB", 1 << 20, 16},
	{"go_goroutines", "goroutines", 1, 8},
	{"process_open_fds", "files", 1, 8},
}

// soaked is a server under load.
type soaked struct {
	name    string
	round   func(n int)
	metrics func() string
	floors  map[gauge][]float64 // each part's lowest reading: garbage and work in flight come and go, a leak stays
}

// BenchmarkSoak keeps both servers busy for SOAK_TIME (10m) and fails if memory, goroutines or open files grow.
//
//	go test ./bench -run '^$' -bench Soak -benchtime 1x -timeout 1h -v
func BenchmarkSoak(b *testing.B) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("SOAK_TIME"), "10m"))
	testkit.Check(b, err)
	servers := []*soaked{soakConsole(b), soakService(b)}
	pace := time.NewTicker(soakPace)
	defer pace.Stop()
	rounds := 0
	for part := range soakParts {
		for end := time.Now().Add(max(length/soakParts, soakPace)); time.Now().Before(end); <-pace.C {
			for _, server := range servers {
				server.round(rounds)
				server.read(b, part)
			}
			rounds++
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(rounds), "rounds")
	for _, server := range servers {
		server.report(b)
	}
}

func (s *soaked) read(b *testing.B, part int) {
	if s.floors == nil {
		s.floors = map[gauge][]float64{}
	}
	text := s.metrics()
	for _, g := range soakGauges {
		_, rest, _ := strings.Cut(text, "\n"+g.metric+" ")
		figure, _, _ := strings.Cut(rest, "\n")
		reading, err := strconv.ParseFloat(figure, 64)
		if err != nil {
			b.Fatalf("the %s reports no %s", s.name, g.metric)
		}
		if reading /= g.scale; len(s.floors[g]) == part {
			s.floors[g] = append(s.floors[g], reading)
		}
		s.floors[g][part] = min(s.floors[g][part], reading)
	}
}

func (s *soaked) report(b *testing.B) {
	for _, g := range soakGauges {
		floors := s.floors[g]
		growth := floors[soakParts-1] - floors[settledPart]
		b.Logf("%-8s %-13s %6.1f", s.name, g.unit, floors)
		b.ReportMetric(growth, s.name+"+"+g.unit)
		if growth > g.slack {
			b.Errorf("the %s grew by %.1f %s", s.name, growth, g.unit)
		}
	}
}

// soakServer keeps no request, unlike the test kit's mock, and never ends by itself, unlike the yardstick.
func soakServer(b *testing.B, answer func(body string) any) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(value.JSON(answer(string(body)))) // the client may have gone
	}))
	b.Cleanup(server.Close)
	return server.URL + "/"
}

// soakConsole plays two runs a round: one is followed to its end and read, the other pauses and is answered or cancelled.
func soakConsole(b *testing.B) *soaked {
	p := newProject(b)
	p.Write("scenarios/README", "")
	writeLines(b, p, "scenarios/loans.jsonl", 500, loanScenario)
	p.Write("pause.json", loanScenario(0))
	approving := "openapi://" + soakServer(b, func(string) any { return testkit.M{"status": "completed", "output": "approved: request 1"} })
	asking := soakServer(b, func(body string) any {
		if strings.Contains(body, "Approved.") {
			return testkit.Final("approved: request 1")
		}
		return testkit.M{"action": "hitl_pause", "prompt": "May I?"}
	})
	port := testkit.FreePort(b)
	p.With("SERVICE_API_KEY="+apiKey).Start("console", "--port", port).WaitForPort(port)
	url := "http://127.0.0.1:" + port
	call := func(path string, body any) string {
		status, text := testkit.Fetch(b, url+path, body, "X-Api-Key: "+apiKey)
		if status != http.StatusOK {
			b.Fatalf("%s: status %d: %.300s", path, status, text)
		}
		return text
	}
	evaluate := func(id, path, agent string) {
		call("/api/v1/evaluate", testkit.M{"run_id": id, "path": path, "agent": agent, "limit": 10})
	}
	follow := func(id string, parts ...string) {
		_, end, _ := strings.Cut(call("/api/v1/runs/"+id+"/stream", nil), `"run_end"`)
		testkit.Contains(b, end, parts...)
	}
	round := func(n int) {
		played, paused := fmt.Sprintf("played-%d", n), fmt.Sprintf("paused-%d", n)
		evaluate(played, "scenarios", approving)
		follow(played, `"passed":10`)
		for _, path := range consoleReads {
			call(strings.ReplaceAll(path, "ID", played), nil)
		}
		evaluate(paused, "pause.json", asking)
		var pause any
		testkit.WaitFor(b, "a pause", func() bool {
			pause = testkit.At(testkit.Parse(b, call("/api/v1/hitl/queue?run_id="+paused, nil)), "pending[0].id")
			return pause != nil
		})
		abandonStream(b, url+"/api/v1/runs/"+paused+"/stream")
		if n%4 == 0 {
			call("/api/v1/runs/"+paused+"/cancel", "")
			follow(paused, "CANCELLED")
		} else {
			call(fmt.Sprintf("/api/v1/hitl/%s/resolve", pause), `{"action": "approve"}`)
			follow(paused, `"passed":1`)
		}
	}
	return &soaked{name: "console", round: round, metrics: func() string { return call("/metrics", nil) }}
}

// consoleReads are API routes, then pages. Most name the round's run, so that a cache with no bound would show.
var consoleReads = []string{
	"/api/scenarios?q=loan&limit=50", "/api/scenarios?q=ID", "/api/runs?limit=50", "/api/runs?q=ID",
	"/api/v1/runs/ID/cases", "/api/v1/runs/ID/report", "/api/v1/runs/ID/bundle", "/api/v1/explain/ID", "/api/v1/verify/ID",
	"/", "/history", "/runs/ID", "/runs/ID/overview", "/runs/ID/proof", "/runs/ID/cases/1",
	"/compare/changes?baseline=played-0&run=ID", "/scenarios?q=ID", "/scenarios/loan-1", "/pauses",
}

// abandonStream hangs up on a stream that has not ended, as a closed browser tab does.
func abandonStream(b *testing.B, url string) {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, url, nil)
	testkit.Check(b, err)
	request.Header.Set("X-Api-Key", apiKey)
	response, err := http.DefaultClient.Do(request)
	testkit.Check(b, err)
	defer response.Body.Close()
	line, err := bufio.NewReader(response.Body).ReadString('\n')
	testkit.Check(b, err)
	testkit.Contains(b, line, "run_start")
}

// soakService raises four tickets a round, three by MQTT and one by HTTP, each with model calls and a webhook delivery.
// One more event repeats an earlier one, and another is unusable.
func soakService(b *testing.B) *soaked {
	const events, rows = 3, 100
	var delivered atomic.Int64
	webhook := soakServer(b, func(string) any { return delivered.Add(1) })
	model := soakServer(b, func(string) any { return testkit.Chat(`{"severity": "HIGH"}`) })
	broker := plant.NewBroker(b)
	s := plant.Start(b, plant.Offline(newProject(b), endlessStorage(b)).With(broker.Env()...).With(
		"LLM_MODE=llm", "LLM_BASE_URL="+model, "TICKET_MQTT_TOPIC=tickets",
		"TICKET_WEBHOOK_URL="+webhook, "TICKET_WEBHOOK_SECRET=whsec_"+strings.Repeat("soak", 8),
	)).AwaitHealth("broker", "up")
	round := func(n int) {
		batch := plant.Events(n*events, (n+1)*events, rows)
		broker.Publish(slices.Concat([]any{"not an event", batch[0]}, batch)...)
		last := fmt.Sprintf("batch-%d", (n+1)*events-1)
		s.Result(last).Has(b, testkit.M{"status": "completed", "ticket.mode": "llm"})
		s.Reason(rows).Has(b, testkit.M{"status": "completed"})
		for _, path := range []string{"/agents/status/" + last, "/agents/runs", "/agents/outputs/ticket/" + last, "/health", "/ready"} {
			testkit.Equal(b, path, s.Get(path).Status, http.StatusOK)
		}
		testkit.WaitFor(b, "the tickets", func() bool { return delivered.Load() >= int64((n+1)*(events+1)) })
	}
	return &soaked{name: "service", round: round, metrics: func() string { return s.Get("/metrics").Text }}
}
