package bench

import (
	"fmt"
	"testing"
)

func BenchmarkRun(b *testing.B) {
	mock := startMock(b)
	b.Run("10000 cases", func(b *testing.B) {
		p := newProject(b)
		command := loanRun(b, p, mock+"/fast", 10_000)
		var last cost
		b.ReportMetric(median(5, func() float64 {
			last = measure(b, 0, command)
			return last.cpu / measure(b, 0, bareClient(b, mock+"/fast", 10_000)).cpu
		}), "cpu/bare")
		b.ReportMetric(last.wall, "s")
	})
	b.Run("100000 cases", func(b *testing.B) {
		took := measure(b, 0, loanRun(b, newProject(b), mock+"/fast", 100_000, "--output", "report.json"))
		b.ReportMetric(took.mib, "MiB")
		b.ReportMetric(took.wall, "s")
	})
	b.Run("2000 replies of 256 KB", func(b *testing.B) {
		took := measure(b, 0, loanRun(b, newProject(b), mock+"/large", 2000, "--output", "report.json"))
		b.ReportMetric(took.mib, "MiB")
		b.ReportMetric(took.cpu/measure(b, 0, bareClient(b, mock+"/large", 2000)).cpu, "cpu/bare")
	})
	b.Run("1000 cases of 200 ms", func(b *testing.B) {
		took := measure(b, 0, loanRun(b, newProject(b), mock+"/slow", 1000))
		b.ReportMetric(took.wall/measure(b, 0, bareClient(b, mock+"/slow", 1000)).wall, "wall/bare")
	})
	b.Run("one case", func(b *testing.B) {
		command := loanRun(b, newProject(b), mock+"/fast", 1)
		b.ReportMetric(1000*median(11, func() float64 { return measure(b, 0, command).wall }), "ms")
	})
	b.Run("10000 YAML files", func(b *testing.B) {
		p := newProject(b)
		for i := range 10_000 {
			p.Write(fmt.Sprintf("scenarios/%d/loan-%d.yaml", i/100, i), fmt.Sprintf(yamlScenario, i))
		}
		took := measure(b, 0, p.Command("run", "--path", "scenarios", "--agent", "openapi://"+mock+"/fast", "--concurrency", "64"))
		b.ReportMetric(took.cpu/measure(b, 0, bareClient(b, mock+"/fast", 10_000)).cpu, "cpu/bare")
		b.ReportMetric(took.wall, "s")
	})
}

const yamlScenario = `description: A small loan is approved at once.
workflow:
  - task_description: loan request %d
    expected_outcome:
      - {mode: contains, expected: approved}
      - {mode: regex, expected: 'request \d+'}
      - {mode: contains, expected: error, negate: true}
`
