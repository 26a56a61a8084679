package bench

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"agentv/internal/eval/scenario"
	"agentv/internal/testkit"
	"agentv/internal/value"
)

// BenchmarkLoad compares loading a line of a .jsonl file, and restoring it from a plan, with only parsing its JSON.
func BenchmarkLoad(b *testing.B) {
	const n = 20_000
	p := testkit.NewProject(b)
	path, line := p.Path(writeLines(b, p, "loans.jsonl", n, loanScenario)), value.JSON(loanScenario(0))
	each := func(work func()) float64 {
		return median(5, func() float64 {
			start := time.Now()
			work()
			return time.Since(start).Seconds() * 1e6 / n
		})
	}
	repeat := func(read func() error) float64 {
		return each(func() {
			for range n {
				if err := read(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	for b.Loop() {
		parse := repeat(func() error { _, err := value.Parse(line); return err })
		restore := repeat(func() error { _, err := scenario.Restore(line, "loan", "loans.jsonl:1"); return err })
		walk := each(func() {
			for entry := range scenario.Walk(path, p.Root) {
				entry.Scenario.JSON()
			}
		})
		b.ReportMetric(walk, "µs/walked")
		b.ReportMetric(walk/parse, "walk/parse")
		b.ReportMetric(restore/parse, "restore/parse")
	}
}

// writeCatalog writes n scenarios of three nodes, a file each, with prose where regexes belong.
func writeCatalog(p *testkit.Project, n int) {
	verbs := strings.Fields("refund open close dispute transfer audit renew cancel approve inspect reroute")
	nouns := strings.Fields("account payment policy shipment invoice claim booking permit order meter contract licence visa")
	for i := range n {
		subject, industry := verbs[i%len(verbs)]+" the "+nouns[i%len(nouns)], fmt.Sprintf("sector-%d", i%48)
		node := fmt.Sprintf("  - task_description: Please %s.\n    expected_outcome: [{mode: regex, expected: Agent offers to %s.}]\n", subject, subject)
		p.Write(fmt.Sprintf("industries/%s/%d-%s.yaml", industry, i, strings.ReplaceAll(subject, " ", "-")), fmt.Sprintf(
			"name: Help to %s\nindustry: %s\ndifficulty: %d\ntags: [%s]\ndescription: A customer calls late in the day and wants the agent to %s, "+
				"but has mislaid the reference and gives case number %d instead.\nworkflow:\n%s",
			subject, industry, i%5, nouns[i%len(nouns)], subject, i*7919, strings.Repeat(node, 3)))
	}
}

// BenchmarkLint shows that lint grows with the number of files, and what --fix adds.
func BenchmarkLint(b *testing.B) {
	for b.Loop() {
		small, large := newProject(b), newProject(b)
		writeCatalog(small, 1000)
		writeCatalog(large, 10_000)
		few, many := measure(b, 1, small.Command("lint")), measure(b, 1, large.Command("lint"))
		b.ReportMetric(many.cpu*1e6/10_000, "µs/file")
		b.ReportMetric(many.cpu/few.cpu, "cpu-10000/1000")
		b.ReportMetric(measure(b, 0, small.Command("lint", "--fix")).cpu/few.cpu, "fix/lint")
	}
}

// BenchmarkCatalogSearch compares searches that return 50 scenarios with a ping of the same server.
func BenchmarkCatalogSearch(b *testing.B) {
	for _, n := range []int{5000, 50_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			const key = "key-for-the-benchmark"
			p, port := newProject(b).With("SERVICE_API_KEY="+key), testkit.FreePort(b)
			writeCatalog(p, n)
			p.Start("console", "--port", port).WaitForPort(port)
			get := func(path string, scenarios int) float64 {
				request, err := http.NewRequest(http.MethodGet, "http://127.0.0.1:"+port+path, nil)
				testkit.Check(b, err)
				request.Header.Set("X-Api-Key", key)
				start := time.Now()
				response, err := http.DefaultClient.Do(request)
				testkit.Check(b, err)
				defer response.Body.Close()
				var body strings.Builder
				_, err = io.Copy(&body, response.Body)
				took := time.Since(start)
				if err != nil || strings.Count(body.String(), `"lint_score"`) != scenarios {
					b.Fatalf("%s: %v: %.300s", path, err, body.String())
				}
				return took.Seconds() * 1e6
			}
			b.ReportMetric(get("/api/scenarios?limit=50", 50)/float64(n), "first-µs/scenario")
			for b.Loop() {
				for name, query := range map[string]string{"faceted": "q=refund&difficulty=2", "word": "q=refun", "common": "q=the+agent"} {
					var took []float64
					ratio := median(501, func() float64 {
						took = append(took, get("/api/scenarios?limit=50&"+query, 50))
						return took[len(took)-1] / get("/api/ping", 0)
					})
					b.ReportMetric(ratio, name+"/ping")
					b.ReportMetric(median(len(took), func() (next float64) { next, took = took[0], took[1:]; return next }), name+"-µs")
				}
			}
		})
	}
}
