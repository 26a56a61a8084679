package bench

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	_ "modernc.org/sqlite"

	"agentv/internal/testkit"
	"agentv/internal/value"
)

const (
	promptfooPackage = "promptfoo@0.126.0"
	inspectPackage   = "inspect-ai==0.3.299"
	aiohttpPackage   = "aiohttp==3.14.5"
)

// peerDir is where a package is installed.
func peerDir(b *testing.B, pkg string) string {
	cache, err := os.UserCacheDir()
	testkit.Check(b, err)
	return filepath.Join(cache, "agentv-bench", pkg)
}

// installPeers runs none of their code: no install script, and no build from source.
func installPeers(b *testing.B) {
	promptfoo, inspect := peerDir(b, promptfooPackage), peerDir(b, inspectPackage)
	install(b, promptfoo,
		exec.Command(testkit.Need(b, "npm"), "install", "--prefix", promptfoo, "--ignore-scripts", "--engine-strict", "--no-audit", "--no-fund", promptfooPackage))
	install(b, inspect,
		exec.Command(testkit.Need(b, "python3"), "-m", "venv", inspect),
		exec.Command(filepath.Join(inspect, "bin", "pip"), "install", "--only-binary", ":all:", inspectPackage, aiohttpPackage))
}

func install(b *testing.B, dir string, steps ...*exec.Cmd) {
	done := filepath.Join(dir, "installed")
	if _, err := os.Stat(done); err == nil {
		return
	}
	b.Log("installing", dir)
	for _, step := range steps {
		if output, err := step.CombinedOutput(); err != nil {
			b.Fatalf("%v: %v\n%s", step.Args, err, output)
		}
	}
	testkit.Check(b, os.WriteFile(done, nil, 0o644))
}

// agentvContender uses the defaults, so each case is signed and durable, and each run sealed.
func agentvContender(b *testing.B, url string) *contender {
	p, runs := newProject(b), 0
	command := func(tasks []string) *exec.Cmd {
		path := writeLines(b, p, "loans.jsonl", len(tasks), func(i int) any {
			scenario := loanScenario(i).(testkit.M)
			scenario["workflow"].([]testkit.M)[0]["task_description"] = tasks[i]
			return scenario
		})
		runs++
		return p.Command("run", "--path", path, "--agent", "openapi://"+url, "--concurrency", "64", "--run-id", fmt.Sprint("run-", runs))
	}
	passed := func() (n int) {
		for run := range runs {
			audit := p.CLI("verify", "--json", "--run-id", fmt.Sprint("run-", run+1)).Exits(0).JSON()
			n += count(b, value.Text(testkit.At(audit, "run.totals.passed")))
		}
		return n
	}
	return &contender{name: "agentv", command: command, passed: passed}
}

// promptfooContender uses the HTTP provider, and turns off all that it can but the database.
func promptfooContender(b *testing.B, url string) *contender {
	p := testkit.NewProject(b)
	p.Binary = filepath.Join(peerDir(b, promptfooPackage), "node_modules", ".bin", "promptfoo")
	p = p.With("PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1", "PROMPTFOO_DISABLE_DEBUG_LOG=1", "PROMPTFOO_DISABLE_REF_PARSER=1",
		"PROMPTFOO_DISABLE_ADAPTIVE_SCHEDULER=1", "PROMPTFOO_FETCH_CONNECTIONS=64", "LOG_LEVEL=error", "NODE_COMPILE_CACHE="+p.Path("compiled"))
	command := func(tasks []string) *exec.Cmd {
		var tests []testkit.M
		for _, task := range tasks {
			tests = append(tests, testkit.M{"vars": testkit.M{"task": task}})
		}
		config := p.Write("promptfooconfig.json", testkit.M{
			"prompts": []string{"{{task}}"},
			"providers": []testkit.M{{"id": "http", "config": testkit.M{
				"url": url, "method": "POST", "headers": testkit.M{"Content-Type": "application/json"},
				"body": testkit.M{"task_description": "{{prompt}}"}, "transformResponse": "json.output",
			}}},
			"defaultTest": testkit.M{"assert": []testkit.M{
				{"type": "contains", "value": "approved"}, {"type": "regex", "value": `request \d+`}, {"type": "not-contains", "value": "error"},
			}},
			"tests": tests,
		})
		return p.Command("eval", "--config", config, "--max-concurrency", "64", "--no-cache", "--no-table", "--no-progress-bar", "--no-share")
	}
	passed := func() (n int) {
		db, err := sql.Open("sqlite", p.Path(".promptfoo/promptfoo.db"))
		testkit.Check(b, err)
		defer db.Close()
		testkit.Check(b, db.QueryRow(`SELECT count(*) FROM eval_results WHERE success`).Scan(&n))
		return n
	}
	return &contender{name: promptfooPackage, command: command, passed: passed}
}

// inspectContender has no display, live view or control server, and writes its log once, at the end.
func inspectContender(b *testing.B, url string) *contender {
	p, bin := testkit.NewProject(b), filepath.Join(peerDir(b, inspectPackage), "bin")
	p.Binary = filepath.Join(bin, "python")
	source, err := os.ReadFile(testkit.Source(b, "bench/testdata/inspect_task.py"))
	testkit.Check(b, err)
	task := p.Write("inspect_task.py", source)
	command := func(tasks []string) *exec.Cmd {
		cases := writeLines(b, p, "loans.jsonl", len(tasks), func(i int) any { return testkit.M{"id": i + 1, "input": tasks[i]} })
		return p.Command(filepath.Join(bin, "inspect"), "eval", task, "-T", "url="+url, "-T", "cases="+cases, "--model", "none", "--max-samples", "64",
			"--display", "none", "--no-log-realtime", "--no-score-display", "--ctl-server", "false", "--log-buffer", strconv.Itoa(len(tasks)+1))
	}
	passed := func() int { return count(b, p.CLI(task, "logs").Exits(0).Stdout) }
	return &contender{name: inspectPackage, command: command, passed: passed}
}

func count(b *testing.B, text string) (n int) {
	if _, err := fmt.Sscan(text, &n); err != nil {
		b.Fatalf("%q is no count", text)
	}
	return n
}
