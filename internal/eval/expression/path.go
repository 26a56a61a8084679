package expression

import (
	"fmt"
	"strings"

	"agentv/internal/value"
)

// PathTemplate is a path such as orders.{{ args.order }}.total. Its steps are fixed before anything
// is substituted, so a value with a dot or a bracket in it stays one key.
type PathTemplate struct{ steps []pieces }

// Path compiles a path that may hold templates.
func (c *Compiler) Path(text string) (PathTemplate, error) {
	const gap = "\x00"
	all, err := c.split(text)
	if err != nil {
		return PathTemplate{}, err
	}
	var outline strings.Builder
	var expressions pieces
	for _, p := range all {
		if outline.WriteString(p.text); p.expression != nil {
			outline.WriteString(gap)
			expressions = append(expressions, p)
		}
	}
	path, err := value.ParsePath(outline.String())
	if err != nil || strings.Count(strings.Join(path, ""), gap) != len(expressions) {
		return PathTemplate{}, fmt.Errorf("%.200q is not a path such as a.b, a[0].b or a['k']", text)
	}
	steps := make([]pieces, len(path))
	for i, step := range path {
		for j, literal := range strings.Split(step, gap) {
			if j > 0 {
				steps[i], expressions = append(steps[i], expressions[0]), expressions[1:]
			}
			if literal != "" {
				steps[i] = append(steps[i], piece{text: literal})
			}
		}
	}
	return PathTemplate{steps}, nil
}

// Render fills in the path. Only text, numbers and booleans can be keys. Errors are *Error.
func (t PathTemplate) Render(env map[string]any) (value.Path, error) {
	path := make(value.Path, len(t.steps))
	for i, step := range t.steps {
		key, err := step.render(env)
		if err != nil {
			return nil, err
		}
		switch key.(type) {
		case nil, []any, map[string]any:
			e := step[0].expression
			return nil, &Error{Source: e.source, Reason: value.Kind(key) + " cannot be a key", inputs: e.names}
		}
		path[i] = value.Text(key)
	}
	return path, nil
}

// Len is the number of steps.
func (t PathTemplate) Len() int { return len(t.steps) }

// StepUses reports whether a step of the path depends on the given name.
func (t PathTemplate) StepUses(step int, name string) bool {
	for _, p := range t.steps[step] {
		if p.expression != nil && p.expression.Uses(name) {
			return true
		}
	}
	return false
}
