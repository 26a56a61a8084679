package scenario

import (
	"container/heap"
	"slices"
	"strings"

	"agentv/internal/value"
)

func (s *Scenario) readWorkflow(top object) {
	workflow, key := object{reader: top.reader, fields: map[string]any{"workflow": top.fields["workflow"]}}, "workflow"
	if _, isList := top.fields[key].([]any); !isList {
		workflow, key = top.child(key, workflowShape), "nodes"
	}
	var nodes, edges []object
	workflow.each(key, func(at value.Path, item any) {
		o := top.object(at, item, nodeShape)
		s.Nodes = append(s.Nodes, readNode(o, len(nodes)))
		nodes = append(nodes, o)
	})
	if len(nodes) == 0 && key == "nodes" {
		workflow.lacks("the workflow has no nodes")
	} else if len(nodes) == 0 {
		top.failf(value.Path{"workflow"}, "the workflow has no nodes")
	}
	workflow.each("edges", func(at value.Path, item any) {
		o := top.object(at, item, edgeShape)
		s.Edges = append(s.Edges, readEdge(o))
		edges = append(edges, o)
	})
	if len(top.faults) > 0 {
		return
	}
	s.refuseOtherModels(top, workflow, nodes, edges)
	if len(s.Edges) > 0 {
		s.orderNodes(top.reader)
	}
}

func readEdge(o object) Edge {
	from, _ := o.either("from", "source")
	to, _ := o.either("to", "target")
	edge := Edge{At: o.at, From: o.name(from), To: o.name(to)}
	if edge.From == "" || edge.To == "" {
		o.lacks(`an edge needs a "from" and a "to"`)
	}
	condition, _ := o.either("condition", "when")
	if _, isScalar := scalarText(o.fields[condition]); o.has("predicate") || (o.has(condition) && !isScalar) {
		o.failf(o.at, "predicates are not supported; write the edge's condition as an expression, such as: stock > 0 && message contains 'yes'")
	} else {
		edge.Condition = o.name(condition)
	}
	return edge
}

// refuseOtherModels refuses the constructs of the 2.0 execution model where they would change which nodes run.
func (s *Scenario) refuseOtherModels(top, workflow object, nodes, edges []object) {
	for _, o := range []object{top, workflow} {
		if policy := o.word("failure_policy"); policy != "" && policy != "fail_fast" {
			o.failf(o.at.Key("failure_policy"), "the failure_policy %q is not supported; a case always stops at the first node that fails", policy)
		}
	}
	conditional := slices.ContainsFunc(s.Edges, func(e Edge) bool { return e.Condition != "" })
	priorities := map[string]string{}
	for i, o := range edges {
		kind := o.word("type")
		if !slices.Contains([]string{"", "sequential", "condition", "parallel"}, kind) && (kind != "join" || conditional) {
			o.failf(o.at.Key("type"), "edges of type %q are not supported; use an edge with a condition", kind)
		}
		priority := o.label("priority")
		if priority == "" {
			priority = "100"
		}
		if other, branches := priorities[s.Edges[i].From]; branches && other != priority {
			o.failf(o.at.Key("priority"), "priorities are not supported: every edge whose condition holds is followed; make the conditions exclude each other")
		}
		priorities[s.Edges[i].From] = priority
	}
	entries := workflow.texts("entry_nodes")
	for i, o := range nodes {
		if join := strings.ToLower(o.label("join")); o.has("join") && join != "any" && (join != "all" || conditional) {
			o.failf(o.at.Key("join"), "this join is not supported; a node runs when any edge into it holds")
		}
		if o.flag("entry") {
			entries = append(entries, s.Nodes[i].ID)
		}
	}
	if len(entries) > 0 && !slices.Equal(slices.Compact(slices.Sorted(slices.Values(entries))), s.starts()) {
		top.failf(value.Path{"workflow", "entry_nodes"}, "choosing entry nodes is not supported; this workflow starts at %s", strings.Join(s.starts(), ", "))
	}
}

// starts lists, by id, the nodes that wait for no other.
func (s *Scenario) starts() (ids []string) {
	entered := map[string]bool{}
	for _, edge := range s.Edges {
		entered[edge.To] = true
	}
	for i, node := range s.Nodes {
		if !entered[node.ID] && (i == 0 || len(s.Edges) > 0) {
			ids = append(ids, node.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// orderNodes puts every node after those with an edge into it, and otherwise keeps the declared order.
func (s *Scenario) orderNodes(r *reader) {
	next, previous := s.link(r)
	if len(r.faults) > 0 {
		return
	}
	waiting := make([]int, len(s.Nodes))
	var ready positions
	for i := range s.Nodes {
		if waiting[i] = len(previous[i]); waiting[i] == 0 {
			ready = append(ready, i)
		}
	}
	ordered := make([]Node, 0, len(s.Nodes))
	for len(ready) > 0 {
		i, _ := heap.Pop(&ready).(int)
		ordered = append(ordered, s.Nodes[i])
		for _, j := range next[i] {
			if waiting[j]--; waiting[j] == 0 {
				heap.Push(&ready, j)
			}
		}
	}
	if len(ordered) < len(s.Nodes) {
		cycle := s.findCycle(previous, waiting)
		closing := slices.IndexFunc(s.Edges, func(e Edge) bool { return e.From == cycle[len(cycle)-2] && e.To == cycle[0] })
		r.failf(s.Edges[closing].At, "the workflow has a cycle: %.300s", strings.Join(cycle, " -> "))
		return
	}
	s.Nodes = ordered
}

// link lists, for each node's position, the positions after and before it.
func (s *Scenario) link(r *reader) (next, previous [][]int) {
	const repeated = -1
	position := make(map[string]int, len(s.Nodes))
	for i, node := range s.Nodes {
		if _, taken := position[node.ID]; taken {
			i = repeated
		}
		position[node.ID] = i
	}
	find := func(edge Edge, id string) int {
		i, known := position[id]
		if !known {
			r.failf(edge.At, "the edge names %q, but no node has that id", id)
		} else if i == repeated {
			r.failf(edge.At, "the edge names %q, but several nodes have that id", id)
		}
		return max(i, 0)
	}
	next, previous = make([][]int, len(s.Nodes)), make([][]int, len(s.Nodes))
	for _, edge := range s.Edges {
		from, to := find(edge, edge.From), find(edge, edge.To)
		next[from], previous[to] = append(next[from], to), append(previous[to], from)
	}
	return next, previous
}

// findCycle walks back through the nodes that still wait, until one comes up again. That one is first and last.
func (s *Scenario) findCycle(previous [][]int, waiting []int) []string {
	var walked []string
	seenAt := map[int]int{}
	i := slices.IndexFunc(waiting, func(n int) bool { return n > 0 })
	for {
		walked = append(walked, s.Nodes[i].ID)
		if start, seen := seenAt[i]; seen {
			slices.Reverse(walked[start:])
			return walked[start:]
		}
		seenAt[i] = len(walked) - 1
		i = previous[i][slices.IndexFunc(previous[i], func(j int) bool { return waiting[j] > 0 })]
	}
}

// positions is a heap whose top is the node declared first.
type positions []int

func (p positions) Len() int           { return len(p) }
func (p positions) Less(i, j int) bool { return p[i] < p[j] }
func (p positions) Swap(i, j int)      { p[i], p[j] = p[j], p[i] }
func (p *positions) Push(i any)        { *p = append(*p, i.(int)) }

func (p *positions) Pop() any {
	last := (*p)[len(*p)-1]
	*p = (*p)[:len(*p)-1]
	return last
}
