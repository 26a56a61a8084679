package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"agentv/internal/testkit"
	"agentv/internal/value"
)

// ledgerScenario has a tool that writes into a state of about 100 bytes a row.
func ledgerScenario(rows, calls int) testkit.M {
	accounts := testkit.M{}
	for i := range rows {
		accounts["a"+strconv.Itoa(i)] = testkit.M{"balance": 0, "note": strings.Repeat("x", 70)}
	}
	scenario := testkit.Scenario("ledger", "Keep paying in.", testkit.M{"target": "state", "property": "accounts.a0.balance", "expected": calls})
	scenario["max_turns"], scenario["initial_state"] = calls+1, testkit.M{"accounts": accounts}
	scenario["policies"] = testkit.M{"deposit": testkit.M{"max_limit": 5, "deny": "args.account not in state.accounts"}}
	scenario["tools"] = testkit.M{"deposit": testkit.M{
		"parameters": testkit.M{"type": "object", "required": []string{"account", "amount"}},
		"output":     "{{ state.accounts[args.account] }}",
		"state_changes": []testkit.M{
			{"path": "accounts.{{ args.account }}.balance", "value": "{{ state.accounts[args.account].balance + args.amount }}"},
		},
	}}
	return scenario
}

// turnsCost is what one case took: seconds of CPU, bytes sent to the agent, and bytes of record.
type turnsCost struct{ cpu, sent, stored float64 }

func playLedger(b *testing.B, rows, calls, cases int) turnsCost {
	var sent atomic.Int64
	deposit, done := value.JSON(testkit.CallTool("deposit", testkit.M{"account": "a0", "amount": 1})), value.JSON(testkit.Final("done"))
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent.Add(int64(len(body)))
		reply := deposit
		if bytes.Count(body, []byte(`"role":"assistant"`)) >= calls {
			reply = done
		}
		_, _ = w.Write(reply) // a lost reply fails the run
	}))
	defer agent.Close()
	const samples = 3
	var p *testkit.Project
	cpu := median(samples, func() float64 {
		p = newProject(b)
		return measure(b, 0, p.Command("run", "--path", p.Write("ledger.json", ledgerScenario(rows, calls)), "--agent", agent.URL,
			"--attempts", strconv.Itoa(cases), "--concurrency", "8", "--run-id", "ledger")).cpu
	})
	p.CLI("export", "--run-id", "ledger", "--output", "bundle").Exits(0)
	stored, err := os.Stat(p.Path("bundle/cases.jsonl"))
	testkit.Check(b, err)
	n := float64(cases)
	return turnsCost{cpu / n, float64(sent.Load()) / samples / n, float64(stored.Size()) / n}
}

func BenchmarkTurns(b *testing.B) {
	// Each request holds the history, so the bytes sent grow with the square of the turns.
	// The CPU for each byte must not rise, and the record must grow only with the turns.
	b.Run("history", func(b *testing.B) {
		short := playLedger(b, 1, 10, 400)
		b.ReportMetric(1e6*short.cpu/11, "µs/turn")
		for _, calls := range []int{100, 1000} {
			long := playLedger(b, 1, calls, 4000/calls)
			b.ReportMetric(long.cpu/long.sent/(short.cpu/short.sent), fmt.Sprintf("cpu-per-byte-%d/10", calls))
			b.ReportMetric(long.stored/float64(calls)/(short.stored/10), fmt.Sprintf("stored-per-turn-%d/10", calls))
		}
	})
	// What 200 more turns cost must not depend on the size of the state.
	b.Run("1 MB state", func(b *testing.B) {
		more := func(rows int) turnsCost {
			few, many := playLedger(b, rows, 1, 30), playLedger(b, rows, 201, 30)
			return turnsCost{cpu: many.cpu - few.cpu, stored: many.stored - few.stored}
		}
		small, large := more(1), more(10_000)
		b.ReportMetric(large.cpu/small.cpu, "cpu-per-turn/small")
		b.ReportMetric(large.stored/small.stored, "stored-per-turn/small")
	})
}
