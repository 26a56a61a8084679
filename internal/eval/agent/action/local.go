package action

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
	"agentv/internal/plugin"
	"agentv/internal/record"
)

// Local connects to an agent that is a command. It starts for each turn, in the project root
// and with no shell, reads one line of JSON on standard input and writes its reply to standard output.
func Local(target agent.Target, shared agent.Shared) (agent.Agent, error) {
	if !target.Trusted {
		return nil, errors.New("a scenario or a request cannot name a command as its agent")
	}
	argv, err := plugin.Words(target.Endpoint)
	if err != nil {
		return nil, fmt.Errorf("the agent's command: %w", err)
	}
	p := &program{argv: argv, dir: shared.Project.Root, name: &url.URL{Scheme: "local", Opaque: argv[0]}, env: []string{}}
	for name, text := range shared.Project.Env {
		if !ownCredential(name) {
			p.env = append(p.env, name+"="+text)
		}
	}
	return newSpeaker(target, func(*agent.Case) exchange { return p.run })
}

// ownCredential tells the variables that guard the evidence, which the agent under test has no use for.
func ownCredential(name string) bool {
	return strings.HasPrefix(name, "AES_PRIVATE_KEY_") ||
		slices.Contains([]string{"AGENTV_DATABASE_URL", "SERVICE_API_KEY", "DASHBOARD_API_KEY"}, name)
}

type program struct {
	argv []string
	dir  string
	env  []string
	name *url.URL // for messages; the arguments may hold secrets
}

func (p *program) run(ctx context.Context, r request) (agent.Reply, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	stdout, stderr := boundedBuffer{overflow: stop}, new(plugin.Tail)
	command := plugin.Command(running, p.argv)
	command.Dir, command.Env = p.dir, p.env
	if r.mcpURL != "" {
		command.Env = append(slices.Clip(p.env), "AGENTV_MCP_URL="+r.mcpURL)
	}
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(append(r.body, '\n')), &stdout, stderr
	if err := command.Start(); err != nil {
		if ctx.Err() != nil {
			return agent.Reply{}, wire.Fault(ctx, p.name, err)
		}
		return agent.Reply{}, record.Faultf(record.Error, record.InfraSandboxFailure, "cannot start the agent: %v", err)
	}
	err := command.Wait()
	_ = command.Cancel() // whatever it left running; usually there is nothing
	var reply agent.Reply
	switch {
	case stdout.full:
		err = wire.Fault(ctx, p.name, httpclient.ErrTooLarge)
	case err != nil && ctx.Err() != nil:
		err = wire.Fault(ctx, p.name, err)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		err = record.Faultf(record.Error, record.InfraSandboxFailure, "the agent %s ended with %v", p.argv[0], err)
	default:
		if reply, err = decode(&httpclient.Response{URL: p.name, Body: stdout.kept}); err == nil {
			return reply, nil
		}
		err = fmt.Errorf("%w; standard output must hold the reply alone", err)
	}
	if complaint := stderr.String(); complaint != "" {
		err = fmt.Errorf("%w; its standard error ends: %s", err, complaint)
	}
	return reply, record.AsFault(err)
}

// boundedBuffer calls overflow, and keeps no more, past the limit of a reply.
type boundedBuffer struct {
	kept     []byte
	full     bool
	overflow func()
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.kept)+len(p) > httpclient.MaxBody {
		b.full = true
		b.overflow()
		return 0, httpclient.ErrTooLarge
	}
	b.kept = append(b.kept, p...)
	return len(p), nil
}
