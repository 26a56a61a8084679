package a2a

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"agentv/internal/eval/agent/framework"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/record"
	"agentv/internal/value"
)

// task is what the agent's events have said so far.
type task struct {
	trace       *record.Trace
	id, context string
	status      object
	metadata    any
	artifacts   list
	drafts      list           // the artifacts as they were at the last pause
	positions   map[string]int // of the artifacts, by id
	message     object         // an answer that came with no task
}

// state is spelled as in 0.3.
func (t *task) state() string {
	state := strings.TrimPrefix(strings.ToLower(framework.At[string](t.status, "state")), "task_state_")
	return strings.ReplaceAll(state, "_", "-")
}

func (t *task) action() record.Action {
	if t.message != nil {
		return record.FinalAnswer
	}
	switch t.state() {
	case "completed":
		return record.FinalAnswer
	case "input-required", "auth-required":
		return record.Pause
	case "failed", "rejected", "canceled", "cancelled":
		return record.ActionError
	}
	return record.Processing
}

// apply takes a reply or an event of either version, and reports whether the turn is over.
func (t *task) apply(body any) (over bool, err error) {
	if failure := framework.At[any](body, "error"); failure != nil {
		return false, requestError(failure)
	}
	kind, event := unwrap(body)
	t.context = cmp.Or(framework.At[string](event, "contextId"), t.context)
	switch kind {
	case "task":
		t.id, t.metadata = cmp.Or(framework.At[string](event, "id"), t.id), event["metadata"]
		for i, artifact := range framework.At[list](event, "artifacts") {
			if i == 0 {
				t.artifacts, t.positions = nil, nil
			}
			t.addArtifact(framework.At[object](artifact), false)
		}
		t.setStatus(framework.At[object](event, "status"))
		// A stream may open with the task as it was, still waiting for the very input that we sent.
		return t.action() != record.Processing && t.action() != record.Pause, nil
	case "status-update":
		t.id = cmp.Or(framework.At[string](event, "taskId"), t.id)
		t.setStatus(framework.At[object](event, "status"))
	case "artifact-update":
		t.id = cmp.Or(framework.At[string](event, "taskId"), t.id)
		t.addArtifact(framework.At[object](event, "artifact"), event["append"] == true)
		return false, nil
	case "message":
		// A message beside a task is a remark, and one of ours is an echo.
		if role := strings.ToLower(framework.At[string](event, "role")); t.status != nil || strings.HasSuffix(role, "user") {
			return false, nil
		}
		t.message = event
	default:
		return false, wire.Malformed("the agent's reply is not an A2A task, message or update: %s", record.Clip(value.Text(body), 200))
	}
	return t.action() != record.Processing, nil
}

// unwrap finds the event. 1.0 names its kind by the key around it, 0.3 by a field, and a fetched task by neither.
func unwrap(body any) (kind string, event object) {
	event, _ = body.(object)
	if result, isRPC := event["result"].(object); isRPC {
		event = result
	}
	for _, wrapper := range [...][2]string{{"task", "task"}, {"statusUpdate", "status-update"}, {"artifactUpdate", "artifact-update"}, {"message", "message"}} {
		if inner, found := event[wrapper[0]].(object); found {
			return wrapper[1], inner
		}
	}
	if kind, _ = event["kind"].(string); kind == "" && event["id"] != nil && framework.At[object](event, "status") != nil {
		kind = "task"
	}
	return kind, event
}

func requestError(failure any) error {
	const internalError = -32603
	fault := wire.Malformed("the agent answered with an error: %s", record.Clip(value.Text(failure), 400))
	if framework.At[int64](failure, "code") == internalError {
		fault.Code = record.InfraConnectionFailed
	}
	return fault
}

// setStatus records each change as a step.
func (t *task) setStatus(status object) {
	before, said := t.state(), t.status["message"]
	if t.status = status; t.state() != before || !value.Equal(said, status["message"]) {
		t.trace.Add(record.Event{Kind: record.Step, Name: t.state(), Text: contentOf(status["message"]).text()})
	}
}

func (t *task) addArtifact(artifact object, appends bool) {
	if artifact == nil {
		return
	}
	// A copy, so that appending never changes a reply that was handed out.
	artifact = maps.Clone(artifact)
	artifact["parts"] = slices.Clip(framework.At[list](artifact, "parts"))
	id := framework.At[string](artifact, "artifactId")
	at, known := t.positions[id]
	switch {
	case known && appends:
		whole := maps.Clone(t.artifacts[at].(object))
		whole["parts"] = append(whole["parts"].(list), artifact["parts"].(list)...)
		t.artifacts[at] = whole
	case known && id != "":
		t.artifacts[at] = artifact
	default:
		if t.positions == nil {
			t.positions = map[string]int{}
		}
		t.positions[id], t.artifacts = len(t.artifacts), append(t.artifacts, artifact)
	}
}

// value is the message, or the task as it would be fetched.
func (t *task) value() object {
	if t.message != nil {
		return t.message
	}
	return object{"id": t.id, "contextId": t.context, "status": t.status, "artifacts": slices.Clone(t.artifacts), "metadata": t.metadata}
}

// answer is the artifacts made since the last pause, else the last status's message, else the older artifacts.
// What the agent said while working is never the answer.
func (t *task) answer() content {
	if t.message != nil {
		return contentOf(t.message)
	}
	var fresh, old content
	for i, artifact := range t.artifacts {
		if own := contentOf(artifact); i < len(t.drafts) && own.joined() == contentOf(t.drafts[i]).joined() {
			old.addArtifact(own)
		} else {
			fresh.addArtifact(own)
		}
	}
	for _, candidate := range []content{fresh, contentOf(t.status["message"])} {
		if candidate.text() != "" {
			return candidate
		}
	}
	return old
}
