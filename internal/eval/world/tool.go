package world

import (
	"errors"
	"slices"

	"agentv/internal/eval/expression"
	"agentv/internal/eval/scenario"
	"agentv/internal/schema"
	"agentv/internal/value"
)

type tool struct {
	name       string
	parameters any
	schema     *schema.Schema // nil if any arguments will do
	responses  []response     // the last is the tool's own, and has no condition
}

type response struct {
	when    *expression.Expression // nil always holds
	refusal *expression.Template   // nil if the call succeeds
	output  expression.Template
	changes []change
}

type change struct {
	path  expression.PathTemplate
	value expression.Template
}

func compileTool(s *scenario.Scenario, c *expression.Compiler, declared scenario.Tool) (*tool, error) {
	t := &tool{name: declared.Name, parameters: declared.Parameters}
	var err error
	if declared.Parameters != nil {
		if t.schema, err = c.Schema(declared.Parameters); err != nil {
			return nil, s.Errorf(declared.At.Key("parameters"), "the parameters of the tool %s are %w", t.name, err)
		}
	}
	for _, written := range append(slices.Clip(declared.Responses), scenario.Response{At: declared.At, Effect: declared.Effect}) {
		compiled, at, err := compileResponse(c, written)
		if err != nil {
			return nil, s.Errorf(at, "the tool %s: %w", t.name, err)
		}
		t.responses = append(t.responses, compiled)
	}
	return t, nil
}

// compileResponse returns with an error the part at fault.
func compileResponse(c *expression.Compiler, written scenario.Response) (r response, at value.Path, err error) {
	if written.When != "" {
		if r.when, err = c.Expression(written.When); err != nil {
			return r, written.At.Key("when"), err
		}
	}
	if written.Error != "" {
		r.refusal = new(expression.Template)
		if *r.refusal, err = c.Template(written.Error); err != nil {
			return r, written.At.Key("error"), err
		}
	}
	if r.output, err = c.Template(written.Output); err != nil {
		return r, written.At.Key("output"), err
	}
	r.changes = make([]change, len(written.StateChanges))
	for i, each := range written.StateChanges {
		if r.changes[i].path, err = c.Path(each.Path); err != nil {
			return r, each.At.Key("path"), err
		}
		if r.changes[i].path.Len() == 0 {
			return r, each.At.Key("path"), errors.New("a state change needs a path")
		}
		if r.changes[i].value, err = c.Template(each.Value); err != nil {
			return r, each.At.Key("value"), err
		}
	}
	return r, nil, nil
}

// write is a change with its templates filled in.
type write struct {
	path   value.Path
	value  any
	source expression.PathTemplate
}

// plan is what a call would do. Every template in it saw the state as it was before the call.
type plan struct {
	refused bool
	refusal string
	output  any
	writes  []write
}

func (t *tool) plan(env map[string]any) (plan, error) {
	for _, r := range t.responses {
		if r.when != nil {
			holds, err := r.when.Holds(env)
			if failure, ok := errors.AsType[*expression.Error](err); ok && failure.Missing != "" && failure.Blames("args") {
				// The schema let the call through, so it is the condition that asks too much.
				return plan{}, errors.New(failure.Error() + "; list the argument as required under parameters, or write ?. or ??")
			} else if err != nil {
				return plan{}, err
			}
			if !holds {
				continue
			}
		}
		return r.plan(env)
	}
	return plan{}, nil
}

func (r *response) plan(env map[string]any) (p plan, err error) {
	if r.refusal != nil {
		p.refused = true
		p.refusal, err = r.refusal.RenderText(env)
		return p, err
	}
	if p.output, err = r.output.Render(env); err != nil {
		return p, err
	}
	p.writes = make([]write, len(r.changes))
	for i, each := range r.changes {
		p.writes[i].source = each.path
		if p.writes[i].path, err = each.path.Render(env); err != nil {
			return p, err
		}
		if p.writes[i].value, err = each.value.Render(env); err != nil {
			return p, err
		}
	}
	return p, nil
}

// paths lists what a call could write, as far as its arguments tell.
func (t *tool) paths(env map[string]any) (paths []string) {
	for _, r := range slices.Backward(t.responses) {
		for _, each := range r.changes {
			if path, err := each.path.Render(env); err == nil && !slices.Contains(paths, path.String()) {
				paths = append(paths, path.String())
			}
		}
	}
	return paths
}

// blamesArguments tells the agent's mistake from the author's. An argument that is missing,
// but that the tool's parameters never mention, is a slip in the scenario.
func (t *tool) blamesArguments(failure *expression.Error) bool {
	if !failure.Blames("args") {
		return false
	}
	parameters, _ := t.parameters.(map[string]any)
	listed := parameters["properties"] != nil || parameters["required"] != nil
	return failure.Missing == "" || !listed || mentions(parameters, failure.Missing)
}

// mentions reports whether name is a key or a string anywhere in v.
func mentions(v any, name string) bool {
	switch x := v.(type) {
	case []any:
		return slices.ContainsFunc(x, func(item any) bool { return mentions(item, name) })
	case map[string]any:
		for key, item := range x {
			if key == name || mentions(item, name) {
				return true
			}
		}
		return false
	}
	return v == name
}
