package record

import (
	"encoding/json/jsontext"
	"slices"
	"sync"
	"time"
)

// EventKind names what happened.
type EventKind string

// The kinds of event, each with the fields that it sets.
const (
	AgentRequest     EventKind = "agent_request"      // Turn, Text (none when it only returns tool results)
	AgentResponse    EventKind = "agent_response"     // Turn, Action, Text, Values, Result (the raw reply), Rule, Name (an unknown status), Status, DurationMS, Error
	HTTPRequest      EventKind = "http_request"       // Method, URL, Headers, Body or Text, Omitted
	HTTPResponse     EventKind = "http_response"      // Status, Headers, Body or Text, Error, DurationMS
	ToolCall         EventKind = "tool_call"          // Tool, Arguments, Reported
	ToolResult       EventKind = "tool_result"        // Tool, Call, Result, Error, Code, Paths
	WorldStateChange EventKind = "world_state_change" // Call, Path, Value
	HITLPause        EventKind = "hitl_pause"         // Text
	HITLResume       EventKind = "hitl_resume"        // Text, Rule (who answered)
	Evaluation       EventKind = "evaluation"         // Checks
	Step             EventKind = "step"               // Name, Text, DurationMS, Error: a stage inside an agent or an inspection
	Note             EventKind = "note"               // Text
	ErrorEvent       EventKind = "error"              // Error, Code, Verdict
)

// Event is one step of a case.
type Event struct {
	Kind EventKind `json:"event"`
	Seq  int       `json:"_seq"`  // its index among the case's events
	AtMS float64   `json:"at_ms"` // since the case started
	Node string    `json:"node,omitzero"`
	Turn int       `json:"turn,omitzero"` // within the node, from 1

	Name       string   `json:"name,omitzero"`
	Action     Action   `json:"action,omitzero"`
	Rule       string   `json:"rule,omitzero"` // what decided the action
	Text       string   `json:"text,omitzero"`
	Values     []string `json:"values,omitzero"` // of a structured answer, as contains and regex see it
	Error      string   `json:"error,omitzero"`
	Verdict    Verdict  `json:"verdict,omitzero"`
	Code       Code     `json:"failure_code,omitzero"`
	DurationMS float64  `json:"duration_ms,omitzero"`

	Method  string            `json:"method,omitzero"`
	URL     string            `json:"url,omitzero"`
	Status  int               `json:"status,omitzero"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    jsontext.Value    `json:"body,omitzero"` // must be valid JSON; any other body goes in Text
	// Omitted names what was sent or received but is not stored here, such as a history that the events already hold.
	Omitted []string `json:"omitted,omitempty"`

	Tool      string `json:"tool,omitzero"`
	Arguments any    `json:"arguments,omitzero"`
	Result    any    `json:"result,omitzero"`
	Reported  bool   `json:"reported,omitzero"` // the agent said that it made this call; we did not see it
	Call      int    `json:"call,omitzero"`     // the _seq of the tool_call that caused this
	// Paths are the state paths that a failed call would have written.
	Paths []string `json:"paths,omitempty"`
	Path  string   `json:"path,omitzero"`
	Value any      `json:"value,omitzero"`

	Checks []int `json:"checks,omitempty"` // indexes into the case's checks
}

// Call is a tool call with its outcome.
type Call struct {
	Name      string
	Arguments map[string]any
	Result    any
	Failed    bool // it returned an error, or a rule blocked it
	Blocked   bool // by a policy or the topology
	Reported  bool
	Seq       int // of its tool_call event
}

// MaxBodyBytes bounds the HTTP bodies that one case keeps. Later ones are marked as omitted.
const MaxBodyBytes = 64 << 20

// Trace collects the events of one case. It is safe for concurrent use.
type Trace struct {
	// Secrets holds the run's secrets and takes this case's own, such as its cookies.
	Secrets *Secrets
	Start   time.Time

	mu        sync.Mutex
	node      string
	events    []Event
	bodyBytes int
}

// NewTrace starts a case's clock. runSecrets may be nil.
func NewTrace(runSecrets *Secrets) *Trace {
	return &Trace{Secrets: &Secrets{parent: runSecrets}, Start: time.Now(), events: make([]Event, 0, 5)}
}

// Enter sets the node that later events belong to.
func (t *Trace) Enter(node string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.node = node
}

// Add numbers and times the event, and returns its _seq. The event's values must not change afterwards.
func (t *Trace) Add(event Event) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if event.Kind == HTTPRequest || event.Kind == HTTPResponse {
		if size := len(event.Body) + len(event.Text); t.bodyBytes+size > MaxBodyBytes {
			event.Body, event.Text, event.Omitted = nil, "", []string{"body"}
		} else {
			t.bodyBytes += size
		}
	}
	event.Seq, event.AtMS, event.Node = len(t.events), Milliseconds(time.Since(t.Start)), t.node
	t.events = append(t.events, event)
	return event.Seq
}

// Events returns the events so far.
func (t *Trace) Events() []Event {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clip(t.events)
}
