// Package agent is the one interface behind which every protocol sits. Each has a sub-package.
package agent

import (
	"context"
	"net/http"

	"agentv/internal/config"
	"agentv/internal/httpclient"
	"agentv/internal/record"
)

// Agent lives as long as a run and is safe for concurrent use. One that holds resources is an io.Closer.
type Agent interface {
	// Open starts a case's conversation. It does no I/O.
	Open(c *Case) Conversation
}

// Preparer is an Agent with work to do once a run, such as a handshake, which no case's latency should count.
type Preparer interface {
	// Prepare is called before every case, and is cheap once done. Its faults come back from Send.
	Prepare(ctx context.Context)
}

// Conversation is one case's exchange with the agent. One that holds resources is an io.Closer.
type Conversation interface {
	// Send plays one turn, with any polling, within the context's deadline.
	// An error means that no usable reply came; it is a *record.Fault.
	Send(ctx context.Context, turn Turn) (Reply, error)
}

// Connect makes an Agent. It checks the target but does not contact it.
type Connect func(target Target, shared Shared) (Agent, error)

// Target is an agent as routing resolved it.
type Target struct {
	Protocol string
	Endpoint string // a URL, a socket address or a command line
	// Trusted is set when a flag, the environment or the routing registry named the agent.
	// Only then may it be a command, or get credentials from flags and the environment.
	Trusted bool
	// Options are the routing entry's keys over those of its metadata: payload_template, overrides, and so on.
	Options map[string]any
}

// Shared is what all the agents of a run use.
type Shared struct {
	Project config.Project
	// Client has the run's CA. Its client certificate is there only for a trusted target.
	Client *httpclient.Client
	Header http.Header // from --header; empty for a target that is not trusted
	// Secrets takes every credential that the agent is given or fetches.
	Secrets *record.Secrets
	// Notify tells the user something about the whole run. A repeated text is shown once.
	Notify func(text string)
}

// Case is what an agent may know of a case. It never holds the checks.
type Case struct {
	SessionID    string
	Metadata     map[string]any // the scenario's: overrides, auth, and so on
	SystemPrompt string
	Tools        []Tool
	// MCPURL serves the case's tools over MCP and returns their address. It is nil if there are none.
	MCPURL func() (string, error)
	Trace  *record.Trace
}

// Tool describes a declared tool to the agent.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	Parameters  any    `json:"parameters,omitzero"` // a JSON Schema
}

// TurnKind says what a turn brings to the agent.
type TurnKind int

// The kinds of turn.
const (
	Task        TurnKind = iota // a node's first turn
	ToolResults                 // the results of the calls in the last reply
	PauseReply                  // a person's reply to the last reply, which was a pause
	UserMessage                 // the simulated user's next words
	Again                       // the last turn once more, after a "processing" reply
)

// Turn is one message to the agent.
type Turn struct {
	Kind TurnKind
	Key  string // the idempotency key: a UUID fixed by run, case and turn
	// Text is the task, the reply or the user's words. For tool results it is their text form.
	Text    string
	Payload any // the node's input_payload, on each of its turns; nil if it has none
	Results []ToolResult
	// History is everything said before this turn. Later turns only append to it.
	History []Message
}

// Message is one entry of a case's history.
type Message struct {
	Role    string       `json:"role"` // "user", "assistant" or "tool"
	Content string       `json:"content,omitzero"`
	Calls   []ToolCall   `json:"tool_calls,omitempty"`
	Results []ToolResult `json:"tool_results,omitempty"`
}

// ToolCall is a call that the agent asks for.
type ToolCall struct {
	ID        string         `json:"id,omitzero"` // the agent's own, if it has one
	Name      string         `json:"tool"`
	Arguments map[string]any `json:"arguments"`
}

// ToolResult answers a ToolCall.
type ToolResult struct {
	ID     string `json:"id,omitzero"`
	Name   string `json:"tool"`
	Result any    `json:"result"`
	Failed bool   `json:"-"`
}

// Reply is an agent's reply, normalized.
type Reply struct {
	Action record.Action
	Rule   string // which rule decided the action, in words
	// Text is the answer, a pause's prompt or an error's message. A structured answer is its JSON.
	Text string
	// Values is set when the answer is structured: its scalar values as text, without keys
	// and without our own input echoed back. It is what contains and regex see; it may be empty but not nil.
	Values []string
	// Raw is the last reply as a value: parsed JSON, else its text.
	Raw any
	// RawRecorded says that Raw is the JSON body of the last http_response event, so it need not be stored again.
	RawRecorded bool
	HTTPStatus  int // 0 if the protocol has none

	Calls []ToolCall // to be made by the world
	// Reported are the calls that the agent says it made by itself.
	Reported []record.Call
	Tokens   record.Tokens

	// UnknownStatus is a status word that no rule knew, taken for a final answer.
	UnknownStatus string
	// Fault is set on an error action that is not the agent's own report of failure, such as HTTP 500.
	// It decides the case unless the node expects it with a check on action or http_status.
	Fault *record.Fault
}
