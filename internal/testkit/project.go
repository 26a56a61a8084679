// Package testkit drives agentv from outside in tests: scratch projects, its process, and loopback mocks.
package testkit

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"agentv/internal/value"
)

const asAgentv = "AGENTV_TEST_AS_MAIN"

// Main is the TestMain of a package that starts agentv. The test binary stands in for it,
// so the race detector covers the program too:
//
//	func TestMain(m *testing.M) { testkit.Main(m, cli.Main) }
func Main(m *testing.M, agentv func() int) {
	if os.Getenv(asAgentv) != "" {
		os.Exit(agentv())
	}
	os.Exit(m.Run())
}

// Patience bounds every wait. It is long because it only ends tests that have already failed.
const Patience = 3 * time.Minute

// Project is a scratch project root. agentv runs in it with Env and nothing else.
type Project struct {
	Root   string
	Binary string
	Env    map[string]string
	t      testing.TB
}

// NewProject returns an empty project.
func NewProject(t testing.TB) *Project {
	t.Helper()
	binary, err := os.Executable()
	Check(t, err)
	root := t.TempDir()
	return &Project{Root: root, Binary: binary, t: t, Env: map[string]string{
		asAgentv: "1", "PATH": os.Getenv("PATH"), "HOME": root, "GORACE": "halt_on_error=1 atexit_sleep_ms=0",
	}}
}

// With returns the same project with more variables, given as NAME=value.
func (p *Project) With(variables ...string) *Project {
	changed := *p
	changed.Env = maps.Clone(p.Env)
	for _, variable := range variables {
		name, text, _ := strings.Cut(variable, "=")
		changed.Env[name] = text
	}
	return &changed
}

// Path returns the full path of a file in the project.
func (p *Project) Path(name string) string { return filepath.Join(p.Root, name) }

// Write writes a string or bytes as they are, and anything else as JSON. It returns name.
func (p *Project) Write(name string, content any) string {
	p.t.Helper()
	Check(p.t, os.MkdirAll(filepath.Dir(p.Path(name)), 0o755))
	Check(p.t, os.WriteFile(p.Path(name), asBytes(content), 0o644))
	return name
}

func asBytes(content any) []byte {
	if raw, ok := content.([]byte); ok || content == nil {
		return raw
	}
	return []byte(value.Text(content))
}

// Read returns a file of the project.
func (p *Project) Read(name string) string {
	p.t.Helper()
	content, err := os.ReadFile(p.Path(name))
	Check(p.t, err)
	return string(content)
}

// Command prepares agentv with these arguments.
func (p *Project) Command(args ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), p.Binary, args...)
	command.Dir, command.WaitDelay = p.Root, time.Second
	for name, text := range p.Env {
		command.Env = append(command.Env, name+"="+text)
	}
	return command
}

// CLI runs agentv to its end.
func (p *Project) CLI(args ...string) Result {
	p.t.Helper()
	return p.Start(args...).Wait()
}

// Start starts agentv, and kills it when the test ends.
func (p *Project) Start(args ...string) *Process {
	p.t.Helper()
	return Start(p.t, p.Command(args...))
}

// Process is a program that a test started.
type Process struct {
	*os.Process
	t              testing.TB
	command        *exec.Cmd
	stdout, stderr lockedBuffer
	ended          chan struct{}
}

// Start starts any program, and kills it when the test ends.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, command: command, ended: make(chan struct{})}
	command.Stdout, command.Stderr, command.WaitDelay = &p.stdout, &p.stderr, time.Second
	Check(t, command.Start())
	p.Process = command.Process
	go func() {
		_ = command.Wait() // Wait reports the exit code
		close(p.ended)
	}()
	t.Cleanup(func() {
		p.Stop()
		if strings.Contains(p.stderr.String(), "WARNING: DATA RACE") {
			t.Errorf("%v:\n%s", command.Args, p.Output())
		}
	})
	return p
}

// Stop kills the process as kill -9 does, and waits for it.
func (p *Process) Stop() {
	_ = p.Kill() // it may have ended
	<-p.ended
}

// Ended reports whether the process has exited.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Output is all that the process has printed so far.
func (p *Process) Output() string { return p.stdout.String() + p.stderr.String() }

// Wait waits for the process to exit.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience):
		p.t.Fatalf("%v did not end:\n%s", p.command.Args, p.Output())
	}
	return Result{p.command.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String(), p.command.ProcessState, p.t}
}

// Result is how a process ended.
type Result struct {
	Exit           int
	Stdout, Stderr string
	State          *os.ProcessState
	t              testing.TB
}

// Exits ends the test unless the exit code is this one.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Exit != code {
		r.t.Fatalf("exit code %d, want %d:\n%s%s", r.Exit, code, r.Stdout, r.Stderr)
	}
	return r
}

// Prints fails the test unless the output holds each of these.
func (r Result) Prints(parts ...string) Result {
	r.t.Helper()
	Contains(r.t, r.Stdout+r.Stderr, parts...)
	return r
}

// JSON parses standard output.
func (r Result) JSON() any {
	r.t.Helper()
	return Parse(r.t, r.Stdout)
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// Need returns the path of another program. Without it the test skips, or fails under CI=true.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Lacks(t, program)
	}
	return path
}

// Lacks skips the test for want of something, or fails it under CI=true.
func Lacks(t testing.TB, what string) {
	t.Helper()
	message := fmt.Sprintf("this test needs %s, which .ci/run installs", what)
	if os.Getenv("CI") == "true" {
		t.Fatal(message)
	}
	t.Skip(message)
}

// Source returns the full path of a file in this repository.
func Source(t testing.TB, name string) string {
	t.Helper()
	dir, err := os.Getwd()
	Check(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, name)
		}
	}
	t.Fatal("no go.mod above the test's folder")
	return ""
}
