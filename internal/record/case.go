// Package record defines what is kept of a run. Reports, statistics, explanations,
// the seal and the console are all derived from these records.
package record

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"time"

	"agentv/internal/value"
)

// Action is what an agent's reply asks for.
type Action string

// The actions.
const (
	FinalAnswer       Action = "final_answer"
	Pause             Action = "hitl_pause"
	ActionError       Action = "error"
	Processing        Action = "processing"
	CallTool          Action = "call_tool"
	CallMultipleTools Action = "call_multiple_tools"
)

// Head is a case without its bulk. It comes first in the record, so that it can be read alone.
type Head struct {
	RunID       string    `json:"run_id"`
	Ordinal     int       `json:"ordinal"` // from 0, fixed before play
	ScenarioID  string    `json:"scenario_id"`
	Attempt     int       `json:"attempt"`      // from 1
	Row         int       `json:"row,omitzero"` // of the dataset, from 1
	Mutation    string    `json:"mutation,omitzero"`
	Source      string    `json:"source,omitzero"` // the scenario's file, with the line for .jsonl
	Industry    string    `json:"industry,omitzero"`
	Tags        []string  `json:"tags,omitempty"`
	Verdict     Verdict   `json:"verdict"`
	FailureCode Code      `json:"failure_code,omitzero"`
	Reason      string    `json:"reason,omitzero"`
	Action      Action    `json:"action,omitzero"` // of the last reply
	StartedAt   time.Time `json:"started_at"`
	DurationMS  float64   `json:"duration_ms"`
	LatencyMS   float64   `json:"latency_ms"` // the time spent waiting for the agent
	Turns       int       `json:"turns"`
	AgentTokens Tokens    `json:"agent_tokens,omitzero"`
	JudgeTokens Tokens    `json:"judge_tokens,omitzero"` // the judge's and the simulated user's
	// UnknownStatus is a status word that no rule knew and that was taken for a final answer.
	UnknownStatus string  `json:"unknown_status,omitzero"`
	Checks        []Check `json:"checks"`
	Answer        string  `json:"answer"`
}

// Case is one play of one scenario, or the one result of an inspection.
type Case struct {
	Head
	Scenario jsontext.Value `json:"scenario"` // as played; for an inspection, its trigger
	RowData  map[string]any `json:"row_data,omitempty"`
	Events   []Event        `json:"events"`
	Result   jsontext.Value `json:"result,omitzero"` // of an inspection
}

// Tokens counts a model's usage.
type Tokens struct {
	Input  int `json:"input"`
	Output int `json:"output"`
}

// Add counts more usage.
func (t *Tokens) Add(more Tokens) {
	t.Input += more.Input
	t.Output += more.Output
}

// Check is the outcome of one check or metric.
type Check struct {
	Node     string   `json:"node,omitzero"`
	Target   string   `json:"target,omitzero"`
	Property string   `json:"property,omitzero"`
	Mode     string   `json:"mode,omitzero"`
	Metric   string   `json:"metric,omitzero"`
	Negate   bool     `json:"negate,omitzero"`
	Expected any      `json:"expected"`
	Actual   any      `json:"actual"`
	Score    *float64 `json:"score,omitzero"`
	Verdict  Verdict  `json:"verdict"`
	Code     Code     `json:"failure_code,omitzero"`
	Reason   string   `json:"reason,omitzero"`

	// For a missed check on tool calls: the expected calls that found no match,
	// and the _seq of each counted tool_call event that matched none.
	MissingCalls []any `json:"missing_calls,omitempty"`
	ExtraCalls   []int `json:"extra_calls,omitempty"`
}

// Name says what the check looks at, such as "message not contains" or "state orders.A1 exact".
func (c Check) Name() string {
	if c.Metric != "" {
		return c.Metric
	}
	name := c.Target
	if c.Property != "" {
		name += " " + c.Property
	}
	if c.Negate {
		name += " not"
	}
	return name + " " + c.Mode
}

// Label tells a case from the others of its run.
func (h *Head) Label() string {
	label := h.ScenarioID
	if h.Row > 0 {
		label += fmt.Sprintf(" row %d", h.Row)
	}
	if h.Mutation != "" {
		label += " (" + h.Mutation + ")"
	}
	if h.Attempt > 1 {
		label += fmt.Sprintf(" attempt %d", h.Attempt)
	}
	return label
}

// Encode returns the case as one line of JSON, without the newline, with the secrets masked.
func (c *Case) Encode(secrets *Secrets) ([]byte, error) {
	c = c.withAnswerOnce()
	line, err := json.Marshal(c, value.Encoding)
	if err == nil && secrets.occurIn(line) {
		line, err = json.Marshal(c, value.Encoding, secrets.masking())
	}
	if err != nil {
		return nil, fmt.Errorf("encode case %d: %w", c.Ordinal, err)
	}
	return line, nil
}

const (
	// longAnswer is the size from which the last agent_response does not repeat the case's answer.
	longAnswer  = 4 << 10
	omittedText = "text"
)

func (c *Case) withAnswerOnce() *Case {
	for i, event := range slices.Backward(c.Events) {
		if event.Kind != AgentResponse {
			continue
		}
		if len(event.Text) < longAnswer || event.Text != c.Answer {
			break
		}
		short := *c
		short.Events = slices.Clone(c.Events)
		short.Events[i].Text, short.Events[i].Omitted = "", append(slices.Clip(event.Omitted), omittedText)
		return &short
	}
	return c
}

// ErrDamaged reports bytes that are no longer a case's record.
var ErrDamaged = errors.New("a case's record is damaged, and cannot be read")

// CheckWhole is for a record that is passed on without being decoded.
func CheckWhole(line []byte) error {
	if !jsontext.Value(line).IsValid(value.Decoding) {
		return ErrDamaged
	}
	return nil
}

// DecodeCase reads a whole record.
func DecodeCase(line []byte) (*Case, error) {
	c := new(Case)
	if err := json.Unmarshal(line, c, value.Decoding); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	for i := range c.Events {
		event := &c.Events[i]
		if at := slices.Index(event.Omitted, omittedText); at >= 0 && event.Kind == AgentResponse {
			event.Text, event.Omitted = c.Answer, slices.Delete(event.Omitted, at, at+1)
		}
	}
	return c, nil
}

// DecodeHead reads only the head of a record, at a cost that does not grow with the events.
func DecodeHead(line []byte) (*Head, error) {
	text, err := HeadJSON(line)
	if err != nil {
		return nil, err
	}
	head := new(Head)
	if err := json.Unmarshal(text, head, value.Decoding); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return head, nil
}

// HeadJSON copies the head out of a record, as a JSON object of its own.
func HeadJSON(line []byte) ([]byte, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(line), value.Decoding)
	if opening, err := decoder.ReadToken(); err != nil || opening.Kind() != '{' {
		return nil, ErrDamaged
	}
	for {
		end := decoder.InputOffset()
		name, err := decoder.ReadValue()
		if err == nil && string(name) == `"scenario"` {
			return append(line[:end:end], '}'), nil
		}
		if err != nil || decoder.SkipValue() != nil {
			return nil, ErrDamaged
		}
	}
}

// Milliseconds gives a duration to the microsecond.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
