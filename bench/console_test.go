package bench

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"agentv/internal/testkit"
	"agentv/internal/testkit/browser"
)

// startConsole returns the server's URL, and what times the loading of some paths, in milliseconds.
func startConsole(b *testing.B, p *testkit.Project) (string, func(paths ...string) float64) {
	port := testkit.FreePort(b)
	p.With("SERVICE_API_KEY="+apiKey).Start("console", "--port", port).WaitForPort(port)
	url := "http://127.0.0.1:" + port
	return url, func(paths ...string) float64 {
		start := time.Now()
		for _, path := range paths {
			if status, text := testkit.Fetch(b, url+path, nil, "X-API-Key: "+apiKey); status != http.StatusOK {
				b.Fatalf("%s: status %d: %.300s", path, status, text)
			}
		}
		return time.Since(start).Seconds() * 1000
	}
}

// BenchmarkConsolePages holds the pages of a run of 100,000 cases against those of a run of 100. In each, only the last case fails.
func BenchmarkConsolePages(b *testing.B) {
	p, agent := newProject(b), "openapi://"+startMock(b)+"/fast"
	const small, large = 100, 100_000
	for _, n := range []int{small, large} {
		path := writeLines(b, p, "loans.jsonl", n, func(i int) any {
			if i == n-1 {
				return testkit.Scenario("last", "loan request", testkit.Says("never said"))
			}
			return loanScenario(i)
		})
		p.CLI("run", "--path", path, "--agent", agent, "--concurrency", "64", "--run-id", fmt.Sprint("r", n)).Exits(1)
	}
	_, load := startConsole(b, p)
	load("/runs/r100?from=1")
	for _, view := range []struct {
		name    string
		samples int
		paths   []string
	}{
		{"page-before-its-parts", 51, []string{""}},
		{"parts-first-time", 1, []string{"/overview", "/proof"}},
		{"page-and-parts", 51, []string{"", "/overview", "/proof"}},
		{"last-page", 51, []string{"?from=LAST"}},
		{"failures", 51, []string{"?verdict=fail"}},
		{"case", 51, []string{"/cases/LAST"}},
		{"search-without-a-match", 3, []string{"?q=nowhere"}},
	} {
		sample := func(n int) float64 {
			var paths []string
			for _, path := range view.paths {
				paths = append(paths, fmt.Sprint("/runs/r", n, strings.Replace(path, "LAST", fmt.Sprint(n-50), 1)))
			}
			return load(paths...)
		}
		b.Run(view.name, func(b *testing.B) {
			var took []float64
			ratio := median(view.samples, func() float64 {
				took = append(took, sample(large))
				return took[len(took)-1] / sample(small)
			})
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(len(took), func() (next float64) { next, took = took[0], took[1:]; return next }), "ms")
			b.ReportMetric(ratio, "×100-cases")
		})
	}
}

// BenchmarkConsoleHugeReply opens every fold of a case in Chromium, and reports the longest that the page could not respond.
func BenchmarkConsoleHugeReply(b *testing.B) {
	p := newProject(b)
	p.Write("s.json", testkit.Scenario("s", "Say a lot.", testkit.Says("never said")))
	for id, words := range map[string]int{"short": 10, "huge": 2_000_000} {
		agent := testkit.NewMock(b).On("POST /", testkit.Final(strings.Repeat("word ", words))).URL + "/"
		p.CLI("run", "--path", "s.json", "--agent", agent, "--run-id", id).Exits(1)
	}
	url, load := startConsole(b, p)
	tab := browser.Start(b).NewTab(b)
	tab.Open(url + "/login#key=" + apiKey)
	tab.Sees("h1", "Runs")
	stall := func(id string) float64 {
		return median(5, func() float64 {
			tab.Open(url + "/runs/" + id + "/cases/0")
			return tab.Eval(`new Promise((resolve) => {
				const tasks = [];
				new PerformanceObserver((list) => tasks.push(...list.getEntries())).observe({ type: "longtask", buffered: true });
				const start = performance.now();
				document.querySelectorAll("details").forEach((fold) => (fold.open = true));
				document.body.getBoundingClientRect();
				const layout = performance.now() - start;
				setTimeout(() => resolve(Math.max(layout, ...tasks.map((task) => task.duration))), 300);
			})`).(float64)
		})
	}
	short, huge := stall("short"), stall("huge")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(huge, "ms-stalled")
	b.ReportMetric(huge/short, "×short-reply")
	b.ReportMetric(median(5, func() float64 { return load("/runs/huge/cases/0") }), "ms-to-serve")
}
