package langgraph

import (
	"maps"
	"slices"
	"strings"
	"time"

	"agentv/internal/eval/agent/framework"
	"agentv/internal/eval/agent/stream"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/record"
	"agentv/internal/value"
)

// run follows the events of one run.
type run struct {
	thread   *thread
	lastStep time.Time
	began    bool
	failure  any
	pause    *pause
}

func newRun(t *thread) *run { return &run{thread: t, lastStep: time.Now()} }

// take reads "updates" from the graph and "updates|node:id|…" from its subgraphs.
func (r *run) take(event stream.Event) (bool, error) {
	kind, namespace, _ := strings.Cut(event.Type, "|")
	if kind != "metadata" && kind != "updates" && kind != "error" {
		return false, nil
	}
	r.began = true
	data, err := value.Parse([]byte(event.Data))
	switch {
	case kind == "error" && (err != nil || data == nil):
		r.failure = event.Data
	case kind == "error":
		r.failure = data
	case err != nil:
		return false, wire.Malformed("the run's %q event is broken JSON: %v", kind, err)
	case kind == "updates":
		updates, _ := data.(object)
		for _, node := range slices.Sorted(maps.Keys(updates)) {
			r.update(namespace, node, updates[node])
		}
	}
	return false, nil
}

func (r *run) update(namespace, node string, update any) {
	if node == "__interrupt__" && namespace == "" {
		if r.pause == nil {
			r.pause = &pause{}
		}
		r.pause.add(framework.At[list](update))
	}
	if strings.HasPrefix(node, "__") {
		return
	}
	now := time.Now()
	r.thread.c.Trace.Add(record.Event{Kind: record.Step, Name: stepName(namespace, node), DurationMS: record.Milliseconds(now.Sub(r.lastStep))})
	r.lastStep = now
	writes, several := update.(list)
	if !several {
		writes = list{update}
	}
	for _, write := range writes {
		r.thread.calls.read(write)
		for key := range framework.At[object](write) {
			if namespace == "" {
				r.thread.written[key] = true
			}
		}
	}
}

// stepName leaves out the ids in a namespace, so that a step has one name in every case.
func stepName(namespace, node string) string {
	var name strings.Builder
	for parent := range strings.SplitSeq(namespace, "|") {
		if parent, _, _ = strings.Cut(parent, ":"); parent != "" {
			name.WriteString(parent + "/")
		}
	}
	return name.String() + node
}
