package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/action"
	"agentv/internal/eval/agent/rest"
	"agentv/internal/eval/agent/routing"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/eval/scenario"
	"agentv/internal/plugin"
	"agentv/internal/record"
)

// sampleTask stands for a node's task in what Doctor shows would be sent.
const sampleTask = "(the task)"

// checkEntries builds the adapter of every routing entry, which contacts nothing.
func (a *App) checkEntries(router *routing.Router) error {
	var faults []error
	for _, name := range router.Names() {
		if _, err := a.withAgent(&EvalRequest{Trusted: true}, &scenario.Scenario{Capabilities: []string{name}}, nil); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", name, err))
		}
	}
	return errors.Join(faults...)
}

// withAgent sets up a scenario's agent as a run would, and calls use, if given. What it returns is masked.
func (a *App) withAgent(request *EvalRequest, s *scenario.Scenario, use func(agent.Agent, agent.Target, agent.Shared) (string, error)) (detail string, err error) {
	secrets := new(record.Secrets)
	set, err := a.newAgents(request, secrets, func(string) {})
	if err != nil {
		return "", err
	}
	defer set.close()
	connected, err := set.find(s)
	if err == nil && use != nil {
		target, shared := set.targets[0], set.untrusted
		if target.Trusted {
			shared = set.trusted
		}
		detail, err = use(connected, target, shared)
	}
	if err != nil {
		return "", errors.New(secrets.Mask(err.Error()))
	}
	return secrets.Mask(detail), nil
}

func (a *App) checkAgent(ctx context.Context, request *EvalRequest, d *Diagnosis) (string, error) {
	return a.withAgent(request, &scenario.Scenario{Source: "the agent"}, func(connected agent.Agent, target agent.Target, shared agent.Shared) (string, error) {
		name := routing.Describe(target)
		if prober, ok := connected.(interface{ Probe(context.Context) error }); ok {
			return name + " answers its handshake", prober.Probe(ctx)
		}
		switch target.Protocol {
		case "openapi":
			found, err := rest.Probe(ctx, target, shared, sampleTask)
			if err != nil {
				return "", err
			}
			if d.Handshake = &found; found.Problem != "" {
				return "", fmt.Errorf("a node with a task and no input_payload could not be sent: %s", found.Problem)
			}
			return name + " answers", nil
		case "local":
			return name + " can be started", a.findProgram(target.Endpoint)
		case "socket":
			return name + " accepts connections", a.dial(ctx, target.Endpoint)
		}
		endpoint, err := wire.New(target, shared)
		if err == nil {
			_, err = endpoint.Open(nil).Do(ctx, wire.Request{Method: http.MethodOptions})
		}
		return fmt.Sprintf("%s answers; tasks would go to it by the %s protocol", name, target.Protocol), err
	})
}

func (a *App) findProgram(commandLine string) error {
	argv, err := plugin.Words(commandLine)
	if err != nil {
		return err
	}
	program := argv[0]
	if !filepath.IsAbs(program) && filepath.Base(program) != program {
		program = filepath.Join(a.Project.Root, program)
	}
	_, err = exec.LookPath(program)
	return err
}

func (a *App) dial(ctx context.Context, endpoint string) error {
	address, err := action.ParseAddress(endpoint, a.Project.Root)
	if err != nil {
		return err
	}
	connection, err := new(net.Dialer).DialContext(ctx, address.Scheme, address.Opaque)
	if err != nil {
		return err
	}
	return connection.Close()
}
