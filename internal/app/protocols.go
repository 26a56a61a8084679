package app

import (
	"agentv/internal/eval"
	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/a2a"
	"agentv/internal/eval/agent/action"
	"agentv/internal/eval/agent/chat"
	"agentv/internal/eval/agent/crewai"
	"agentv/internal/eval/agent/langgraph"
	"agentv/internal/eval/agent/rest"
	"agentv/internal/eval/mcpworld"
)

// protocols maps each name that --protocol takes to its adapter.
func protocols() map[string]agent.Connect {
	return map[string]agent.Connect{
		"openapi": rest.Connect,
		"http":    action.HTTP,
		"sse":     action.SSE,
		"local":   action.Local,
		"socket":  action.Socket,

		"langgraph": langgraph.Connect,
		"crewai":    crewai.Connect,
		"a2a":       a2a.Connect,

		"openai":    chat.Connect,
		"ollama":    chat.Connect,
		"gemini":    chat.Connect,
		"claude":    chat.Connect,
		"anthropic": chat.Connect,
		"grok":      chat.Connect,
		"xai":       chat.Connect,
	}
}

// newToolServer returns what serves a run's worlds to agents, and how to stop it.
func newToolServer() (eval.ToolServer, func()) {
	server := &mcpworld.Server{}
	return server, server.Close
}
