package expression

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentv/internal/value"
)

const maxRenderedBytes = 64 << 20

// Template is a value whose strings may hold {{ }}. The zero Template renders nil.
type Template struct {
	literal any
	render  renderer // nil for a literal
}

type renderer func(env map[string]any) (any, error)

// Template compiles the strings of v, keys included, at every depth.
func (c *Compiler) Template(v any) (Template, error) {
	render, err := c.renderer(v)
	return Template{v, render}, err
}

// IsLiteral reports whether there is nothing to evaluate.
func (t Template) IsLiteral() bool { return t.render == nil }

// Render fills in the template. A string that is one whole {{ }} keeps the type of its result.
// The value shares its untouched parts with the template and with env, so it is read-only.
func (t Template) Render(env map[string]any) (any, error) {
	if t.render == nil {
		return t.literal, nil
	}
	return t.render(env)
}

// RenderText is Render with anything but a string written as JSON.
func (t Template) RenderText(env map[string]any) (string, error) {
	v, err := t.Render(env)
	if err != nil {
		return "", err
	}
	return value.Text(v), nil
}

func (c *Compiler) renderer(v any) (renderer, error) {
	switch x := v.(type) {
	case string:
		if !strings.Contains(x, "{{") {
			return nil, nil
		}
		pieces, err := c.split(x)
		if err != nil {
			return nil, err
		}
		return pieces.render, nil
	case []any:
		return c.listRenderer(x)
	case map[string]any:
		return c.objectRenderer(x)
	}
	return nil, nil
}

func (c *Compiler) listRenderer(items []any) (renderer, error) {
	type hole struct {
		index  int
		render renderer
	}
	var holes []hole
	for i, item := range items {
		render, err := c.renderer(item)
		if err != nil {
			return nil, err
		}
		if render != nil {
			holes = append(holes, hole{i, render})
		}
	}
	if holes == nil {
		return nil, nil
	}
	return func(env map[string]any) (_ any, err error) {
		filled := slices.Clone(items)
		for _, h := range holes {
			if filled[h.index], err = h.render(env); err != nil {
				return nil, err
			}
		}
		return filled, nil
	}, nil
}

type field struct {
	name      string
	key, item Template
}

func (c *Compiler) objectRenderer(fields map[string]any) (renderer, error) {
	var holes []field
	for name, item := range fields {
		hole := field{name: name}
		var err error
		if strings.Contains(name, "{{") {
			hole.key, err = c.Template(name)
		}
		if err == nil {
			hole.item, err = c.Template(item)
		}
		if err != nil {
			return nil, err
		}
		if !hole.key.IsLiteral() || !hole.item.IsLiteral() {
			holes = append(holes, hole)
		}
	}
	if holes == nil {
		return nil, nil
	}
	slices.SortFunc(holes, func(a, b field) int { return strings.Compare(a.name, b.name) })
	return func(env map[string]any) (any, error) { return fillObject(fields, holes, env) }, nil
}

func fillObject(fields map[string]any, holes []field, env map[string]any) (_ any, err error) {
	filled := maps.Clone(fields)
	for _, hole := range holes {
		delete(filled, hole.name)
	}
	for _, hole := range holes {
		name := hole.name
		if !hole.key.IsLiteral() {
			if name, err = hole.key.RenderText(env); err != nil {
				return nil, err
			}
		}
		if _, taken := filled[name]; taken {
			return nil, &Error{Source: hole.name, Reason: "the key " + quote(name) + " comes out twice"}
		}
		if filled[name], err = hole.item.Render(env); err != nil {
			return nil, err
		}
	}
	return filled, nil
}

// piece is plain text or an expression.
type piece struct {
	text       string
	expression *Expression
}

type pieces []piece

func (c *Compiler) split(text string) (pieces, error) {
	var all pieces
	for text != "" {
		before, rest, opened := strings.Cut(text, "{{")
		if before != "" {
			all = append(all, piece{text: before})
		}
		if !opened {
			break
		}
		end := closing(rest)
		if end < 0 {
			return nil, fmt.Errorf(`%.60q has no closing }}; for the braces themselves, write {{ "{{" }}`, "{{"+rest)
		}
		compiled, err := c.Expression(rest[:end])
		if err != nil {
			return nil, fmt.Errorf(`%w; for the braces themselves, write {{ "{{" }}`, err)
		}
		all, text = append(all, piece{expression: compiled}), rest[end+2:]
	}
	return all, nil
}

// closing finds the }} that is outside the expression's own strings and objects.
func closing(text string) int {
	var inString byte
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString != 0:
			if c == inString {
				inString = 0
			} else if c == '\\' && inString != '`' {
				i++
			}
		case c == '"' || c == '\'' || c == '`':
			inString = c
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(text[i:], "}}"):
			return i
		}
	}
	return -1
}

func (all pieces) render(env map[string]any) (any, error) {
	if len(all) == 1 && all[0].expression != nil {
		return all[0].expression.Eval(env)
	}
	var text strings.Builder
	for _, p := range all {
		if p.expression == nil {
			text.WriteString(p.text)
			continue
		}
		v, err := p.expression.Eval(env)
		if err != nil {
			return nil, err
		}
		if text.WriteString(value.Text(v)); text.Len() > maxRenderedBytes {
			return nil, &Error{Source: p.expression.source, Reason: fmt.Sprintf("the text grows past %d MiB", maxRenderedBytes>>20)}
		}
	}
	return text.String(), nil
}
