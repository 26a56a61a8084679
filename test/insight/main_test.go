// Package insight_test tests explain, report, compare and gate through the command line.
package insight_test

import (
	"strconv"
	"sync"
	"testing"

	"agentv/internal/cli"
	"agentv/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m, cli.Main) }

type M = testkit.M

// scripted starts an agent that knows a case by its first task, and gives that task's replies in turn. The last repeats.
func scripted(t *testing.T, scripts map[string][]any) string {
	var mu sync.Mutex
	left := map[any][]any{}
	return testkit.NewMock(t).On("POST /agent", func(r testkit.Request) any {
		mu.Lock()
		defer mu.Unlock()
		session := testkit.At(r.JSON, "session_id")
		if left[session] == nil {
			task, _ := testkit.At(r.JSON, "task_description").(string)
			left[session] = scripts[task]
		}
		reply := left[session][0]
		if len(left[session]) > 1 {
			left[session] = left[session][1:]
		}
		return reply
	}).URL + "/agent"
}

// trials runs a scenario for each entry of passes, which passes so many of its attempts.
func trials(t *testing.T, p *testkit.Project, attempts int, passes ...int) testkit.Run {
	t.Helper()
	var mu sync.Mutex
	var suite []M
	left := map[any]int{}
	for i, n := range passes {
		id := "t" + strconv.Itoa(i)
		suite, left[id] = append(suite, testkit.Scenario(id, id, testkit.Says("right"))), n
	}
	agent := testkit.NewMock(t).On("POST /agent", func(r testkit.Request) any {
		mu.Lock()
		defer mu.Unlock()
		task := testkit.At(r.JSON, "task_description")
		if left[task]--; left[task] >= 0 {
			return testkit.Final("right")
		}
		return testkit.Final("wrong")
	})
	return p.Run(suite, agent.URL+"/agent", "--attempts", strconv.Itoa(attempts))
}
