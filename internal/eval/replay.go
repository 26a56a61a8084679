package eval

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/scenario"
	"agentv/internal/eval/world"
	"agentv/internal/record"
	"agentv/internal/value"
)

// recording is what an agent did earlier, which stands in for it when a case is only scored.
type recording struct {
	nodes [][]record.Event // for each node of the script
	// transcript marks a chat from elsewhere: we neither timed it nor served its tools.
	transcript bool
	// unsplit marks a transcript that all nodes share, because it does not say where each begins.
	unsplit bool
}

// rawInExchange marks a response event whose raw reply is the body of the http_response before it.
const rawInExchange = "result"

func responseEvent(reply *agent.Reply, turn int, took time.Duration) record.Event {
	event := record.Event{
		Kind: record.AgentResponse, Turn: turn, Action: reply.Action, Rule: reply.Rule, Text: reply.Text, Values: reply.Values,
		Name: reply.UnknownStatus, Status: reply.HTTPStatus, DurationMS: record.Milliseconds(took),
	}
	if text, isText := reply.Raw.(string); reply.RawRecorded {
		event.Omitted = []string{rawInExchange}
	} else if !isText || text != reply.Text {
		event.Result = reply.Raw
	}
	if reply.Fault != nil {
		event.Error, event.Verdict, event.Code = reply.Fault.Reason, reply.Fault.Verdict, reply.Fault.Code
	}
	return event
}

// recordedReply is the inverse of responseEvent.
func recordedReply(event *record.Event, lastBody []byte) (agent.Reply, error) {
	reply := agent.Reply{
		Action: event.Action, Rule: event.Rule, Text: event.Text, Values: event.Values,
		UnknownStatus: event.Name, HTTPStatus: event.Status, Raw: event.Result,
	}
	if event.Error != "" {
		reply.Fault = recordedFault(event)
	}
	if slices.Contains(event.Omitted, rawInExchange) {
		var err error
		if reply.Raw, err = value.Parse(lastBody); err != nil {
			return reply, cannotReplay("the raw reply was too large to keep")
		}
	} else if reply.Raw == nil {
		reply.Raw = reply.Text
	}
	return reply, nil
}

func recordedFault(event *record.Event) *record.Fault {
	return &record.Fault{Verdict: event.Verdict, Code: event.Code, Reason: event.Error}
}

func cannotReplay(format string, args ...any) error {
	return record.Faultf(record.Unscored, record.LogicUncertainty, format+"; only a new run can tell", args...)
}

// replay performs a case from its recording.
type replay struct{ *play }

func (*replay) close() {}

func (r *replay) perform(_ context.Context, node int) error {
	if r.recording.unsplit && node > 0 {
		r.facts.FirstCall = 0
		return nil
	}
	events := r.recording.nodes[node]
	results := map[int]*record.Event{}
	for i := range events {
		if events[i].Kind == record.ToolResult {
			results[events[i].Call] = &events[i]
		}
	}
	var lastBody []byte
	answered := false
	for _, event := range events {
		switch event.Kind {
		case record.Evaluation:
			return nil
		case record.ErrorEvent:
			// Whether an error reply or a pause is a fault depends on the checks, which may have changed.
			if action := r.facts.Reply.Action; answered && (action == record.ActionError || action == record.Pause) {
				return nil
			}
			return recordedFault(&event)
		case record.ToolCall:
			if err := r.call(&event, results[event.Seq]); err != nil {
				return err
			}
			continue
		case record.ToolResult, record.WorldStateChange:
			continue // the world records them anew
		case record.HTTPResponse:
			lastBody = event.Body
		case record.AgentRequest:
			answered = false
			r.request(&event)
			if r.pastItsTurns(&r.script.Nodes[node]) {
				return record.Faultf(record.Fail, record.LogicStall, "the turns ran out: the agent had not finished after %d", r.facts.Turns-1)
			}
		case record.AgentResponse:
			reply, err := recordedReply(&event, lastBody)
			if err != nil {
				return err
			}
			answered = true
			r.countLatency(event.DurationMS)
			r.hear(reply)
		default:
		}
		r.trace.Add(event)
	}
	if !answered {
		return cannotReplay("node %q was never played, or its task has changed since", r.script.Nodes[node].ID)
	}
	return nil
}

// pastItsTurns holds a stored play to the scenario's present max_turns. A simulated user's last words may add one.
func (r *replay) pastItsTurns(node *scenario.Node) bool {
	limit := cmp.Or(node.MaxTurns, r.script.MaxTurns)
	if limit > 0 && node.User != nil {
		limit++
	}
	return !r.recording.transcript && limit > 0 && r.facts.Turns > limit
}

func (r *replay) request(event *record.Event) {
	r.facts.Turns++
	r.result.Turns++
	if r.facts.Turns == 1 {
		r.facts.Task = event.Text
	}
	if event.Text != "" {
		r.facts.History = append(r.facts.History, agent.Message{Role: "user", Content: event.Text})
	}
}

// call makes a recorded call again, so that the state and the policies see it.
func (r *replay) call(call, result *record.Event) error {
	if result == nil {
		result = new(record.Event)
	}
	arguments, _ := call.Arguments.(map[string]any)
	if call.Reported {
		report := r.world.Report
		if r.recording.transcript {
			report = r.world.Reenact
		}
		failed := result.Error != "" && result.Text != world.TookEffect
		report(record.Call{Name: call.Tool, Arguments: arguments, Result: result.Result, Failed: failed})
		return nil
	}
	now := r.world.Call(agent.ToolCall{Name: call.Tool, Arguments: arguments})
	if value.Equal(now.Result, result.Result) || strings.Contains(value.Text(result.Result), record.Masked) {
		return nil
	}
	return cannotReplay("%s now returns something else than the agent saw", call.Tool)
}

// doubt takes back the passes that rest on what the recording does not hold.
func (r *recording) doubt(checks []record.Check, reply *agent.Reply) {
	for i := range checks {
		check := &checks[i]
		var cause string
		switch {
		case r.transcript && (check.Target == "latency_ms" || check.Target == "http_status"):
			cause = "a transcript does not hold " + check.Target
		case check.Verdict == record.Pass && check.Negate && !r.transcript && isMasked(check.Target, reply):
			cause = "a secret was masked in the stored reply, so a negated check cannot see all of it"
		default:
			continue
		}
		check.Verdict, check.Code, check.Reason = record.Unscored, record.LogicUncertainty, cause
	}
}

func isMasked(target string, reply *agent.Reply) bool {
	if target == "response" {
		return strings.Contains(value.Text(reply.Raw), record.Masked)
	}
	return strings.Contains(reply.Text, record.Masked)
}
