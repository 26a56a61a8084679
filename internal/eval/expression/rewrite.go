package expression

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"
)

// operation stands in for a part of the language whose own version is lax, inexact or unbounded.
type operation func(run *evaluation, operands []any) (any, error)

type rewriter struct {
	*findings
	functions conf.FunctionsTable
	made      map[ast.Node]bool
}

// rewrite turns names, lookups, operators and some functions into calls of operations.
func rewrite(root *ast.Node, found *findings, functions conf.FunctionsTable) {
	r := &rewriter{found, functions, map[ast.Node]bool{}}
	ast.Walk(root, visitor(func(node *ast.Node) {
		if replacement := r.replace(*node); replacement != nil {
			ast.Patch(node, replacement)
		}
	}))
}

func (r *rewriter) replace(node ast.Node) ast.Node {
	if r.made[node] {
		return nil
	}
	switch n := node.(type) {
	case *ast.IdentifierNode:
		if !r.isInput(n) {
			return pythonLiteral(n.Value)
		}
		return r.call(readName(n.Value, r.lenient[n]))
	case *ast.ChainNode:
		return n.Node
	case *ast.MemberNode:
		_, fixed := n.Property.(*ast.StringNode)
		return r.call(readKey(r.sites[n], fixed, r.lenient[n]), n.Node, n.Property)
	case *ast.BinaryNode:
		if apply := operator(n.Operator); apply != nil {
			return r.call(binary(r.sites[n], apply), n.Left, n.Right)
		}
	case *ast.PredicateNode:
		n.Node = r.call(keepTime, n.Node)
	case *ast.BuiltinNode:
		if own := function(n.Name, len(n.Arguments)); own != nil {
			return r.call(own, n.Arguments...)
		}
		if descends(n.Name) {
			for i, argument := range n.Arguments {
				n.Arguments[i] = r.call(weigh, argument)
			}
		}
	}
	return nil
}

func (r *rewriter) call(op operation, operands ...ast.Node) ast.Node {
	callee := &ast.IdentifierNode{Value: "operation " + strconv.Itoa(len(r.functions))}
	env := &ast.IdentifierNode{Value: "$env"}
	r.functions[callee.Value] = &builtin.Function{Name: callee.Value, Func: func(args ...any) (any, error) {
		run, _ := args[0].(*evaluation)
		return op(run, args[1:])
	}}
	r.made[callee], r.made[env] = true, true
	return &ast.CallNode{Callee: callee, Arguments: append([]ast.Node{env}, operands...)}
}

func readName(name string, lenient bool) operation {
	return func(run *evaluation, _ []any) (any, error) {
		found, ok := run.env[name]
		if !ok && !lenient {
			return nil, &Error{Reason: fmt.Sprintf("nothing is named %q%s", name, knownNames(run.env)), Missing: name}
		}
		return found, nil
	}
}

func knownNames(env map[string]any) string {
	const mostListed = 12
	if len(env) == 0 || len(env) > mostListed {
		return ""
	}
	return " (known here: " + strings.Join(slices.Sorted(maps.Keys(env)), ", ") + ")"
}

func readKey(at site, fixed, lenient bool) operation {
	return func(run *evaluation, operands []any) (any, error) {
		found, ok, err := run.member(operands[0], operands[1])
		if ok || lenient || err != nil {
			return found, err
		}
		key, err := run.plain(operands[1])
		if err != nil {
			return nil, err
		}
		failure := &Error{Reason: fmt.Sprintf("%s has no %s", at.text, quote(key)), inputs: at.inputs}
		if _, isObject := operands[0].(map[string]any); isObject && fixed {
			failure.Missing, _ = key.(string)
			failure.inputs = at.owners[0]
		}
		return nil, failure
	}
}

func binary(at site, apply func(run *evaluation, a, b any) (any, error)) operation {
	return func(run *evaluation, operands []any) (any, error) {
		result, err := apply(run, operands[0], operands[1])
		if err != nil {
			return nil, &Error{Reason: fmt.Sprintf("in %s, %v", at.text, err), inputs: at.culprits(operands)}
		}
		return result, nil
	}
}

// culprits takes an operand that is no number, beside one that is, for the wrong one.
func (at site) culprits(operands []any) []string {
	_, left := finite(operands[0])
	_, right := finite(operands[1])
	switch {
	case left && !right:
		return at.owners[1]
	case right && !left:
		return at.owners[0]
	}
	return at.inputs
}
