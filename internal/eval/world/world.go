package world

import (
	"slices"
	"sync"

	"agentv/internal/eval/agent"
	"agentv/internal/record"
)

// World is one case's state and calls. It is safe for concurrent use: calls take effect one at a time.
type World struct {
	spec  *Spec
	row   map[string]any
	trace *record.Trace

	mu        sync.Mutex
	state     state
	shared    state
	calls     []record.Call
	succeeded map[string]bool
	faults    []*record.Fault
	broken    bool
	bytes     int // of the arguments, results and writes so far
}

const (
	maxCalls  = 10_000
	maxBytes  = 64 << 20
	maxFaults = 100
)

// Call makes a call and records it. Whatever goes wrong, the agent gets a result; see Faults for what it means.
func (w *World) Call(call agent.ToolCall) agent.ToolResult {
	w.mu.Lock()
	defer w.mu.Unlock()
	made := record.Call{Name: call.Name, Arguments: call.Arguments}
	if !w.begin(&made) {
		return agent.ToolResult{ID: call.ID, Name: call.Name, Result: errorResult("the case is over its limits"), Failed: true}
	}
	env := w.environment(made.Arguments)
	result, refused := w.execute(&made, env)
	event := record.Event{Kind: record.ToolResult, Tool: made.Name, Call: made.Seq}
	if refused != nil {
		result, made.Failed = refused.result(), true
		w.note(refused, &made, &event)
		if declared := w.spec.tools[made.Name]; declared != nil {
			event.Paths = declared.paths(env)
		}
	}
	made.Result, event.Result = result, result
	w.end(made, event)
	return agent.ToolResult{ID: call.ID, Name: call.Name, Result: result, Failed: made.Failed}
}

// TookEffect is the text of the result of a reported call that succeeded although a rule refuses it.
const TookEffect = "the call took effect all the same"

// Report records a call that the agent says it made. It changes no state, but the rules judge it.
// It is too late to block, so one that succeeded against a policy fails the case even under on_violation: block.
func (w *World) Report(call record.Call) { w.report(call, false) }

// Reenact is Report for a call in a transcript. If it succeeded, its tool's state changes are made too.
func (w *World) Reenact(call record.Call) { w.report(call, true) }

func (w *World) report(call record.Call, changesState bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	call.Reported = true
	if !w.begin(&call) {
		return
	}
	event := record.Event{Kind: record.ToolResult, Tool: call.Name, Call: call.Seq, Result: call.Result, Reported: true}
	if call.Failed {
		event.Error = "the agent reports that the call failed"
	}
	env := w.environment(call.Arguments)
	refused := w.judge(&call, env, call.Failed)
	if declared := w.spec.tools[call.Name]; changesState && declared != nil && refused == nil {
		if call.Failed {
			event.Paths = declared.paths(env)
		} else if _, refused = w.run(declared, &call, env); refused != nil && refused.fault == nil {
			refused = nil // the transcript says that it worked, though this world would write nothing
		}
	}
	if refused != nil {
		if w.note(refused, &call, &event); !call.Failed {
			event.Text = TookEffect
		}
	}
	w.end(call, event)
}

func (w *World) begin(call *record.Call) bool {
	if len(w.calls) >= maxCalls {
		w.addFault(record.Faultf(record.Error, record.InfraResourceExhausted, "the agent made more than %d tool calls in one case", maxCalls))
		return false
	}
	if !w.count(call.Arguments, 0) {
		w.addFault(tooMuchData())
		return false
	}
	if call.Arguments == nil {
		call.Arguments = map[string]any{}
	}
	call.Seq = w.trace.Add(record.Event{Kind: record.ToolCall, Tool: call.Name, Arguments: call.Arguments, Reported: call.Reported})
	return true
}

func (w *World) note(refused *refusal, call *record.Call, event *record.Event) {
	event.Error, call.Blocked = refused.reason, refused.byRule()
	if refused.fault != nil {
		event.Code = refused.code // it marks the calls that decide the case
		w.addFault(refused.fault)
		w.broken = w.broken || (refused.fault.Verdict == record.Unscored && !refused.byArguments)
	}
}

func (w *World) end(call record.Call, result record.Event) {
	w.trace.Add(result)
	w.calls = append(w.calls, call)
	if !call.Failed {
		if w.succeeded == nil {
			w.succeeded = map[string]bool{}
		}
		w.succeeded[call.Name] = true
	}
}

// addFault drops repeats and, past maxFaults, all that would not change the verdict.
func (w *World) addFault(fault *record.Fault) {
	covered := slices.ContainsFunc(w.faults, func(known *record.Fault) bool {
		return *known == *fault || (len(w.faults) >= maxFaults && known.Verdict == fault.Verdict)
	})
	if !covered {
		w.faults = append(w.faults, fault)
	}
}

func (w *World) environment(arguments map[string]any) map[string]any {
	return w.withRow(map[string]any{"args": arguments, "state": w.state.root, "shared": w.shared.root})
}

func (w *World) withRow(env map[string]any) map[string]any {
	if w.row != nil {
		env["row"] = w.row
	}
	return env
}

// State returns a read-only snapshot, which later calls leave as it is. Taking one is free,
// but the next write copies the containers on its path again, so take none between turns.
func (w *World) State() map[string]any {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.state.snapshot()
}

// Shared is State for what was written with shared_write, by keys such as "ns:key".
func (w *World) Shared() map[string]any {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.shared.snapshot()
}

// Calls returns the calls so far, in order.
func (w *World) Calls() []record.Call {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clip(w.calls)
}

// Broken reports whether a call has met a mistake in the scenario, which Faults names.
func (w *World) Broken() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.broken
}

// Faults returns, in order, what has happened so far that decides the case whatever its checks say.
func (w *World) Faults() []*record.Fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clip(w.faults)
}
