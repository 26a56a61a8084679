package bench

import (
	"fmt"
	"testing"

	"agentv/internal/testkit"
)

// BenchmarkInsight holds the commands that read a run against the run itself. Every case fails, which is the most work for them.
func BenchmarkInsight(b *testing.B) {
	mock := startMock(b)
	commands := []struct {
		name string
		args []string
	}{
		{"explain", []string{"explain", "--run-id", "b"}},
		{"compare", []string{"compare", "a", "b"}},
		{"verify", []string{"verify", "--run-id", "b"}},
		{"report", []string{"report", "--run-id", "b", "--output", "report.xml"}},
	}
	for _, cases := range []int{10_000, 100_000} {
		b.Run(fmt.Sprintf("%d cases", cases), func(b *testing.B) {
			p := newProject(b)
			measure(b, 0, loanRun(b, p, mock+"/fast", cases, "--run-id", "a"))
			failing := loanRun(b, p, mock+"/fast", cases, "--run-id", "b")
			writeLines(b, p, "loans.jsonl", cases, func(i int) any {
				return testkit.Scenario(fmt.Sprintf("loan-%d", i), fmt.Sprintf("loan request %d", i), testkit.Says("declined"))
			})
			run := measure(b, 1, failing)
			for _, command := range commands {
				took := measure(b, 0, p.Command(command.args...))
				b.ReportMetric(took.cpu/run.cpu, command.name+"-cpu/run")
				b.ReportMetric(took.cpu/float64(cases)*1e6, command.name+"-µs/case")
				b.ReportMetric(took.mib, command.name+"-MiB")
			}
		})
	}
}
