package action

import (
	"context"
	"testing"

	"agentv/internal/config"
	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/stream"
	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/testkit"
	"agentv/internal/value"
)

func TestOnlyATrustedTargetReachesTheMachine(t *testing.T) {
	t.Parallel()
	if _, err := Local(agent.Target{Endpoint: "./agent"}, agent.Shared{}); err == nil {
		t.Error("an untrusted target named a command")
	}
	if _, err := Socket(agent.Target{Endpoint: "unix:agent.sock"}, agent.Shared{}); err == nil {
		t.Error("an untrusted target named a unix socket")
	}
}

func TestAddresses(t *testing.T) {
	t.Parallel()
	for endpoint, want := range map[string]string{
		"tcp:localhost:1": "tcp:localhost:1", "tcp://[::1]:1": "tcp:[::1]:1", "127.0.0.1:1": "tcp:127.0.0.1:1",
		"unix:a.sock": "unix:/project/a.sock", "unix:///a.sock": "unix:/a.sock",
		"tcp:localhost": "", "unix:": "", "http://localhost:1": "", "": "",
	} {
		got := ""
		if address, err := ParseAddress(endpoint, "/project"); err == nil {
			got = address.String()
		}
		testkit.Equal(t, endpoint, got, want)
	}
}

func TestALocalCommandIsToldTheMCPAddress(t *testing.T) {
	t.Parallel()
	const address = "http://127.0.0.1:1/mcp/x"
	script := `read -r request; printf "{\"action\": \"final_answer\", \"summary\": \"%s\", \"request\": %s}" "$AGENTV_MCP_URL" "$request"`
	local, err := Local(agent.Target{Endpoint: testkit.Need(t, "sh") + " -c '" + script + "'", Trusted: true},
		agent.Shared{Project: config.Project{Root: t.TempDir()}})
	testkit.Check(t, err)
	conversation := local.Open(&agent.Case{MCPURL: func() (string, error) { return address, nil }})
	reply, err := conversation.Send(t.Context(), agent.Turn{Text: "Go."})
	testkit.Check(t, err)
	testkit.Equal(t, "addresses", []any{reply.Text, testkit.At(reply.Raw, "request.mcp_url")}, []string{address, address})

	expired, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, err = conversation.Send(expired, agent.Turn{Text: "Go."})
	testkit.Equal(t, "code", record.AsFault(err).Code, record.InfraTimeout)
}

func FuzzRequest(f *testing.F) {
	for _, seed := range []string{"", "plain", "\"\\\n\u2028", "\xff", `{"a": 1}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c := composer{played: &agent.Case{SessionID: text, SystemPrompt: text, Tools: []agent.Tool{{Name: text}, {Name: "b"}}}}
		turn := agent.Turn{Text: text, Payload: map[string]any{"a": text}}
		for range 3 {
			r, err := c.compose(turn)
			testkit.Check(t, err)
			sent := testkit.Parse(t, string(r.body))
			testkit.Equal(t, "text", testkit.At(sent, "task_description"), text)
			testkit.Equal(t, "history", testkit.At(sent, "history"), turn.History)
			testkit.Equal(t, "tools", testkit.At(sent, "tools"), c.played.Tools)
			testkit.Equal(t, "recorded session", testkit.At(testkit.Parse(t, string(r.recorded)), "session_id"), text)
			turn.History = append(turn.History, agent.Message{Role: "user", Content: text})
		}
	})
}

func FuzzReply(f *testing.F) {
	for _, seed := range []string{
		`{"action": "final_answer", "summary": {"a": [1]}}`, `{"action": "call_tool", "tool_name": "a", "tool_params": "{}"}`,
		`{"action": "call_multiple_tools", "tool_names": ["a", 1]}`, `{"error": {"message": "x"}}`, `{"content": null}`, `[`, ``,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		check := func(reply agent.Reply, err error) {
			calls := reply.Action == record.CallTool || reply.Action == record.CallMultipleTools
			if (err == nil) != (reply.Action != "") || calls != (len(reply.Calls) > 0) {
				t.Errorf("%q gave %s, %v", text, value.JSON(reply), err)
			}
		}
		address, _ := ParseAddress("localhost:1", "")
		check(decode(&httpclient.Response{URL: address, Body: []byte(text)}))
		var m merger
		if _, err := m.add(stream.Event{Data: text}); err == nil {
			check(interpret(m.reply(), 200))
		}
	})
}
