package inspection

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"agentv/internal/inspection/outcome"
	"agentv/internal/record"
	"agentv/internal/value"
)

const (
	maxRunID       = 128 // characters
	maxDetailBytes = 4096
)

// parseEvent turns an MQTT payload into a trigger. It fails only when the payload has no usable run id:
// any other fault becomes the trigger's refusal, so that the sender finds a run that says why.
func parseEvent(payload []byte, maxBytes int, secrets *record.Secrets) (outcome.Trigger, error) {
	payload = bytes.TrimPrefix(payload, []byte("\uFEFF"))
	var parsed any
	unreadable := fmt.Errorf("it has %d bytes, and MQTT_MAX_PAYLOAD_BYTES is %d", len(payload), maxBytes)
	if len(payload) <= maxBytes {
		payload = withoutNaN(payload)
		parsed, unreadable = value.Parse(payload)
	}
	fields, _ := parsed.(map[string]any)
	if unreadable != nil {
		fields = map[string]any{"run_id": runIDOnly(payload)}
	}
	runID, ok := usableRunID(fields["run_id"])
	if !ok {
		return outcome.Trigger{}, errors.Join(fmt.Errorf("it is not a JSON object with a run_id of 1 to %d characters", maxRunID), unreadable)
	}
	e := event{fields, secrets}
	trigger := outcome.Trigger{RunID: runID, Source: outcome.FromMQTT, Batch: e.batch()}
	trigger.MinID, trigger.MaxID = trigger.Batch.StartID, trigger.Batch.EndID
	if trigger.Refusal = e.refusal(trigger.Batch); unreadable != nil {
		trigger.Refusal = e.invalidf("the event cannot be read: %v", unreadable)
	}
	return trigger, nil
}

// withoutNaN puts null for NaN and Infinity. They are not JSON, but a sender in Python writes them, say for a frame rate.
func withoutNaN(payload []byte) []byte {
	if !bytes.Contains(payload, []byte("NaN")) && !bytes.Contains(payload, []byte("Infinity")) {
		return payload
	}
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"?|NaN|-?Infinity`).ReplaceAllFunc(payload, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	})
}

// runIDOnly skips over the rest of a payload that is JSON, but too large or too odd to take in.
func runIDOnly(payload []byte) any {
	var event struct {
		RunID jsontext.Value `json:"run_id"`
	}
	if json.Unmarshal(payload, &event, value.Decoding) != nil || len(event.RunID) > maxDetailBytes {
		return nil
	}
	id, _ := value.Parse(event.RunID)
	return id
}

func usableRunID(given any) (string, bool) {
	switch given.(type) {
	case string, int64, value.BigInt:
		id := strings.TrimSpace(value.Text(given))
		return id, id != "" && utf8.RuneCountInString(id) <= maxRunID && !strings.Contains(id, "\x00")
	}
	return "", false
}

type event struct {
	fields  map[string]any
	secrets *record.Secrets
}

// batch takes the fields that only inform as they come, so that none of them can cost an inspection.
func (e event) batch() *outcome.Batch {
	batch := &outcome.Batch{
		SchemaVersion: "1.0", StartID: e.id("start_id"), EndID: e.id("end_id"),
		Device: e.text("device"), VideoFilename: e.text("video_filename"), Error: e.text("error"),
	}
	if text := e.text("pipeline_status"); text != nil {
		if batch.PipelineStatus = e.fields["pipeline_status"]; *text != value.Text(batch.PipelineStatus) {
			batch.PipelineStatus = *text
		}
	}
	return batch
}

func (e event) id(name string) *int64 {
	if id, whole := e.fields[name].(int64); whole && id >= 0 {
		return &id
	}
	return nil
}

func (e event) text(name string) *string {
	if e.fields[name] == nil {
		return nil
	}
	return new(e.secrets.Mask(record.Clip(value.Text(e.fields[name]), maxDetailBytes)))
}

func (e event) shown(name string) string { return record.Clip(string(value.JSON(e.fields[name])), 80) }

func (e event) refusal(batch *outcome.Batch) *outcome.Failure {
	version := e.fields["schema_version"]
	status, _ := e.fields["status"].(string)
	switch {
	case version != nil && !slices.Contains([]string{"1", "1.0"}, value.Text(version)):
		return e.invalidf("the event's schema_version is %s, and only 1.0 is known", e.shown("schema_version"))
	case !strings.EqualFold(strings.TrimSpace(status), "completed"):
		failure := e.invalidf("the event's status is %s, not \"completed\"", e.shown("status"))
		failure.Type, failure.Code, failure.PipelineStatus = "upstream_batch_error", record.InfraConnectionFailed, batch.PipelineStatus
		if batch.Error != nil && strings.TrimSpace(*batch.Error) != "" {
			failure.Message = *batch.Error
		}
		return failure
	case batch.StartID == nil || batch.EndID == nil:
		return e.invalidf("start_id and end_id must be whole numbers from 0 to 2^63-1, and are %s and %s", e.shown("start_id"), e.shown("end_id"))
	case *batch.StartID > *batch.EndID:
		return e.invalidf("start_id %d is above end_id %d", *batch.StartID, *batch.EndID)
	}
	return nil
}

func (e event) invalidf(format string, args ...any) *outcome.Failure {
	return &outcome.Failure{
		Agent: "detection", Status: outcome.Failed, Type: "invalid_event", Code: record.ParityProtocolViolation,
		Message: e.secrets.Mask(record.Clip(fmt.Sprintf(format, args...), maxDetailBytes)),
	}
}
