package app

import (
	"agentv/internal/eval"
	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/action"
	"agentv/internal/eval/agent/rest"
)

// protocols maps each name that --protocol takes to its adapter.
func protocols() map[string]agent.Connect {
	return map[string]agent.Connect{
		"openapi": rest.Connect,
		"http":    action.HTTP,
		"sse":     action.SSE,
		"local":   action.Local,
		"socket":  action.Socket,
	}
}

// newToolServer returns what serves a run's worlds to agents, and how to stop it.
func newToolServer() (eval.ToolServer, func()) { return nil, func() {} }
