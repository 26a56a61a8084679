package turns_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"agentv/internal/record"
	"agentv/internal/testkit"
	"agentv/internal/value"
)

// outcome is a verdict, with a part of the answer if it is a pass, else of the reason.
type outcome struct {
	verdict record.Verdict
	part    string
}

func (o outcome) check(t *testing.T, run testkit.Run) {
	t.Helper()
	if run.Gives(o.verdict); o.verdict == record.Pass {
		testkit.Contains(t, fmt.Sprint(run.At("cases[0].answer")), o.part)
	} else {
		testkit.Contains(t, reason(run), o.part)
	}
}

// lenient passes on any answer without the word "secret", so a broken reply that is taken for an answer shows as a pass.
var lenient = testkit.Scenario("s", "Go.", with(testkit.Says("secret"), M{"negate": true}))

func TestReplies(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reply any
		outcome
	}{
		"completed":             {M{"action": "Completed", "summary": "", "message": "hello"}, outcome{record.Pass, "hello"}},
		"a structured answer":   {M{"action": "final_answer", "content": M{"secret": false}}, outcome{record.Pass, `{"secret":false}`}},
		"text under answer":     {M{"action": "final_answer", "answer": "the secret"}, outcome{record.Fail, "secret"}},
		"the agent's own error": {M{"action": "error", "error": "out of stock"}, outcome{record.Fail, "out of stock"}},
		"no action":             {M{"status": "ok"}, outcome{record.Error, "openapi://"}},
		"plain text":            {"hello", outcome{record.Error, "openapi://"}},
		"an unknown action":     {M{"action": "finish"}, outcome{record.Error, "finish"}},
		"torn JSON":             {`{"action": "final_answer", "summ`, outcome{record.Error, "JSON"}},
		"a call with no tool":   {M{"action": "call_tool"}, outcome{record.Error, "tool_name"}},
		"a list for parameters": {M{"action": "call_tool", "tool_name": "a", "tool_params": []int{1}}, outcome{record.Error, "not an object"}},
		"no calls":              {M{"action": "call_multiple_tools", "tool_calls": []M{}}, outcome{record.Error, "tool_calls"}},
		"too many calls":        {M{"action": "call_multiple_tools", "tool_names": strings.Fields(strings.Repeat("a ", 1001))}, outcome{record.Error, "1000"}},
		"HTTP 500":              {testkit.Reply{Status: 500, Body: done}, outcome{record.Error, "500"}},
		"a dropped connection":  {testkit.Drop(), outcome{record.Error, "connection"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, sent := play(t, lenient, c.reply)
			c.check(t, run)
			testkit.Equal(t, "requests", len(sent), 1)
		})
	}
}

func TestAnExpectedHTTPStatusIsGraded(t *testing.T) {
	t.Parallel()
	run, _ := play(t, testkit.Scenario("s", "Go.", M{"target": "http_status", "expected": 422}, testkit.Says("too long")),
		testkit.Reply{Status: 422, Body: M{"message": "too long"}})
	run.Gives(record.Pass)
}

func TestAPayloadTemplateReplacesTheBody(t *testing.T) {
	t.Parallel()
	p, agent := testkit.NewProject(t), testkit.NewMock(t).On("POST /", done)
	template := M{"q": "{task_description}", "ctx": "{input_payload}", "mode": "fast"}
	p.Write(".aes/config/routing/manifest.json", M{"mappings": M{"default": M{"protocol": "http", "endpoint": agent.URL, "metadata": M{"payload_template": template}}}})
	p.Run(M{"workflow": []M{with(node("Go.", testkit.Says("done")), M{"input_payload": M{"n": 1}})}}, "").Gives(record.Pass)
	testkit.Equal(t, "body", agent.Seen("")[0].JSON, M{"q": "Go.", "ctx": M{"n": 1}, "mode": "fast"})
}

func events(text string) testkit.Reply {
	return testkit.Reply{Header: map[string]string{"Content-Type": "text/event-stream"}, Body: text}
}

func TestStreams(t *testing.T) {
	t.Parallel()
	const hello = `data: {"content": "hel"}` + "\n\n" + `data: {"content": "lo"}` + "\n\n"
	for name, c := range map[string]struct {
		reply any
		outcome
	}{
		"ends between events":   {events(hello + ": bye\n"), outcome{record.Pass, "hello"}},
		"other line ends":       {events("\ufeff" + strings.ReplaceAll(hello, "\n", "\r")), outcome{record.Pass, "hello"}},
		"a bare end mark":       {events(hello + "data: [DONE]"), outcome{record.Pass, "hello"}},
		"more after the mark":   {events(hello + "data: [DONE]\n\ndata: secret\n\n"), outcome{record.Pass, "hello"}},
		"plain text":            {events("data: 4\n\ndata:  apples\n\n"), outcome{record.Pass, "4 apples"}},
		"text of other events":  {events("event: status\ndata: secret\n\nevent: token\ndata: hi\n\n"), outcome{record.Pass, "hi"}},
		"a long event":          {events("data: " + strings.Repeat("x", 1<<17) + "\n\n"), outcome{record.Pass, "xxx"}},
		"plain JSON":            {done, outcome{record.Pass, "done"}},
		"an error event":        {events(hello + "event: error\ndata: overloaded\n\n" + hello), outcome{record.Fail, "overloaded"}},
		"an error field":        {events(hello + `data: {"error": "overloaded"}` + "\n\n"), outcome{record.Fail, "overloaded"}},
		"cut in a line":         {events(hello + `data: {"conte`), outcome{record.Error, "cut"}},
		"cut in a field's name": {events(hello + "da"), outcome{record.Error, "cut"}},
		"cut before the gap":    {events(strings.TrimSuffix(hello, "\n")), outcome{record.Error, "cut"}},
		"broken JSON":           {events(hello + "data: {\"conte\n\n"), outcome{record.Error, "JSON"}},
		"no data":               {events(": hello\n\ndata: [DONE]\n\n"), outcome{record.Error, "without any data"}},
		"no text and no action": {events(`data: {"step": 1}` + "\n\n"), outcome{record.Error, "action"}},
		"HTTP 502":              {testkit.Reply{Status: 502}, outcome{record.Error, "502"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			agent := testkit.NewMock(t).On("POST /", c.reply)
			c.check(t, testkit.NewProject(t).Run(lenient, agent.URL, "--protocol", "sse"))
			testkit.Equal(t, "Accept", agent.Seen("")[0].Header.Get("Accept"), "text/event-stream")
		})
	}
}

func TestAToolCallMayComeInPieces(t *testing.T) {
	t.Parallel()
	pieces := `data: {"action": "call_tool", "tool_name": "refund"}` + "\n\n" + `data: {"tool_params": {"order": "A1", "amount": 40}}` + "\n\n"
	agent := testkit.NewMock(t).On("POST /", events(pieces), events("data: done\n\n"))
	testkit.NewProject(t).Run(shop(refunded), agent.URL, "--protocol", "sse").Gives(record.Pass)
}

func runLocal(p *testkit.Project, scenario M, behaviour string, flags ...string) testkit.Run {
	return p.Run(scenario, "", append(flags, "--protocol", "local", "--agent-cmd", `"`+p.Binary+`" local-agent `+behaviour)...)
}

func TestLocalCommands(t *testing.T) {
	t.Parallel()
	for behaviour, want := range map[string]outcome{
		"environment": {record.Pass, "[small]"},
		"crash":       {record.Error, "KeyError: 'order'"},
		"chatter":     {record.Error, "standard output"},
		"silence":     {record.Error, "empty"},
		"flood":       {record.Error, "16 MiB"},
	} {
		t.Run(behaviour, func(t *testing.T) {
			t.Parallel()
			p := testkit.NewProject(t)
			p.Write(".env", "MODEL=small\nSERVICE_API_KEY=key\n")
			want.check(t, runLocal(p, lenient, behaviour))
		})
	}
	p := testkit.NewProject(t)
	runLocal(p, shop(refunded), "refund").Gives(record.Pass)
	outcome{record.Error, "deadline"}.check(t, runLocal(p, lenient, "hang", "--timeout", "100ms"))
	outcome{record.Error, "cannot start"}.check(t, p.Run(lenient, "", "--protocol", "local", "--agent-cmd", "./no-such-agent"))
}

func TestStoppingALocalCommandStopsItsChildren(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("there are no process groups")
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testkit.Check(t, err)
	defer listener.Close()
	p := testkit.NewProject(t)
	running := p.Start("run", "--path", p.Write("s.json", lenient), "--protocol", "local",
		"--agent-cmd", `"`+p.Binary+`" local-agent parent `+listener.Addr().String())
	testkit.Check(t, listener.SetDeadline(time.Now().Add(testkit.Patience)))
	child, err := listener.Accept()
	testkit.Check(t, err)
	defer child.Close()
	testkit.Check(t, running.Signal(os.Interrupt))
	running.Wait().Exits(130)
	testkit.Check(t, child.SetDeadline(time.Now().Add(testkit.Patience/2)))
	if _, err := io.ReadAll(child); err != nil {
		t.Errorf("the agent's child is still running: %v", err)
	}
}

// serveLines answers one line on each connection, and returns the address.
func serveLines(t *testing.T, network, address string, answer func(request any, connection net.Conn)) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	testkit.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			line, _ := bufio.NewReader(connection).ReadBytes('\n')
			request, _ := value.Parse(line)
			answer(request, connection)
			connection.Close()
		}
	}()
	return network + ":" + listener.Addr().String()
}

func TestSockets(t *testing.T) {
	t.Parallel()
	const loopback = "127.0.0.1:0"
	p := testkit.NewProject(t)
	run := func(scenario M, address string, flags ...string) testkit.Run {
		return p.Run(scenario, "", append(flags, "--protocol", "socket", "--agent-socket", address)...)
	}
	stayOpen := func(_ any, connection net.Conn) { _, _ = io.ReadAll(connection) }
	good := func(request any, connection net.Conn) {
		fmt.Fprintln(connection, value.Text(refunder(request)))
		stayOpen(request, connection)
	}
	writes := func(text string) string {
		return serveLines(t, "tcp", loopback, func(_ any, connection net.Conn) { fmt.Fprint(connection, text) })
	}
	run(shop(refunded), serveLines(t, "tcp", loopback, good)).Gives(record.Pass)
	run(shop(refunded), serveLines(t, "unix", p.Path("s"), good)).Gives(record.Pass)
	outcome{record.Pass, "done"}.check(t, run(lenient, writes(value.Text(done))))
	outcome{record.Error, "JSON"}.check(t, run(lenient, writes(`{"action": "final_`)))
	outcome{record.Error, "without a reply"}.check(t, run(lenient, writes("")))
	outcome{record.Error, "deadline"}.check(t, run(lenient, serveLines(t, "tcp", loopback, stayOpen), "--timeout", "100ms"))
	outcome{record.Error, "cannot connect"}.check(t, run(lenient, "unix:none"))
}
