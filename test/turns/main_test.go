// Package turns_test plays multi-turn cases through the command line.
package turns_test

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"agentv/internal/cli"
	"agentv/internal/testkit"
	"agentv/internal/value"
)

// The test binary is also the local agent, when its first argument says so.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "local-agent" {
		os.Exit(localAgent(os.Args[2]))
	}
	testkit.Main(m, cli.Main)
}

func localAgent(behaviour string) int {
	line, _ := bufio.NewReader(os.Stdin).ReadBytes('\n')
	request, _ := value.Parse(line)
	switch behaviour {
	case "refund":
		fmt.Println(value.Text(refunder(request)))
	case "environment":
		fmt.Println(value.Text(testkit.Final("[" + os.Getenv("MODEL") + os.Getenv("SERVICE_API_KEY") + "]")))
	case "crash":
		fmt.Println(value.Text(testkit.Final("done")))
		fmt.Fprintln(os.Stderr, "KeyError: 'order'")
		return 7
	case "chatter":
		fmt.Println("loading the model...\n" + value.Text(testkit.Final("done")))
	case "flood":
		for {
			fmt.Print(strings.Repeat("x", 1<<16))
		}
	case "parent":
		_ = exec.Command(os.Args[0], "local-agent", "child", os.Args[3]).Run() // it ends only when killed
	case "child":
		if connection, err := net.Dial("tcp", os.Args[3]); err == nil {
			_, _ = io.ReadAll(connection) // the test sees it close when this process dies
		}
	case "hang":
		time.Sleep(testkit.Patience)
	}
	return 0
}

type M = testkit.M

var (
	lookup   = testkit.CallTool("lookup", M{"order": "A1"})
	refund   = testkit.CallTool("refund", M{"order": "A1", "amount": 40})
	done     = testkit.Final("done")
	refunded = M{"target": "state", "property": "orders.A1.refunded", "expected": 40}
)

// refunder refunds the order, and then says that it is done.
func refunder(request any) any {
	if testkit.At(request, "tool_results") == nil {
		return refund
	}
	return done
}

func with(scenario, more M) M {
	merged := maps.Clone(scenario)
	maps.Copy(merged, more)
	return merged
}

func node(task string, checks ...M) M { return M{"task_description": task, "expected_outcome": checks} }

func shop(checks ...M) M {
	return with(testkit.Scenario("shop", "Refund A1.", checks...), M{
		"initial_state": M{"orders": M{"A1": M{"total": 40, "refunded": 0}}, "paid": false},
		"tools": M{
			"lookup": M{"description": "Find an order.", "output": M{"total": "{{ state.orders[args.order].total }}"}},
			"refund": M{
				"parameters": M{"type": "object", "required": []string{"order", "amount"}},
				"responses":  []M{{"when": "args.amount > state.orders[args.order].total", "error": "more than was paid"}},
				"output":     M{"message": "sent {{ args.amount }}"},
				"state_changes": []M{
					{"path": "orders.{{ args.order }}.refunded", "value": "{{ args.amount }}"},
					{"path": "paid", "value": true},
				},
			},
		},
	})
}

// play runs a scenario against scripted replies, and returns the requests' bodies too.
func play(t *testing.T, scenario M, replies ...any) (testkit.Run, []any) {
	t.Helper()
	agent := testkit.NewMock(t).On("POST /agent", replies...)
	run := testkit.NewProject(t).Run(scenario, agent.URL+"/agent")
	var sent []any
	for _, request := range agent.Seen("") {
		sent = append(sent, request.JSON)
	}
	return run, sent
}

func each(items []any, path string) []any {
	parts := []any{}
	for _, item := range items {
		parts = append(parts, testkit.At(item, path))
	}
	return parts
}

func cases(run testkit.Run) []any {
	all, _ := run.At("cases").([]any)
	return all
}

func reason(run testkit.Run) string { return fmt.Sprint(run.At("cases[0].reason")) }
