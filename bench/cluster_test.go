//go:build unix

package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"agentv/internal/testkit"
)

// withWorkers returns a project on a new database, with workers that share its key.
func withWorkers(b *testing.B, n int) (*testkit.Project, *testkit.Database) {
	database := testkit.Postgres(b)
	p := newProject(b).With("AGENTV_DATABASE_URL=" + database.URL)
	for range n {
		worker := p.Start("worker", "--concurrency", "32")
		testkit.WaitFor(b, "a worker", func() bool { return strings.Contains(worker.Output(), "taking batches") })
	}
	return p, database
}

func BenchmarkWorkers(b *testing.B) {
	mock := startMock(b)
	b.Run("three against one", func(b *testing.B) {
		const cases = 9600
		wall := func(workers int) float64 {
			p, _ := withWorkers(b, workers)
			return measure(b, 0, loanRun(b, p, mock+"/slow", cases, "--distributed", "--concurrency", "96")).wall
		}
		one, three := wall(1), wall(3)
		b.ReportMetric(one/three, "speedup")
		b.ReportMetric(cases/three, "cases/s")
	})
	b.Run("the database's share", func(b *testing.B) {
		const cases = 50_000
		p, database := withWorkers(b, 3)
		db := database.Open()
		defer db.Close()
		sizes := func() (data, log float64) {
			testkit.Check(b, db.QueryRow(`SELECT pg_total_relation_size('cases'), pg_current_wal_lsn() - '0/0'`).Scan(&data, &log))
			return data, log
		}
		_, logBefore := sizes()
		cpuBefore := treeCPU(b, database.Pid())
		took := measure(b, 0, loanRun(b, p, mock+"/fast", cases, "--distributed", "--concurrency", "96"))
		data, log := sizes()
		b.ReportMetric((treeCPU(b, database.Pid())-cpuBefore)/cases*1e6, "db-µs/case")
		b.ReportMetric(data/cases, "stored-B/case")
		b.ReportMetric((log-logBefore)/cases, "WAL-B/case")
		b.ReportMetric(cases/took.wall, "cases/s")
	})
}

// treeCPU is the CPU seconds of a process with its children, living and dead.
func treeCPU(b *testing.B, pid int) (seconds float64) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0 // it has ended, and now counts for its parent
	}
	_, fields, _ := strings.Cut(string(stat), ") ")
	for _, ticks := range strings.Fields(fields)[11:15] {
		n, err := strconv.Atoi(ticks)
		testkit.Check(b, err)
		seconds += float64(n) / 100
	}
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, pid))
	for child := range strings.FieldsSeq(string(children)) {
		n, _ := strconv.Atoi(child)
		seconds += treeCPU(b, n)
	}
	return seconds
}
