package mcpworld_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/mcpworld"
	. "agentv/internal/testkit"
	"agentv/internal/value"
)

// echo returns each call's arguments, and fails the calls of any tool but "refund".
func echo(call agent.ToolCall) agent.ToolResult {
	return agent.ToolResult{Result: M{"tool": call.Name, "arguments": call.Arguments}, Failed: call.Name != "refund"}
}

func newServer(t *testing.T) *mcpworld.Server {
	t.Parallel()
	server := &mcpworld.Server{}
	t.Cleanup(server.Close)
	return server
}

func post(t *testing.T, url, params string) (int, string) {
	request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":`+params+`}`))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Error(err)
	}
	return response.StatusCode, string(body)
}

func TestAClientListsAndCallsTheTools(t *testing.T) {
	url, _, err := newServer(t).Serve([]agent.Tool{{Name: "refund", Parameters: M{"required": []any{"order"}}}, {Name: "any name!", Parameters: true}}, echo)
	Check(t, err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url}, nil)
	Check(t, err)
	defer session.Close()
	listed, err := session.ListTools(t.Context(), nil)
	Check(t, err)
	Equal(t, "schemas", []any{listed.Tools[0].InputSchema, listed.Tools[1].InputSchema}, []M{
		{"type": "object", "required": []string{"order"}, "properties": M{"order": M{}}}, {"type": "object", "properties": M{}},
	})
	for tool, fails := range map[string]bool{"refund": false, "invented": true} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: M{"order": "A1"}})
		Check(t, err)
		Equal(t, tool, []any{result.IsError, result.Content[0].(*mcp.TextContent).Text},
			[]any{fails, value.Text(M{"tool": tool, "arguments": M{"order": "A1"}})})
	}
}

func TestArgumentsReachTheWorldExactlyOrNotAtAll(t *testing.T) {
	url, _, err := newServer(t).Serve(nil, echo)
	Check(t, err)
	for params, want := range map[string]string{
		`{"name":"refund","arguments":{"id":9007199254740993}}`: `"id":9007199254740993`,
		`{"name":"refund"}`:                           `"tool":"refund"`,
		`{"name":"refund","arguments":[1]}`:           "must be a JSON object",
		`{"name":"refund","arguments":{"a":1,"a":2}}`: "no repeated key",
		`null`: "params",
	} {
		_, body := post(t, url, params)
		Contains(t, body, want)
	}
}

func TestEachURLLeadsToItsOwnCaseAndEndsWithIt(t *testing.T) {
	server := newServer(t)
	var cases sync.WaitGroup
	for i := range 20 {
		cases.Go(func() {
			own := fmt.Sprintf("case %d.", i)
			url, stop, err := server.Serve(nil, func(agent.ToolCall) agent.ToolResult { return agent.ToolResult{Result: own} })
			if err != nil {
				t.Error(err)
				return
			}
			_, body := post(t, url, `{"name":"refund"}`)
			Contains(t, body, own)
			guessed, _ := post(t, url[:len(url)-1], `{"name":"refund"}`)
			stop()
			late, _ := post(t, url, `{"name":"refund"}`)
			Equal(t, "statuses", []int{guessed, late}, []int{404, 404})
		})
	}
	cases.Wait()
	server.Close()
	if _, _, err := server.Serve(nil, echo); err == nil {
		t.Error("a closed server began to listen again")
	}
}
