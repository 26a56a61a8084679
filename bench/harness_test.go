// Package bench times agentv from outside. Machines are noisy, so each benchmark reports
// ratios between things that it measures in the same run:
//
//	go test ./bench -run '^$' -bench . -benchtime 1x -timeout 3h
package bench

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"agentv/internal/testkit"
	"agentv/internal/value"
)

// programs holds the binaries that the benchmarks build, each once.
var programs struct {
	sync.Mutex
	dir string
}

func TestMain(m *testing.M) {
	code := m.Run()
	os.RemoveAll(programs.dir)
	os.Exit(code)
}

// build compiles a command of this repository as a release would, and returns its path.
func build(b *testing.B, pkg string) string {
	b.Helper()
	programs.Lock()
	defer programs.Unlock()
	if programs.dir == "" {
		var err error
		programs.dir, err = os.MkdirTemp("", "agentv-bench-")
		testkit.Check(b, err)
	}
	path := filepath.Join(programs.dir, filepath.Base(pkg))
	if _, err := os.Stat(path); err != nil {
		if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, testkit.Source(b, pkg)).CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, output)
		}
	}
	return path
}

// newProject returns an empty project that runs the real binary.
func newProject(b *testing.B) *testkit.Project {
	p := testkit.NewProject(b)
	p.Binary = build(b, "cmd/agentv")
	return p
}

// startMock starts bench/yardstick's agent in a process of its own, and returns its URL.
func startMock(b *testing.B) string {
	port := testkit.FreePort(b)
	testkit.Start(b, exec.Command(build(b, "bench/yardstick"), "serve", port)).WaitForPort(port)
	return "http://127.0.0.1:" + port
}

// bareClient is the least that any tool must do: n POSTs, 64 at a time, checked and not stored.
func bareClient(b *testing.B, url string, n int) *exec.Cmd {
	return exec.Command(build(b, "bench/yardstick"), "load", url, strconv.Itoa(n))
}

// cost is what one process took.
type cost struct {
	wall, cpu float64 // seconds
	mib       float64 // peak resident memory
}

// measure runs a command under GNU time and wants this exit code.
// The kernel's own figure for a child's peak memory would include this process's.
func measure(b *testing.B, exit int, command *exec.Cmd) cost {
	b.Helper()
	peak := filepath.Join(b.TempDir(), "peak")
	timed := exec.Command(testkit.Need(b, "time"), slices.Concat([]string{"-q", "-f", "%M", "-o", peak, command.Path}, command.Args[1:])...)
	var stderr strings.Builder
	timed.Dir, timed.Env, timed.Stderr = command.Dir, command.Env, &stderr
	start := time.Now()
	err := timed.Run()
	wall := time.Since(start)
	if timed.ProcessState.ExitCode() != exit {
		b.Fatalf("%v: %v, want exit code %d\n%s", command.Args, err, exit, stderr.String())
	}
	text, err := os.ReadFile(peak)
	testkit.Check(b, err)
	kib, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	testkit.Check(b, err)
	return cost{wall.Seconds(), (timed.ProcessState.UserTime() + timed.ProcessState.SystemTime()).Seconds(), kib / 1024}
}

// median returns the middle of several samples.
func median(samples int, sample func() float64) float64 {
	values := make([]float64, samples)
	for i := range values {
		values[i] = sample()
	}
	slices.Sort(values)
	return values[samples/2]
}

// writeLines writes n values as JSON Lines and returns the file's name.
func writeLines(b *testing.B, p *testkit.Project, name string, n int, line func(i int) any) string {
	file, err := os.Create(p.Path(name))
	testkit.Check(b, err)
	w := bufio.NewWriter(file)
	for i := range n {
		fmt.Fprintf(w, "%s\n", value.JSON(line(i)))
	}
	testkit.Check(b, w.Flush())
	testkit.Check(b, file.Close())
	return name
}

// loanScenario is the usual work: one turn and three checks, which the mock passes.
func loanScenario(i int) any {
	return testkit.Scenario(fmt.Sprintf("loan-%d", i), fmt.Sprintf("loan request %d", i),
		testkit.Says("approved"), testkit.M{"mode": "regex", "expected": `request \d+`},
		testkit.M{"mode": "contains", "expected": "error", "negate": true})
}

// loanRun returns the command that plays n of them against a route of the mock, 64 at a time.
func loanRun(b *testing.B, p *testkit.Project, url string, n int, flags ...string) *exec.Cmd {
	path := writeLines(b, p, "loans.jsonl", n, loanScenario)
	return p.Command(append([]string{"run", "--path", path, "--agent", "openapi://" + url, "--concurrency", "64"}, flags...)...)
}
