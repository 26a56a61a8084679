// Package outcome defines what starts an inspection and what it yields. A record holds
// the Trigger as its scenario and the Result as its result, and the REST API serves that Result.
package outcome

import (
	"encoding/json/jsontext"
	"slices"
	"time"

	"agentv/internal/record"
)

// Level is a severity or a priority. No priority is Critical.
type Level string

// The levels.
const (
	Low      Level = "LOW"
	Medium   Level = "MEDIUM"
	High     Level = "HIGH"
	Critical Level = "CRITICAL"
)

// Rank orders the levels from 1. It is 0 for any other text.
func (l Level) Rank() int { return slices.Index([]Level{Low, Medium, High, Critical}, l) + 1 }

// Phase says how far a run got.
type Phase string

// The phases.
const (
	Queued    Phase = "queued"
	Reasoning Phase = "reasoning"
	Completed Phase = "completed"
	Errored   Phase = "error"
)

// Finished reports whether the run has a result.
func (p Phase) Finished() bool { return p == Completed || p == Errored }

// Status is the phase as clients know it: they keep polling only on "running".
func (p Phase) Status() string {
	if p.Finished() {
		return string(p)
	}
	return "running"
}

// Stub names a run and its window.
type Stub struct {
	RunID  string `json:"run_id"`
	Status string `json:"status" enum:"running,completed,error"`
	Phase  Phase  `json:"phase" enum:"queued,reasoning,completed,error"`
	Source string `json:"source" enum:"http,mqtt"`
	MinID  *int64 `json:"min_id,omitzero"`
	MaxID  *int64 `json:"max_id,omitzero"`
}

// Result is all that a finished run found.
type Result struct {
	Stub
	UseCaseID *string  `json:"use_case_id"`
	Routing   *Routing `json:"routing,omitzero"`

	Policy      jsontext.Value            `json:"policy"`
	Analysis    jsontext.Value            `json:"analysis"`
	Evidence    jsontext.Value            `json:"evidence"`
	Ticket      jsontext.Value            `json:"ticket"`
	ExtraAgents map[string]jsontext.Value `json:"extra_agents,omitempty"`

	Errors        []Failure `json:"errors"`
	Error         *string   `json:"error"`
	Warnings      []string  `json:"warnings"`
	BatchMetadata *Batch    `json:"batch_metadata,omitzero"`

	// These two are nil when the window could not be read.
	Window      *Window       `json:"window,omitzero"`
	Findings    *Findings     `json:"findings,omitzero"`
	Timeline    []Step        `json:"timeline"`
	Tokens      record.Tokens `json:"tokens,omitzero"`
	RecordID    string        `json:"record_id" doc:"The id for agentv verify and export. It is run_id unless an evaluation already had that."`
	StartedAt   time.Time     `json:"started_at"`
	CompletedAt time.Time     `json:"completed_at"`
}

// Window is the ids that were read, also where the trigger left a bound open.
type Window struct {
	MinID int64  `json:"min_id"`
	MaxID *int64 `json:"max_id"`
}

// Routing is the choice of specialists. It is empty in sequential mode.
type Routing struct {
	Severity Level    `json:"severity,omitzero"`
	Reason   string   `json:"reason,omitzero"`
	Route    []string `json:"route,omitzero"`
}

// Findings are the facts of a window, whichever specialists ran.
type Findings struct {
	Severity        Level       `json:"severity"`
	Priority        Level       `json:"priority"`
	Action          string      `json:"recommended_action"`
	Summary         string      `json:"summary"`
	TotalDetections int64       `json:"total_detections"`
	Ignored         int64       `json:"ignored_detections" doc:"Rows under min_confidence, which count nowhere."`
	MinConfidence   float64     `json:"min_confidence"`
	Classes         []Class     `json:"by_class"`
	Violations      []Violation `json:"violations"`
	ConfigSHA256    string      `json:"config_sha256"`
}

// Class sums up the counted detections of one label.
type Class struct {
	Label         string  `json:"label"`
	Count         int64   `json:"count"`
	AvgConfidence float64 `json:"avg_confidence"`
	MaxConfidence float64 `json:"max_confidence"`
	MinConfidence float64 `json:"min_confidence"`
	Threshold     float64 `json:"threshold"`
	Critical      bool    `json:"critical"`
	Actionable    bool    `json:"actionable"`
}

// Decisive is the confidence that is held against the threshold: one detection of a critical class is enough.
func (c Class) Decisive() float64 {
	if c.Critical {
		return c.MaxConfidence
	}
	return c.AvgConfidence
}

// Violates reports whether the class breaks policy.
func (c Class) Violates() bool { return c.Actionable && c.Decisive() >= c.Threshold }

// Violation is a class that breaks policy.
type Violation struct {
	Label         string  `json:"label"`
	Count         int64   `json:"count"`
	AvgConfidence float64 `json:"avg_confidence"`
	MaxConfidence float64 `json:"max_confidence"`
	Threshold     float64 `json:"threshold"`
	Action        string  `json:"action"`
}

// StepStatus says how a step ended.
type StepStatus string

// The statuses of a step.
const (
	Done     StepStatus = "completed"
	Failed   StepStatus = "failed"
	Skipped  StepStatus = "skipped" // a dependency failed
	OffRoute StepStatus = "off_route"
)

// Step is a stage ("window", "router") or a specialist, as a node of the run's graph.
type Step struct {
	Name       string     `json:"name"`
	Stage      bool       `json:"stage,omitzero"`
	DependsOn  []string   `json:"depends_on"`
	Status     StepStatus `json:"status"`
	Mode       string     `json:"mode,omitzero"` // "llm" or "fallback", where the output says
	StartedMS  float64    `json:"started_ms"`    // since the run started
	DurationMS float64    `json:"duration_ms"`
	Error      string     `json:"error,omitzero"`
}

// Failure is an entry of a result's errors. As an error, it carries its type and code up to the result.
type Failure struct {
	Agent          string      `json:"agent"`
	Status         StepStatus  `json:"status"`
	Type           string      `json:"type"`
	Message        string      `json:"message"`
	Code           record.Code `json:"failure_code"`
	Dependencies   []string    `json:"dependencies,omitzero"`
	PipelineStatus any         `json:"pipeline_status,omitzero"`
}

func (f *Failure) Error() string { return f.Message }

// OutputKey is the name under which a specialist's output is served.
func OutputKey(specialist string) string {
	if specialist == "ticketing" {
		return "ticket"
	}
	return specialist
}

func (r *Result) builtIn(key string) *jsontext.Value {
	return map[string]*jsontext.Value{"policy": &r.Policy, "analysis": &r.Analysis, "evidence": &r.Evidence, "ticket": &r.Ticket}[key]
}

// Output returns what is served under key, and whether the result has that key.
func (r *Result) Output(key string) (jsontext.Value, bool) {
	if output := r.builtIn(key); output != nil {
		return *output, true
	}
	if output, found := r.ExtraAgents[key]; found {
		return output, true
	}
	return noOutput(), false
}

// SetOutput keeps a specialist's output.
func (r *Result) SetOutput(specialist string, output jsontext.Value) {
	if field := r.builtIn(OutputKey(specialist)); field != nil {
		*field = output
		return
	}
	if r.ExtraAgents == nil {
		r.ExtraAgents = map[string]jsontext.Value{}
	}
	r.ExtraAgents[specialist] = output
}

func noOutput() jsontext.Value { return jsontext.Value("{}") }

// HasTicket reports whether the ticket was written.
func (r *Result) HasTicket() bool { return len(r.Ticket) > len(noOutput()) }

// Close ends the run. Errors fail it only when no ticket stands, since clients hide everything behind an error.
func (r *Result) Close() {
	r.Phase, r.CompletedAt = Completed, time.Now().UTC()
	if len(r.Errors) > 0 && !r.HasTicket() {
		r.Phase, r.Error = Errored, &r.Errors[0].Message
	}
	r.Status = r.Phase.Status()
}
