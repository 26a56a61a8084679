package plugin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"agentv/internal/value"
)

// grace is how long a child has to exit, and its output to drain.
const grace = time.Second

var errEnded = errors.New("ended without an answer")

type child struct {
	command *exec.Cmd
	cancel  context.CancelFunc // kills the group
	input   io.WriteCloser
	stdout  *os.File
	lines   *bufio.Scanner
	output  Tail
	exited  chan struct{}
	lastID  int64
}

func start(config Config) (*child, error) {
	if len(config.Command) == 0 {
		return nil, errors.New("the command is empty")
	}
	// Unlike StdoutPipe, this one can still be read after the child has exited.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childStdout.Close()
	ctx, cancel := context.WithCancel(context.Background())
	c := &child{command: Command(ctx, config.Command), cancel: cancel, stdout: stdout, exited: make(chan struct{})}
	c.output.copy = config.Stderr
	c.command.Dir, c.command.Env, c.command.Stdout, c.command.Stderr = config.Dir, config.Env, childStdout, &c.output
	if c.input, err = c.command.StdinPipe(); err == nil {
		err = c.command.Start()
	}
	if err != nil {
		cancel()
		stdout.Close()
		return nil, err
	}
	c.lines = bufio.NewScanner(stdout)
	c.lines.Buffer(nil, MaxLine)
	go func() {
		_ = c.command.Wait()   // ProcessState says how it ended
		_ = c.command.Cancel() // what it started may outlive it and hold its pipes
		close(c.exited)
	}()
	return c, nil
}

// Command prepares a program in a process group of its own, all of which is killed when ctx ends.
func Command(ctx context.Context, argv []string) *exec.Cmd {
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.WaitDelay = grace
	isolate(command)
	return command
}

func (c *child) alive() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

// kill returns once the child is gone. It may be called again.
func (c *child) kill() {
	c.cancel()
	c.input.Close()
	<-c.exited
	c.stdout.Close()
}

func (c *child) stop() {
	c.input.Close()
	select {
	case <-c.exited:
	case <-time.After(grace):
	}
	c.kill()
}

// send ignores a broken pipe, since the next read tells more of what happened.
func (c *child) send(message map[string]any) {
	_, _ = c.input.Write(append(value.JSON(message), '\n'))
}

func (c *child) call(ctx context.Context, method string, params any, host Host) (any, error) {
	c.lastID++
	c.send(map[string]any{"id": c.lastID, "method": method, "params": params})
	for c.lines.Scan() {
		line := c.lines.Bytes()
		parsed, err := value.Parse(line)
		if err != nil && (strings.HasPrefix(string(line), `{"id"`) || strings.HasPrefix(string(line), `{"result"`)) {
			return nil, fmt.Errorf("answered with a line that is not JSON: %w", err)
		}
		message, _ := parsed.(map[string]any)
		result, hasResult := message["result"]
		asked, isRequest := message["method"].(string)
		switch {
		case isRequest && message["id"] != nil:
			c.send(serve(ctx, host, message["id"], asked, message["params"]))
		case !hasResult && message["error"] == nil:
			fmt.Fprintf(&c.output, "%s\n", line)
		case !value.Equal(message["id"], c.lastID):
			return nil, fmt.Errorf("answered request %d with the id %.40s", c.lastID, value.JSON(message["id"]))
		case message["error"] != nil:
			return nil, &Refusal{value.Text(message["error"])}
		default:
			return result, nil
		}
	}
	if errors.Is(c.lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("wrote a line longer than the limit of %d MiB", MaxLine>>20)
	}
	c.stop() // its output may close a moment before it exits with a code worth showing
	return nil, errEnded
}

func serve(ctx context.Context, host Host, id any, method string, params any) map[string]any {
	if host == nil {
		return map[string]any{"id": id, "error": "the host takes no requests"}
	}
	result, err := host(ctx, method, params)
	if err != nil {
		return map[string]any{"id": id, "error": err.Error()}
	}
	return map[string]any{"id": id, "result": result}
}

const tailBytes = 1000

// Tail keeps the end of what a process prints, for an error message. The zero value is ready.
type Tail struct {
	copy io.Writer

	mu   sync.Mutex
	kept []byte
	cut  bool
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.copy != nil {
		_, _ = t.copy.Write(p) // a broken log must not break the child
	}
	t.cut = t.cut || len(t.kept)+len(p) > tailBytes
	t.kept = append(t.kept, p[max(0, len(p)-tailBytes):]...)
	t.kept = t.kept[max(0, len(t.kept)-tailBytes):]
	return len(p), nil
}

// String leaves out a first word that was cut, since masking would not know the rest of a secret.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	words := strings.Fields(strings.ToValidUTF8(string(t.kept), "?"))
	if t.cut && len(words) > 0 {
		words[0] = "…"
	}
	return strings.Join(words, " ")
}
