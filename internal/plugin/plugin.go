// Package plugin runs a program as a kept-alive child process that speaks JSON lines.
//
// The host writes {"id": 1, "method": "…", "params": …} and the child answers {"id": 1, "result": …}
// or {"id": 1, "error": "…"}. Before it answers, the child may make requests of the same form to
// the host. Any other line that it prints is kept, with its standard error, for error messages.
// A child has one request at a time, so it needs no threads, and it ends when its input does.
package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// MaxLine bounds a line from a child.
const MaxLine = 16 << 20

// DefaultTimeout bounds a call unless Config says otherwise.
const DefaultTimeout = 30 * time.Second

// ErrTimeout reports a call that passed its time limit.
var ErrTimeout = errors.New("gave no answer within its time limit")

var errClosed = errors.New("has been closed")

// Refusal is an error that the child itself answered with. The child stays alive.
type Refusal struct{ Message string }

func (r *Refusal) Error() string { return r.Message }

// Config describes a plugin.
type Config struct {
	Command   []string      // the program and its arguments; no shell is involved
	Dir       string        // the working directory
	Env       []string      // NAME=value; nil inherits ours
	Timeout   time.Duration // for each call, start-up included; DefaultTimeout if zero
	Processes int           // how many children, started as needed, may serve calls side by side; 1 if zero
	Stderr    io.Writer     // optional: gets what the children print, from several goroutines
}

// Host answers a child's request during a call. Its context ends with the call's time limit.
type Host func(ctx context.Context, method string, params any) (result any, err error)

// Plugin is safe for concurrent use. A child that crashes or hangs is killed with its
// process group, fails only its own call, and is replaced on the next.
type Plugin struct {
	config Config
	slots  chan struct{}

	mu       sync.Mutex
	idle     []*child
	children map[*child]bool // nil once closed
}

// New starts nothing: the first call does.
func New(config Config) *Plugin {
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	return &Plugin{config: config, slots: make(chan struct{}, max(config.Processes, 1)), children: map[*child]bool{}}
}

// Call sends one request and returns its result, as a value of package value. host may be nil.
// The time limit starts once a child is free.
func (p *Plugin) Call(ctx context.Context, method string, params any, host Host) (any, error) {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	c, err := p.take()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, p.config.Timeout, fmt.Errorf("%w of %s", ErrTimeout, p.config.Timeout))
	defer cancel()
	spare := context.AfterFunc(ctx, c.kill)
	result, err := c.call(ctx, method, params, host)
	_, refused := errors.AsType[*Refusal](err)
	answered, spared := err == nil || refused, spare()
	p.release(c, answered && spared)
	switch {
	case answered:
		return result, err
	case !spared:
		err = context.Cause(ctx)
	case errors.Is(err, errEnded):
		err = fmt.Errorf("%w (%s)", err, c.command.ProcessState)
	}
	if output := c.output.String(); output != "" {
		err = fmt.Errorf("%w; its last output: %s", err, output)
	}
	return nil, err
}

func (p *Plugin) take() (*child, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.children == nil {
		return nil, errClosed
	}
	for len(p.idle) > 0 {
		c := p.idle[len(p.idle)-1]
		p.idle = p.idle[:len(p.idle)-1]
		if c.alive() {
			return c, nil
		}
		c.kill()
		delete(p.children, c)
	}
	c, err := start(p.config)
	if err != nil {
		return nil, fmt.Errorf("cannot start: %w", err)
	}
	p.children[c] = true
	return c, nil
}

func (p *Plugin) release(c *child, reusable bool) {
	if !reusable {
		c.kill()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if reusable {
		p.idle = append(p.idle, c)
	} else {
		delete(p.children, c)
	}
}

// Close ends the children's input, gives them a moment to exit, and kills what is left.
func (p *Plugin) Close() error {
	p.mu.Lock()
	children := p.children
	p.children, p.idle = nil, nil
	p.mu.Unlock()
	var stopping sync.WaitGroup
	for c := range children {
		stopping.Go(c.stop)
	}
	stopping.Wait()
	return nil
}
