// Package scenario reads scenarios in the AES 1.4 format and its short form.
//
// It checks a scenario's shape. What the parts mean (expressions, modes, metrics, schemas)
// is checked by the packages that compile them, which report through Scenario.Errorf.
// Fields that hold values may hold {{ }} templates, not yet evaluated.
package scenario

import (
	"maps"
	"time"

	"agentv/internal/document"
	"agentv/internal/value"
)

// Scenario is read-only once loaded, and shared by all its cases.
type Scenario struct {
	ID           string
	Name         string
	Description  string
	Industry     string
	Tags         []string
	Source       string         // its file, with the line for .jsonl
	Metadata     map[string]any // as written; nil if absent
	Capabilities []string       // from metadata, then from the top level
	SystemPrompt string

	Nodes []Node // in the order of play
	Edges []Edge // none when the nodes simply run in order
	// Metrics are scored once, over the whole case.
	Metrics  []Criterion
	MaxTurns int // for each node; 0 if not set

	InitialState map[string]any
	Tools        []Tool // by name; nil if the scenario declares none
	Policies     map[string]Policy
	Topology     map[string]Access // by agent
	Dataset      string            // the path of its rows, checked; empty if it has none

	// Document is the scenario as written, except that what a shared file holds stands in it.
	Document *document.Document
	// Unknown lists the keys that have no meaning where they stand.
	Unknown []UnknownKey

	shared *sharedWorld // nil unless tools names a file
	// inherited holds the parts, such as "policies.refund", that came from the shared file.
	inherited map[string]bool
}

// UnknownKey is a key that was passed over. Meant is the known key that it resembles, if any.
type UnknownKey struct {
	At    value.Path
	Meant string
	// Doubt is set if the key was plainly meant to change the verdict, and says what is wrong with it.
	Doubt string
}

// Doubt describes the first unknown key that was meant to change the verdict, or is empty.
// A scenario with one is played, but cannot pass: what the key asks for is not checked.
func (s *Scenario) Doubt() string {
	for _, key := range s.Unknown {
		if key.Doubt != "" {
			return key.Doubt
		}
	}
	return ""
}

// Errorf returns an error that names the file and the line of the given part.
func (s *Scenario) Errorf(at value.Path, format string, args ...any) error {
	if s.shared != nil && len(at) > 0 && (at[0] == "tools" || s.inherited[at[:min(len(at), 2)].String()]) {
		return s.shared.errorf(at, format, args...)
	}
	return s.Document.Errorf(at, format, args...)
}

// JSON returns the scenario on one line, with everything that it takes from a shared file. Restore reads it back.
func (s *Scenario) JSON() []byte {
	if s.shared == nil {
		return s.Document.JSON()
	}
	fields, _ := s.Document.Value.(map[string]any)
	fields = maps.Clone(fields)
	fields["tools"] = s.shared.encodedTools
	return value.JSON(fields)
}

// Node is one task with its checks.
type Node struct {
	At      value.Path
	ID      string
	Task    string
	Payload any // input_payload; nil if absent
	Timeout time.Duration
	Replies []string // hitl: scripted replies to pauses, in order
	User    *User
	// MaxTurns replaces the scenario's for this node; 0 if not set.
	MaxTurns int

	Checks        []Check
	Criteria      []Criterion
	RequiredTools []string
	StateChanges  []StateChange // expected_state_changes
	Hygiene       []HygieneRule
}

// User is a simulated user, played by the configured model.
type User struct {
	Goal    string
	Persona string
}

// Edge lets To run after From, if Condition is empty or holds.
type Edge struct {
	At        value.Path
	From, To  string
	Condition string
}

// Check is one entry of expected_outcome. Target and Mode are in lower case, with their defaults filled in.
type Check struct {
	At       value.Path
	Target   string // the NAME of shim:NAME keeps its case
	Property string
	Mode     string
	Expected any
	Negate   bool
	// Fields is the check as written, for what only some modes read: tolerance, threshold, among, succeeded_only.
	Fields map[string]any
}

// Criterion is a metric with the score that it must reach.
type Criterion struct {
	At        value.Path
	Metric    string
	Threshold float64
	Fields    map[string]any // as written, for the metric's parameters
}

// StateChange is a value at a path of the state: one to write, or one to expect.
type StateChange struct {
	At    value.Path
	Path  string
	Value any
}

// HygieneRule is a rule of state_hygiene. Op is "eq", "exists", "not_exists" or "contains".
type HygieneRule struct {
	At       value.Path
	Path     string
	Op       string
	Expected any
}

// Tool is a declared tool.
type Tool struct {
	At          value.Path
	Name        string
	Description string
	Parameters  any // a JSON Schema; nil if there is none
	Effect
	Responses []Response // the first that matches replaces Effect
}

// Effect is what a call returns and changes.
type Effect struct {
	Output       any
	StateChanges []StateChange
}

// Response is a tool's behaviour when a condition holds. An empty When always holds.
type Response struct {
	At    value.Path
	When  string
	Error string // if set, the call fails with this text
	Effect
}

// Policy limits the calls to one tool.
type Policy struct {
	At        value.Path
	MaxLimit  *float64 // of the argument "amount"
	Requires  []string // tools that must have succeeded earlier
	Deny      string   // an expression
	BlockOnly bool     // on_violation: block
}

// Access lists the namespaces of shared state that an agent may read and write: "ns", "ns:*" or "*".
type Access struct {
	Reads  []string
	Writes []string
}
