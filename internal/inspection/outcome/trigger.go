package outcome

import "time"

// The sources of a trigger.
const (
	FromHTTP = "http"
	FromMQTT = "mqtt"
)

// Trigger asks for a run over the detections with MinID < id <= MaxID. A nil bound is open.
type Trigger struct {
	RunID      string `json:"run_id"`
	Source     string `json:"source"`
	MinID      *int64 `json:"min_id,omitzero"`
	MaxID      *int64 `json:"max_id,omitzero"`
	ConfigPath string `json:"config_path,omitzero"`
	PromptsDir string `json:"prompts_dir,omitzero"`
	Batch      *Batch `json:"batch_metadata,omitzero"`
	// Refusal says why the event names no window to reason over.
	Refusal *Failure `json:"refusal,omitzero"`
}

// Batch is what an MQTT event said about its batch.
type Batch struct {
	SchemaVersion  string  `json:"schema_version"`
	Device         *string `json:"device"`
	VideoFilename  *string `json:"video_filename"`
	StartID        *int64  `json:"start_id"`
	EndID          *int64  `json:"end_id"`
	PipelineStatus any     `json:"pipeline_status"`
	Error          *string `json:"error"`
}

// Stub describes the trigger's run in a phase.
func (t Trigger) Stub(phase Phase) Stub {
	return Stub{RunID: t.RunID, Status: phase.Status(), Phase: phase, Source: t.Source, MinID: t.MinID, MaxID: t.MaxID}
}

// Begin returns the result of a run that starts now and has found nothing yet.
func (t Trigger) Begin() *Result {
	return &Result{
		Stub: t.Stub(Reasoning), BatchMetadata: t.Batch, StartedAt: time.Now().UTC(),
		Policy: noOutput(), Analysis: noOutput(), Evidence: noOutput(), Ticket: noOutput(),
	}
}
