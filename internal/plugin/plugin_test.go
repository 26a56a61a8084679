package plugin_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"agentv/internal/plugin"
	. "agentv/internal/testkit"
	"agentv/internal/value"
)

// The test binary is its own plugin.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "child":
		serve()
	case "deaf":
		time.Sleep(Patience)
	case "grandchild":
		connection, _ := net.Dial("tcp", os.Args[1])
		time.Sleep(Patience)
		connection.Close()
	default:
		os.Exit(m.Run())
	}
}

func serve() {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		request, _ := value.Parse(lines.Bytes())
		reply := M{"id": At(request, "id"), "result": os.Getpid()}
		switch At(request, "method") {
		case "chatter":
			fmt.Println("loading...\n{\"level\": \"info\"}")
		case "ask":
			fmt.Println(value.Text(M{"id": "q", "method": "double", "params": At(request, "params")}))
			lines.Scan()
			reply["result"], _ = value.Parse(lines.Bytes())
		case "refuse":
			reply["error"] = "no such column"
		case "crash":
			fmt.Fprintln(os.Stderr, strings.Repeat("noise ", 10000), "out of cheese")
			os.Exit(7)
		case "spawn and hang":
			grandchild := exec.Command(os.Args[0], value.Text(At(request, "params")))
			grandchild.Env, grandchild.Stdout = []string{"ROLE=grandchild"}, os.Stdout
			_ = grandchild.Run()
		case "hang":
			time.Sleep(Patience)
		case "flood":
			reply["result"] = strings.Repeat("x", plugin.MaxLine)
		case "wrong id":
			reply["id"] = 99
		case "nan":
			fmt.Println(`{"id": 1, "result": NaN}`)
		}
		fmt.Println(value.Text(reply))
	}
}

func start(t *testing.T, config plugin.Config) *plugin.Plugin {
	t.Parallel()
	config.Command, config.Env = []string{os.Args[0]}, []string{"ROLE=child", "GORACE=atexit_sleep_ms=0"}
	if config.Timeout == 0 {
		config.Timeout = Patience
	}
	p := plugin.New(config)
	t.Cleanup(func() { p.Close() })
	return p
}

func pid(t *testing.T, p *plugin.Plugin) any {
	t.Helper()
	result, err := p.Call(t.Context(), "chatter", nil, nil)
	Check(t, err)
	return result
}

func TestAChildIsKeptUntilItBreaksTheProtocol(t *testing.T) {
	p := start(t, plugin.Config{})
	for _, row := range []struct {
		method, complaint string
		kept              bool
	}{
		{"refuse", "no such column", true},
		{"crash", "(exit status 7); its last output: … noise", false},
		{"crash", "out of cheese", false},
		{"flood", "limit of 16 MiB", false},
		{"wrong id", "with the id 99", false},
		{"nan", "not JSON", false},
	} {
		before := pid(t, p)
		_, err := p.Call(t.Context(), row.method, nil, nil)
		Contains(t, fmt.Sprint(err), row.complaint)
		Equal(t, "the same child after "+row.method, pid(t, p) == before, row.kept)
	}
}

func TestAHangEndsAtTheTimeLimit(t *testing.T) {
	p := start(t, plugin.Config{Timeout: 100 * time.Millisecond})
	if _, err := p.Call(t.Context(), "hang", nil, nil); !errors.Is(err, plugin.ErrTimeout) {
		t.Errorf("got %v, want a time-out", err)
	}
}

func TestAChildThatNeverReadsEndsAtTheTimeLimit(t *testing.T) {
	t.Parallel()
	p := plugin.New(plugin.Config{Command: []string{os.Args[0]}, Env: []string{"ROLE=deaf"}, Timeout: 100 * time.Millisecond})
	defer p.Close()
	if _, err := p.Call(t.Context(), "score", strings.Repeat("x", 1<<20), nil); !errors.Is(err, plugin.ErrTimeout) {
		t.Errorf("got %v, want a time-out", err)
	}
}

func TestWhatAChildStartedEndsWithIt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no process groups")
	}
	p := start(t, plugin.Config{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	var calling sync.WaitGroup
	calling.Go(func() {
		_, err := p.Call(ctx, "spawn and hang", listener.Addr().String(), nil)
		Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	})
	connection, err := listener.Accept()
	cancel()
	calling.Wait()
	Check(t, err)
	Check(t, connection.SetDeadline(time.Now().Add(Patience/2)))
	if _, err := connection.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the grandchild lives on")
	}
	pid(t, p)
}

func TestCallsRunSideBySideAndReachTheHost(t *testing.T) {
	const processes = 3
	p := start(t, plugin.Config{Processes: processes})
	var arrived, calling sync.WaitGroup
	arrived.Add(processes)
	for n := range processes {
		calling.Go(func() {
			result, err := p.Call(t.Context(), "ask", n, func(_ context.Context, _ string, params any) (any, error) {
				arrived.Done()
				arrived.Wait()
				return 2 * params.(int64), nil
			})
			Equal(t, "answer", []any{result, err}, []any{M{"id": "q", "result": 2 * n}, nil})
		})
	}
	calling.Wait()
	p.Close()
	_, err := p.Call(t.Context(), "chatter", nil, nil)
	Contains(t, fmt.Sprint(err), "closed")
}

func TestWords(t *testing.T) {
	t.Parallel()
	for line, want := range map[string][]string{
		`python3  "my metrics.py" --name='a "b"' ""`: {"python3", "my metrics.py", `--name=a "b"`, ""},
		`C:\tools\run.exe a\ b "say \"hi\"" $HOME *`: {`C:\tools\run.exe`, "a b", `say "hi"`, "$HOME", "*"},
		`dir C:\`:    {"dir", `C:\`},
		`open "door`: nil,
		` `:          nil,
	} {
		got, err := plugin.Words(line)
		Equal(t, line, []any{got, err != nil}, []any{want, want == nil})
	}
}

func FuzzWords(f *testing.F) {
	f.Add(`a "b c\" \`)
	f.Fuzz(func(t *testing.T, text string) {
		word := strings.ReplaceAll(string([]rune(text)), "'", "")
		if got, err := plugin.Words("run '" + word + "'"); err != nil || len(got) != 2 || got[1] != word {
			t.Errorf("%q in quotes gives %q, %v", word, got, err)
		}
	})
}
