package bench

import (
	"database/sql"
	"fmt"
	"testing"

	_ "modernc.org/sqlite"

	"agentv/internal/testkit"
)

func BenchmarkLargeOpenAPIDocument(b *testing.B) {
	paths, schemas := testkit.M{}, testkit.M{}
	for i := range 5000 {
		fields := testkit.M{"question": testkit.M{"type": "string"}}
		for j := range 12 {
			fields[fmt.Sprint("field", j)] = testkit.M{"type": "integer", "description": "One of the many fields of a large service."}
		}
		schemas[fmt.Sprint("In", i)] = testkit.M{"type": "object", "required": []string{"question"}, "properties": fields}
		body := testkit.M{"application/json": testkit.M{"schema": testkit.M{"$ref": fmt.Sprint("#/components/schemas/In", i)}}}
		paths[fmt.Sprint("/task", i)] = testkit.M{"post": testkit.M{"requestBody": testkit.M{"content": body}}}
	}
	agent := testkit.NewMock(b).On("POST /task4000", testkit.M{"answer": "approved: request 0"}).
		On("GET /openapi.json", testkit.M{"openapi": "3.1.0", "paths": paths, "components": testkit.M{"schemas": schemas}})
	took := measure(b, 0, loanRun(b, newProject(b), agent.URL+"/task4000", 1))
	b.ReportMetric(took.cpu*1000, "cpu-ms")
	b.ReportMetric(took.mib, "MiB")
}

// BenchmarkYearOfRuns compares commands on a new store and on one with 100 runs a day, of 10 cases each.
func BenchmarkYearOfRuns(b *testing.B) {
	mock, fresh, p := startMock(b), newProject(b), newProject(b)
	measure(b, 0, loanRun(b, fresh, mock+"/fast", 10))
	run := loanRun(b, p, mock+"/fast", 10)
	measure(b, 0, run)

	db, err := sql.Open("sqlite", p.Path(".aes/data/agentv.db"))
	testkit.Check(b, err)
	_, err = db.Exec(`
		CREATE TEMP TABLE model AS SELECT * FROM runs LIMIT 1;
		CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 36500) SELECT i FROM n;
		INSERT INTO runs SELECT 'old-' || i, kind, status, name, agent, git_commit, created_at - i * 864000000, finished_at,
			planned, passed, failed, errored, unscored, fingerprint, nonce, request FROM model, n;
		INSERT INTO cases SELECT 'old-' || i, ordinal, scenario_id, verdict, failure_code, receipt, record
			FROM n, cases WHERE run_id = (SELECT id FROM model)`)
	testkit.Check(b, err)
	testkit.Check(b, db.Close())
	for _, args := range [][]string{run.Args[1:], {"runs"}, {"show"}, {"verify"}, {"explain"}} {
		b.ReportMetric(median(15, func() float64 {
			return measure(b, 0, p.Command(args...)).cpu / measure(b, 0, fresh.Command(args...)).cpu
		}), args[0]+"/new")
	}
}
