package bench

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"agentv/internal/testkit"
)

// gigabyte is a JSON reply that goes on until the client hangs up.
func gigabyte(zipped bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		write := w.Write
		if zipped {
			w.Header().Set("Content-Encoding", "gzip")
			write = gzip.NewWriter(w).Write
		}
		_, err := write([]byte(`{"answer": "`))
		for i, chunk := 0, bytes.Repeat([]byte("x"), 1<<20); i < 1024 && err == nil; i++ {
			_, err = write(chunk)
		}
	}
}

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return text + "workflow: *a11\n"
}

// BenchmarkRefusals reports the time and the peak memory that input past a limit costs.
func BenchmarkRefusals(b *testing.B) {
	deep := strings.Repeat("[", 2_000_000)
	report := func(b *testing.B, took cost) {
		b.ReportMetric(took.wall, "s")
		b.ReportMetric(took.mib, "MiB")
	}
	for name, reply := range map[string]any{"1 GB": gigabyte(false), "1 GB zipped": gigabyte(true), "deep": deep} {
		b.Run("reply "+name, func(b *testing.B) {
			report(b, measure(b, 3, loanRun(b, newProject(b), testkit.NewMock(b).On("POST /", reply).URL, 1)))
		})
	}
	for name, content := range map[string]string{
		"deep.json": deep, "deep.yaml": deep, "aliases.yaml": aliasBomb(),
		"200MB.json": strings.Repeat(" ", 200<<20), "200MB.yaml": strings.Repeat("#", 200<<20), "200MB.jsonl": strings.Repeat("1", 200<<20),
	} {
		b.Run(name, func(b *testing.B) {
			p := newProject(b)
			report(b, measure(b, 2, p.Command("run", "--path", p.Write(name, content), "--agent", testkit.NewMock(b).URL)))
		})
	}
}
