// Package eval plays cases: a plan fixes them, a runner plays them side by side, and a recorder stores them.
package eval

import (
	"agentv/internal/eval/expression"
	"agentv/internal/eval/scenario"
	"agentv/internal/eval/score"
	"agentv/internal/eval/world"
	"agentv/internal/value"
)

// Compiler makes scenarios playable. It is safe for concurrent use, and compiles
// an expression, a pattern or a schema once however many scenarios hold it.
type Compiler struct {
	expressions *expression.Compiler
	scorer      *score.Scorer
}

// NewCompiler returns a compiler whose scripts score with these options.
func NewCompiler(options score.Options) *Compiler {
	if options.Expressions == nil {
		options.Expressions = expression.NewCompiler()
	}
	return &Compiler{options.Expressions, score.New(options)}
}

// Script is a compiled scenario, shared by its cases.
type Script struct {
	*scenario.Scenario
	world *world.Spec
	sheet *score.Sheet
	steps []step // one for each node
}

type step struct {
	task, payload, replies, user expression.Template
	// guarded is set when edges lead into the node, so that it is played only if one of them holds.
	guarded bool
	exits   []exit
}

type exit struct {
	to        int
	source    string
	condition *expression.Expression // nil if the edge always holds
}

// Compile finds every fault of a scenario that the loader cannot, and names its line.
func (c *Compiler) Compile(s *scenario.Scenario) (*Script, error) {
	script := &Script{Scenario: s, steps: make([]step, len(s.Nodes))}
	var err error
	if script.world, err = world.Compile(s, c.expressions); err != nil {
		return nil, err
	}
	if script.sheet, err = c.scorer.Compile(s); err != nil {
		return nil, err
	}
	for i := range s.Nodes {
		if script.steps[i], err = c.compileNode(s, &s.Nodes[i]); err != nil {
			return nil, err
		}
	}
	return script, c.compileEdges(script)
}

func (c *Compiler) compileNode(s *scenario.Scenario, node *scenario.Node) (compiled step, err error) {
	template := func(key string, source any) (t expression.Template) {
		if err == nil {
			if t, err = c.expressions.Template(source); err != nil {
				err = s.Errorf(node.At.Key(key), "%s: %w", key, err)
			}
		}
		return t
	}
	compiled.task = template("task_description", node.Task)
	compiled.payload = template("input_payload", node.Payload)
	if len(node.Replies) > 0 {
		compiled.replies = template("hitl", value.FromTexts(node.Replies))
	}
	if node.User != nil {
		compiled.user = template("user", []any{node.User.Goal, node.User.Persona})
	}
	return compiled, err
}

func (c *Compiler) compileEdges(script *Script) error {
	if len(script.Edges) == 0 {
		return nil
	}
	position := make(map[string]int, len(script.Nodes))
	for i, node := range script.Nodes {
		position[node.ID] = i
	}
	for _, edge := range script.Edges {
		out := exit{to: position[edge.To], source: edge.Condition}
		if edge.Condition != "" {
			var err error
			if out.condition, err = c.expressions.Expression(edge.Condition); err != nil {
				return script.Errorf(edge.At.Key("condition"), "condition: %w", err)
			}
		}
		from := &script.steps[position[edge.From]]
		from.exits = append(from.exits, out)
		script.steps[out.to].guarded = true
	}
	return nil
}
