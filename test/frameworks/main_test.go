package frameworks_test

import (
	"net/http"
	"strings"
	"testing"

	"agentv/internal/cli"
	"agentv/internal/record"
	. "agentv/internal/testkit"
	"agentv/internal/value"
)

func TestMain(m *testing.M) { Main(m, cli.Main) }

// events returns the events of one kind in a run's first case.
func events(run Run, kind record.EventKind) (found []record.Event) {
	for _, event := range run.Cases()[0].Events {
		if event.Kind == kind {
			found = append(found, event)
		}
	}
	return found
}

func steps(run Run) (names []string) {
	for _, step := range events(run, record.Step) {
		names = append(names, step.Name)
	}
	return names
}

func reason(run Run) string { return value.Text(run.At("cases[0].reason")) }

func is(text string) M { return M{"mode": "exact", "expected": text} }

func never(text string) M { return M{"mode": "contains", "expected": text, "negate": true} }

// asking is a one-node scenario with scripted replies to its pauses.
func asking(id, task string, replies []any, checks ...M) M {
	return M{"id": id, "workflow": []M{{"task_description": task, "hitl": replies, "expected_outcome": checks}}}
}

// route makes this entry the project's default agent.
func route(p *Project, entry M) *Project {
	p.Write(".aes/config/routing/manifest.json", M{"mappings": M{"default": entry}})
	return p
}

// sse is a stream of events: text goes out as it is, and anything else as one event's data.
func sse(parts ...any) Reply {
	var body strings.Builder
	for _, part := range parts {
		if text, isText := part.(string); isText {
			body.WriteString(text)
		} else {
			body.WriteString("data: " + value.Text(part) + "\n\n")
		}
	}
	return Reply{Status: http.StatusOK, Header: map[string]string{"Content-Type": "text/event-stream"}, Body: body.String()}
}

// outcome is what one reply of an agent must lead to.
type outcome struct {
	verdict record.Verdict
	reason  string
}

func (o outcome) check(t *testing.T, run Run) {
	t.Helper()
	Contains(t, reason(run.Gives(o.verdict)), o.reason)
}
