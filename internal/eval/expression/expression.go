package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"agentv/internal/value"
)

const (
	maxSourceBytes = 16 << 10
	maxNodes       = 1000
	maxWork        = 32 << 20 // values visited plus bytes of text built, in one evaluation
	maxDuration    = 5 * time.Second
)

// Expression is a compiled expression.
type Expression struct {
	source   string
	program  *vm.Program
	names    []string
	isLookup bool // it only picks a part of the environment
}

// Error is a failure to evaluate.
type Error struct {
	Source string
	Reason string
	// Missing is the name or key, written out in the source, that was not there. It is empty for any other failure.
	Missing string
	inputs  []string
}

func (e *Error) Error() string { return fmt.Sprintf("cannot evaluate %.200q: %s", e.Source, e.Reason) }

// Blames reports whether the step that failed depends on the value of the given name.
// With an unknown order, state.orders[args.order] blames args; state.odrers[args.order] does not.
func (e *Error) Blames(name string) bool { return slices.Contains(e.inputs, name) }

func compile(source string) (*Expression, error) {
	e := &Expression{source: strings.TrimSpace(source)}
	if err := e.build(); err != nil {
		return nil, fmt.Errorf("%.200q is not a valid expression: %s", e.source, reason(err))
	}
	return e, nil
}

func (e *Expression) build() error {
	if e.source == "" {
		return errors.New("it is empty")
	}
	if len(e.source) > maxSourceBytes {
		return fmt.Errorf("it is longer than %d bytes", maxSourceBytes)
	}
	config := conf.CreateNew()
	config.MaxNodes = maxNodes
	tree, err := parser.ParseWithConfig(e.source, config)
	if err != nil {
		return err
	}
	found, err := survey(tree.Node)
	if err != nil {
		return err
	}
	e.names, e.isLookup = found.names, found.isLookup(tree.Node)
	rewrite(&tree.Node, found, config.Functions)
	if _, err := checker.Check(tree, config); err != nil {
		return err
	}
	e.program, err = compiler.Compile(tree, config)
	return err
}

// reason leaves out the drawing of the source that the library adds.
func reason(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return located.Message
	}
	return err.Error()
}

// Names lists the names that the expression takes from its environment.
func (e *Expression) Names() []string { return e.names }

// Uses reports whether name is one of Names.
func (e *Expression) Uses(name string) bool { return slices.Contains(e.names, name) }

// Eval returns the expression's value, which may share parts with env. Errors are *Error.
func (e *Expression) Eval(env map[string]any) (any, error) {
	run := &evaluation{env: env}
	result, err := vm.Run(e.program, run)
	if err == nil && !e.isLookup {
		result, err = run.plain(result)
	}
	if err == nil {
		return result, nil
	}
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		failure = &Error{Reason: reason(err), inputs: e.names}
	}
	if run.exhausted {
		failure.inputs = nil
	}
	failure.Source = e.source
	return nil, failure
}

// Holds evaluates a condition. A result other than true or false is an error.
func (e *Expression) Holds(env map[string]any) (bool, error) {
	result, err := e.Eval(env)
	if err != nil {
		return false, err
	}
	holds, ok := result.(bool)
	if !ok {
		failure := &Error{Source: e.source, Reason: "it gives " + value.Kind(result) + ", not true or false"}
		if e.isLookup {
			failure.inputs = e.names[:min(1, len(e.names))]
		}
		return false, failure
	}
	return holds, nil
}
