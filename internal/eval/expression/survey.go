package expression

import (
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"
)

// findings is what must be known of a whole expression before any part of it is rewritten.
type findings struct {
	names   []string
	locals  map[string]bool   // declared by let
	lenient map[ast.Node]bool // lookups that give nil for what is missing
	sites   map[ast.Node]site
}

// site describes a lookup or an operator, for its error message.
type site struct {
	text   string   // of a lookup, the object; else the whole operation
	inputs []string // the names that it depends on
	// owners are, for each operand, the names whose value it is a part of or is computed from.
	// state.orders[args.order] depends on args, but its shape is the state's.
	owners [2][]string
}

type visitor func(node *ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

func pythonLiteral(name string) ast.Node {
	switch name {
	case "True", "False":
		return &ast.BoolNode{Value: name == "True"}
	case "None", "null":
		return &ast.NilNode{}
	}
	return nil
}

func survey(root ast.Node) (*findings, error) {
	nodes, err := listNodes(root)
	if err != nil {
		return nil, err
	}
	f := &findings{locals: map[string]bool{}, lenient: map[ast.Node]bool{}, sites: map[ast.Node]site{}}
	for _, node := range nodes {
		if err := f.note(node); err != nil {
			return nil, err
		}
	}
	for _, node := range nodes {
		if n, ok := node.(*ast.IdentifierNode); ok && f.isInput(n) && !slices.Contains(f.names, n.Value) {
			f.names = append(f.names, n.Value)
		}
	}
	for _, node := range nodes {
		switch n := node.(type) {
		case *ast.MemberNode:
			f.sites[n] = site{text: n.Node.String(), inputs: f.inputs(n), owners: [2][]string{f.owners(n.Node)}}
		case *ast.BinaryNode:
			f.sites[n] = site{text: n.String(), inputs: f.inputs(n), owners: [2][]string{f.owners(n.Left), f.owners(n.Right)}}
		}
	}
	return f, nil
}

// listNodes lists children before their parents. The b of a < b < c is in the tree twice,
// so nesting can double the list at each level, and only a panic stops the library's walk.
func listNodes(root ast.Node) (nodes []ast.Node, err error) {
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("it has more than %d parts", maxNodes)
		}
	}()
	ast.Walk(&root, visitor(func(node *ast.Node) {
		if nodes = append(nodes, *node); len(nodes) > maxNodes {
			panic("too many parts")
		}
	}))
	return nodes, nil
}

func (f *findings) note(node ast.Node) error {
	switch n := node.(type) {
	case *ast.VariableDeclaratorNode:
		f.locals[n.Name] = true
	case *ast.ChainNode:
		f.allowMissing(n)
	case *ast.BinaryNode:
		if n.Operator == "??" {
			f.allowMissing(n.Left)
		}
	case *ast.CallNode:
		return fmt.Errorf("there is no function %s", n.Callee)
	case *ast.BuiltinNode:
		if n.Name == "now" || n.Name == "timezone" {
			return errors.New("there is no clock: put the date in initial_state")
		}
	}
	return nil
}

func (f *findings) allowMissing(node ast.Node) {
	f.lenient[node] = true
	switch n := node.(type) {
	case *ast.ChainNode:
		f.allowMissing(n.Node)
	case *ast.MemberNode:
		f.allowMissing(n.Node)
	case *ast.BinaryNode:
		if n.Operator == "??" {
			f.allowMissing(n.Right)
		}
	}
}

func (f *findings) isInput(n *ast.IdentifierNode) bool {
	return !f.locals[n.Value] && pythonLiteral(n.Value) == nil
}

// inputs lists the names under node. A variable or a # could stand for any of the expression's.
func (f *findings) inputs(node ast.Node) (names []string) {
	indirect := false
	ast.Walk(&node, visitor(func(part *ast.Node) {
		switch n := (*part).(type) {
		case *ast.PointerNode:
			indirect = true
		case *ast.IdentifierNode:
			indirect = indirect || f.locals[n.Value]
			names = append(names, n.Value)
		}
	}))
	if indirect {
		return f.names
	}
	return names
}

func (f *findings) owners(node ast.Node) []string {
	switch n := node.(type) {
	case *ast.MemberNode:
		return f.owners(n.Node)
	case *ast.ChainNode:
		return f.owners(n.Node)
	}
	return f.inputs(node)
}

func (f *findings) isLookup(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.MemberNode:
		return f.isLookup(n.Node)
	case *ast.IdentifierNode:
		return f.isInput(n)
	}
	return false
}
