package mcpworld

import (
	"context"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/framework"
	"agentv/internal/value"
)

const maxRequestBytes = 4 << 20

// toolbox is one case's MCP server. It is built on the first request, since most agents never make one.
type toolbox struct {
	tools   []agent.Tool
	build   sync.Once
	handler http.Handler

	mu   sync.Mutex
	call func(agent.ToolCall) agent.ToolResult // nil once the case has ended
}

func (t *toolbox) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.call = nil
}

func (t *toolbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	t.build.Do(func() {
		server := mcp.NewServer(&mcp.Implementation{Name: "agentv", Version: "1"},
			&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
		server.AddReceivingMiddleware(t.intercept)
		t.handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
			&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxRequestBytes})
	})
	t.handler.ServeHTTP(w, r)
}

// intercept stands in for the SDK's own table of tools, which would keep the call
// of an invented tool from the world, and panics on a schema that it dislikes.
func (t *toolbox) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, ok := request.(*mcp.CallToolRequest); ok && call.Params != nil {
			return t.makeCall(call.Params)
		}
		result, err := next(ctx, method, request)
		if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
			for _, tool := range t.tools {
				list.Tools = append(list.Tools, &mcp.Tool{
					Name: tool.Name, Description: tool.Description, InputSchema: framework.ArgumentsSchema(tool.Parameters),
				})
			}
		}
		return result, err
	}
}

func (t *toolbox) makeCall(params *mcp.CallToolParamsRaw) (mcp.Result, error) {
	var given any
	var err error
	if len(params.Arguments) > 0 {
		given, err = value.Parse(params.Arguments) // the SDK's own decoding would round large ids
	}
	arguments, isObject := given.(map[string]any)
	if err != nil || (given != nil && !isObject) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "the arguments must be a JSON object with no repeated key"}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.call == nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "the case has ended"}
	}
	made := t.call(agent.ToolCall{Name: params.Name, Arguments: arguments})
	result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: value.Text(made.Result)}}, IsError: made.Failed}
	if fields, ok := made.Result.(map[string]any); ok && !made.Failed {
		result.StructuredContent = fields
	}
	return result, nil
}
