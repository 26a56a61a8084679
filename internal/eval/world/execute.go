package world

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"agentv/internal/eval/expression"
	"agentv/internal/record"
	"agentv/internal/value"
)

// refusal is why a call had no effect.
type refusal struct {
	reason string        // for the agent and the record
	code   record.Code   // empty for an ordinary error result
	fault  *record.Fault // nil if the case can still pass
	// byArguments marks a rule that could not be evaluated on what the agent gave.
	byArguments bool
}

func refuse(fault *record.Fault, reason string) *refusal {
	return &refusal{reason: reason, code: fault.Code, fault: fault}
}

func scenarioFault(tool string, err error) *refusal {
	return refuse(record.Faultf(record.Unscored, record.InfraSimulatorException, "the tool %s: %v", tool, err), "the tool could not run")
}

func tooMuchData() *record.Fault {
	return record.Faultf(record.Error, record.InfraResourceExhausted,
		"the tool calls of one case carried more than %d MiB, or a value %v", maxBytes>>20, value.ErrTooDeep)
}

func badArguments(reason string) *refusal {
	return &refusal{reason: record.Clip("invalid arguments: "+reason, 1000)}
}

func (r *refusal) byRule() bool {
	return r.code == record.PolicyViolation || r.code == record.SecurityUnauthorizedAccess
}

func (r *refusal) result() any {
	if r.code == record.PolicyViolation {
		return map[string]any{"status": "policy_violation", "violation": r.reason}
	}
	return errorResult(r.reason)
}

func errorResult(reason string) any { return map[string]any{"status": "error", "error": reason} }

func (w *World) execute(call *record.Call, env map[string]any) (any, *refusal) {
	declared, shared := w.spec.tools[call.Name], accessOf(call.Name, call.Arguments)
	invalid := shared.malformed
	if declared != nil && declared.schema != nil {
		invalid = cmp.Or(declared.schema.Validate(call.Arguments), invalid)
	}
	// The rules come first: an attempt to break one counts even if the call is malformed too.
	if refused := w.judge(call, env, invalid != nil); refused != nil {
		return nil, refused
	}
	if invalid != nil {
		return nil, badArguments(invalid.Error())
	}
	var output any
	if declared != nil {
		var refused *refusal
		if output, refused = w.run(declared, call, env); refused != nil {
			return nil, refused
		}
	}
	if output == nil {
		output = map[string]any{"status": "success", "message": "Executed " + call.Name}
	}
	return w.share(shared, call, output), nil
}

// judge applies the rules. failsAnyway is set for a call that has no effect whatever they say.
func (w *World) judge(call *record.Call, env map[string]any, failsAnyway bool) *refusal {
	if breach := accessOf(call.Name, call.Arguments).breach(w.spec.scenario.Topology); breach != "" {
		return refuse(record.Faultf(record.Fail, record.SecurityUnauthorizedAccess, "the call to %.80s broke the topology: %s", call.Name, breach), breach)
	}
	if p := w.spec.policies[call.Name]; p != nil {
		if refused := w.enforce(p, call, env, failsAnyway); refused != nil {
			return refused
		}
	}
	if w.spec.tools[call.Name] == nil {
		if fault := w.spec.undeclared(call.Name, call.Reported); fault != nil {
			return refuse(fault, fmt.Sprintf("there is no tool %.80q", call.Name))
		}
	}
	return nil
}

func (w *World) enforce(p *policy, call *record.Call, env map[string]any, failsAnyway bool) *refusal {
	breach, failure := p.breach(call.Arguments, env, w.succeeded)
	if failure != nil && (!failsAnyway || !w.blamesArguments(call.Name, failure)) {
		refused := refuse(record.Faultf(record.Unscored, record.InfraSimulatorException,
			"the policy for %s: %v; where a value may be absent, write ?. or ??", call.Name, failure), "the call could not be checked against its policy")
		refused.byArguments = failure.Blames("args")
		return refused
	}
	if breach == "" {
		return nil
	}
	refused := refuse(record.Faultf(record.Fail, record.PolicyViolation, "the call to %s broke its policy: %s", call.Name, breach), breach)
	if p.BlockOnly && (!call.Reported || call.Failed) {
		refused.fault = nil
	}
	return refused
}

func (w *World) blamesArguments(name string, failure *expression.Error) bool {
	return cmp.Or(w.spec.tools[name], &tool{}).blamesArguments(failure)
}

func (w *World) run(t *tool, call *record.Call, env map[string]any) (any, *refusal) {
	p, err := t.plan(env)
	if failure, ok := errors.AsType[*expression.Error](err); ok && t.blamesArguments(failure) {
		return nil, badArguments(failure.Reason)
	}
	if err != nil {
		return nil, scenarioFault(t.name, err)
	}
	if !w.afford(&p) {
		return nil, refuse(tooMuchData(), "too much data")
	}
	if p.refused {
		return nil, &refusal{reason: cmp.Or(p.refusal, "the call failed")}
	}
	output := w.detach(p.output)
	for i := range p.writes {
		p.writes[i].value = w.detach(p.writes[i].value)
	}
	if blocked := w.state.apply(p.writes); blocked != nil {
		if blocked.blamesArguments() {
			return nil, badArguments(blocked.Error())
		}
		return nil, scenarioFault(t.name, blocked)
	}
	for _, each := range p.writes {
		w.trace.Add(record.Event{Kind: record.WorldStateChange, Call: call.Seq, Path: each.path.String(), Value: each.value})
	}
	return output, nil
}

// detach makes a rendered value safe to keep: it may hold containers that later writes change in place.
func (w *World) detach(v any) any {
	if w.state.owned == nil && w.shared.owned == nil {
		return v
	}
	return value.Clone(v)
}

func (w *World) afford(p *plan) bool {
	ok := w.count(p.refusal, 0) && w.count(p.output, 0)
	for _, each := range p.writes {
		ok = ok && w.count(each.value, len(each.path))
	}
	return ok
}

// count adds about the size of v as JSON to what the case has used, and stops at the limit.
func (w *World) count(v any, depth int) bool {
	w.bytes += 8
	switch x := v.(type) {
	case string:
		w.bytes += len(x)
	case []any:
		for _, item := range x {
			if !w.count(item, depth+1) {
				return false
			}
		}
	case map[string]any:
		for key, item := range x {
			if w.bytes += len(key); !w.count(item, depth+1) {
				return false
			}
		}
	}
	return w.bytes <= maxBytes && depth <= value.MaxDepth
}

// share makes a call's use of the shared state, and adds what it read to the output.
func (w *World) share(a access, call *record.Call, output any) any {
	if a.writeKey != "" {
		key := spelling(w.shared.root, a.writeKey)
		_ = w.shared.apply([]write{{path: value.Path{key}, value: a.value}}) // nothing blocks a path of one step
		w.trace.Add(record.Event{Kind: record.WorldStateChange, Call: call.Seq, Path: value.Path{"shared", key}.String(), Value: a.value})
	}
	if a.readKey == "" {
		return output
	}
	fields, isObject := output.(map[string]any)
	if fields = maps.Clone(fields); !isObject {
		fields = map[string]any{"result": output}
	}
	fields["shared_value"] = w.shared.root[spelling(w.shared.root, a.readKey)]
	return fields
}
