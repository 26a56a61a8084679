package bench

import (
	"cmp"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"agentv/internal/testkit"
)

// BenchmarkPeers measures agentv beside promptfoo, Inspect AI and the bare client: the same mock agent, three checks
// and 64 cases at a time, with results stored by all but the bare client. It needs Linux, Node 26 and
// Python 3.14 or later, and installs the peers into the user's cache folder.
//
//	PEERS_CASES=10000 PEERS_ROUNDS=3 go test ./bench -run '^$' -bench Peers -benchtime 1x -timeout 2h -v
func BenchmarkPeers(b *testing.B) {
	if os.Getenv("CI") == "true" {
		b.Skip("the peers are not installed in CI")
	}
	if os.Getenv(isolatedVariable) == "" {
		installPeers(b)
		build(b, "cmd/agentv") // fetches the modules while there is a network
		rerunIsolated(b)
		return
	}
	requireLoopbackOnly(b)
	url := startMock(b) + "/fast"
	cases, rounds := setting(b, "PEERS_CASES", 10_000), setting(b, "PEERS_ROUNDS", 3)
	b.Run("one case", func(b *testing.B) { compareWithPeers(b, url, 1, 2*rounds+1) })
	b.Run(fmt.Sprintf("%d cases", cases), func(b *testing.B) { compareWithPeers(b, url, cases, rounds) })
}

func setting(b *testing.B, name string, otherwise int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(otherwise)))
	if err != nil || n < 1 {
		b.Fatalf("%s must be a whole number above 0", name)
	}
	return n
}

const isolatedVariable = "AGENTV_BENCH_ISOLATED"

// rerunIsolated runs this benchmark again in a network namespace that has only loopback,
// because promptfoo posts telemetry even when it is told not to.
func rerunIsolated(b *testing.B) {
	self, err := os.Executable()
	testkit.Check(b, err)
	pattern := "^" + b.Name() + "$"
	if _, work, found := strings.Cut(flag.Lookup("test.bench").Value.String(), "/"); found {
		pattern += "/" + work
	}
	command := exec.Command(testkit.Need(b, "unshare"), "--map-root-user", "--net",
		"sh", "-ec", `PATH=$PATH:/usr/sbin:/sbin; ip link set lo up; exec "$@"`, "sh",
		self, "-test.run=^$", "-test.bench="+pattern, "-test.benchtime=1x", "-test.v")
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), isolatedVariable+"=1"), os.Stdout, os.Stderr
	testkit.Check(b, command.Run())
	b.ReportMetric(0, "ns/op")
}

func requireLoopbackOnly(b *testing.B) {
	interfaces, err := net.Interfaces()
	testkit.Check(b, err)
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			b.Fatalf("%s is up; the peers run only where loopback is the whole network", i.Name)
		}
	}
}

// compareWithPeers reports medians. The contenders take turns, so that a change in the machine's load meets them all.
func compareWithPeers(b *testing.B, url string, cases, rounds int) {
	tasks := make([]string, cases)
	for i := range tasks {
		tasks[i] = fmt.Sprintf("loan request %d", i)
	}
	ours, promptfoo, inspect := agentvContender(b, url), promptfooContender(b, url), inspectContender(b, url)
	storing := []*contender{ours, promptfoo, inspect}
	for _, c := range storing {
		c.warmUp(b)
	}
	bare := &contender{name: "bare client", command: func(tasks []string) *exec.Cmd { return bareClient(b, url, len(tasks)) }}
	all := append([]*contender{bare}, storing...)
	for range rounds {
		for _, c := range all {
			c.costs = append(c.costs, measure(b, 0, c.command(tasks)))
		}
	}
	for _, c := range storing {
		if got, want := c.passed(), 1+rounds*cases; got != want {
			b.Fatalf("%s stored %d cases that passed, want %d", c.name, got, want)
		}
	}
	for _, c := range all {
		took := c.typical()
		b.Logf("%-20s %9.3f s %9.3f CPU-s %7.0f MiB", c.name, took.wall, took.cpu, took.mib)
	}
	us, a, z := ours.typical(), promptfoo.typical(), inspect.typical()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(min(a.wall, z.wall)/us.wall, "peer/agentv-wall")
	b.ReportMetric(min(a.cpu, z.cpu)/us.cpu, "peer/agentv-cpu")
	b.ReportMetric(us.cpu/bare.typical().cpu, "cpu/bare")
}

// contender is one tool, set up in a project of its own.
type contender struct {
	name    string
	command func(tasks []string) *exec.Cmd // writes the cases, and returns what plays them
	passed  func() int                     // reads back how many cases have passed in all its runs
	costs   []cost
}

// warmUp lets the tool make its store and fill its caches, and shows that its checks can fail.
func (c *contender) warmUp(b *testing.B) {
	output, _ := c.command([]string{"loan request 1", "loan with no number", "loan request 2 in error"}).CombinedOutput() // exit codes differ
	b.Cleanup(func() {
		if b.Failed() {
			b.Logf("the first run of %s printed:\n%s", c.name, output)
		}
	})
	if got := c.passed(); got != 1 {
		b.Fatalf("%s passed %d of three cases, of which one should pass", c.name, got)
	}
}

func (c *contender) typical() cost {
	byWall := slices.SortedFunc(slices.Values(c.costs), func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	return byWall[len(byWall)/2]
}
