package bench

import (
	"slices"
	"testing"

	"agentv/internal/testkit"
)

// BenchmarkChecks reports the CPU that one more check adds to a case, loading and recording included.
func BenchmarkChecks(b *testing.B) {
	const cases, copies = 3000, 10
	url := "openapi://" + startMock(b) + "/fast"
	type M = testkit.M
	judge := testkit.NewMock(b).On("POST /chat/completions", testkit.Chat(`{"reason": "fine", "score": 1}`))
	for _, kind := range []struct {
		name, key string
		check     M
		flags     []string
	}{
		{"contains", "expected_outcome", testkit.Says("approved"), nil},
		{"regex", "expected_outcome", M{"mode": "regex", "expected": `approved|\bgranted`}, nil},
		{"expr", "expected_outcome", M{"mode": "expr", "expected": "len(value) > 3"}, nil},
		{"cached judge", "expected_outcome", M{"mode": "judge", "expected": "Approves."}, nil},
		{"metric", "success_criteria", M{"metric": "output_matches", "expected": "approved"}, nil},
		{"plugin", "success_criteria", M{"metric": "brevity"}, []string{"--plugin", testkit.Source(b, "examples/plugin/metrics.py")}},
	} {
		b.Run(kind.name, func(b *testing.B) {
			p := newProject(b).With("JUDGE_PROVIDER=openai", "JUDGE_MODEL=m", "OPENAI_BASE_URL="+judge.URL)
			cpu := func(checks int) float64 {
				path := writeLines(b, p, "cases.jsonl", cases, func(int) any {
					return M{"workflow": []M{{"task_description": "loan request", kind.key: slices.Repeat([]M{kind.check}, checks)}}}
				})
				return measure(b, 0, p.Command(append([]string{"run", "--path", path, "--agent", url, "--concurrency", "64"}, kind.flags...)...)).cpu
			}
			one := cpu(1)
			each := (cpu(1+copies) - one) / copies
			b.ReportMetric(each/one, "check/case")
			b.ReportMetric(1e6*each/cases, "µs/check")
		})
	}
}
