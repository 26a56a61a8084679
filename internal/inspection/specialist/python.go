package specialist

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"sync"

	"agentv/internal/inspection/outcome"
	"agentv/internal/plugin"
	"agentv/internal/record"
	"agentv/internal/value"
)

//go:embed host.py
var hostSource string

// Python runs the plant's own modules. Each has its own child process, so one that hangs or exits harms no other.
type Python struct {
	config plugin.Config

	mu       sync.Mutex
	children map[string]*plugin.Plugin
}

// NewPython starts nothing. config.Command is the interpreter.
func NewPython(config plugin.Config) *Python {
	config.Command = append(config.Command[:len(config.Command):len(config.Command)], "-c", hostSource)
	return &Python{config: config, children: map[string]*plugin.Plugin{}}
}

// Close ends the children.
func (p *Python) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var closing sync.WaitGroup
	for _, child := range p.children {
		closing.Go(func() { child.Close() })
	}
	closing.Wait()
}

func (p *Python) child(module string) *plugin.Plugin {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.children[module] == nil {
		p.children[module] = plugin.New(p.config)
	}
	return p.children[module]
}

func (p *Python) run(ctx context.Context, module string, agentContext map[string]any, h helpers) (map[string]any, error) {
	returned, err := p.call(ctx, "run", module, agentContext, h)
	output, isMapping := returned.(map[string]any)
	if err == nil && !isMapping {
		err = moduleFailure("TypeError", fmt.Sprintf("run(context) returned %s, not a mapping", value.Kind(returned)))
	}
	return output, err
}

// call and its helpers both answer with {"value": …} or {"raised": the exception's class, "message": …}.
func (p *Python) call(ctx context.Context, method, module string, agentContext map[string]any, h helpers) (any, error) {
	reply, err := p.child(module).Call(ctx, method, map[string]any{"module": module, "context": agentContext}, h.serve)
	if errors.Is(err, plugin.ErrTimeout) {
		return nil, &outcome.Failure{Type: "TimeoutError", Code: record.InfraTimeout, Message: fmt.Sprintf("%s %v", module, err)}
	}
	if err != nil {
		return nil, moduleFailure("ProcessError", fmt.Sprintf("Python (%s) %v", p.config.Command[0], err))
	}
	fields, _ := reply.(map[string]any)
	if class, raised := fields["raised"].(string); raised {
		return nil, moduleFailure(class, value.Text(fields["message"]))
	}
	return fields["value"], nil
}

func moduleFailure(class, message string) error {
	return &outcome.Failure{Type: class, Code: record.InfraSandboxFailure, Message: message}
}
