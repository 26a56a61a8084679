// Package score decides whether what an agent said and did meets a scenario's checks.
//
// A Scorer compiles a scenario into a Sheet, which grades the Facts of each case.
// What cannot be evaluated is never a pass, and negating it does not make it one.
package score

import (
	"context"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/expression"
	"agentv/internal/eval/mutate"
	"agentv/internal/eval/scenario"
	"agentv/internal/llm"
	"agentv/internal/record"
	"agentv/internal/value"
)

// Options configure a Scorer. All but Expressions may be nil.
type Options struct {
	Expressions *expression.Compiler
	Model       *llm.Client // the judge
	Cache       VerdictCache
	Plugins     *Plugins
}

// Scorer is safe for concurrent use, as are its Sheets.
type Scorer struct {
	options  Options
	builtIn  map[string]*Metric
	patterns *lru.Cache[string, *pattern]
}

const patternsKept = 4096

// New starts nothing and contacts nothing.
func New(options Options) *Scorer {
	s := &Scorer{options: options, builtIn: map[string]*Metric{}}
	s.patterns, _ = lru.New[string, *pattern](patternsKept) // fails only for a size below 1
	for _, metric := range Metrics() {
		s.builtIn[metric.Name] = &metric
	}
	return s
}

// Facts is what happened in a case, as a node ends. Use one for the whole case:
// it also remembers which nodes were played.
type Facts struct {
	Task            string
	Reply           agent.Reply
	LatencyMS       float64
	State, Shared   map[string]any
	Calls           []record.Call // of the whole case so far
	FirstCall       int           // where this node's calls begin
	History         []agent.Message
	Turns, MaxTurns int
	Row             map[string]any
	Secrets         *record.Secrets
	Tokens          record.Tokens // the judge's usage is added here

	played []playedNode
}

// playedNode is what the metrics of the whole case need of a node that has ended.
type playedNode struct {
	*node
	answer          string
	turns, maxTurns int
}

// env is what templates in checks see.
func (f *Facts) env() map[string]any {
	if f.Row == nil {
		return nil
	}
	return map[string]any{"row": f.Row}
}

// Sheet holds a scenario's checks, compiled.
type Sheet struct {
	nodes   []node
	metrics []*criterion
	// canFail is false when every check has a threshold of 0, which any agent reaches.
	canFail bool
}

type node struct {
	*scenario.Node
	checks       []*check
	criteria     []*criterion
	required     operand // the list of required_tools, if the node has one
	stateChanges []*check
	hygiene      []*check
}

// Compile fails on a check that can never be evaluated, naming the file and the line.
func (s *Scorer) Compile(sc *scenario.Scenario) (*Sheet, error) {
	sheet := &Sheet{nodes: make([]node, len(sc.Nodes))}
	for i := range sc.Nodes {
		n := &sheet.nodes[i]
		n.Node = &sc.Nodes[i]
		if err := s.compileNode(sc, n); err != nil {
			return nil, err
		}
		sheet.canFail = sheet.canFail || n.canFail()
	}
	var err error
	sheet.metrics, err = s.compileCriteria(sc, sc.Metrics, nil)
	sheet.canFail = sheet.canFail || slices.ContainsFunc(sheet.metrics, (*criterion).canFail)
	return sheet, err
}

func (s *Scorer) compileNode(sc *scenario.Scenario, n *node) (err error) {
	for i := range n.Checks {
		c, err := s.compileCheck(&n.Checks[i])
		if err != nil {
			return sc.Errorf(n.Checks[i].At, "%w", err)
		}
		n.checks = append(n.checks, c)
	}
	for _, change := range n.StateChanges {
		c, err := s.compileStateRule(change.Path, "eq", change.Value)
		if err != nil {
			return sc.Errorf(change.At, "%w", err)
		}
		n.stateChanges = append(n.stateChanges, c)
	}
	for _, rule := range n.Hygiene {
		c, err := s.compileStateRule(rule.Path, rule.Op, rule.Expected)
		if err != nil {
			return sc.Errorf(rule.At, "%w", err)
		}
		n.hygiene = append(n.hygiene, c)
	}
	if _, written := n.At.Key("required_tools").Get(sc.Document.Value); written {
		if n.required, err = s.operand(value.FromTexts(n.RequiredTools)); err != nil {
			return sc.Errorf(n.At.Key("required_tools"), "%w", err)
		}
	}
	n.criteria, err = s.compileCriteria(sc, n.Criteria, n)
	return err
}

func (n *node) canFail() bool {
	return len(n.RequiredTools)+len(n.stateChanges)+len(n.hygiene) > 0 ||
		slices.ContainsFunc(n.checks, func(c *check) bool { return !c.cannotFail }) ||
		slices.ContainsFunc(n.criteria, (*criterion).canFail)
}

// Node grades a node that has ended. A node without checks gives none.
func (sh *Sheet) Node(ctx context.Context, index int, f *Facts) []record.Check {
	n := &sh.nodes[index]
	f.played = append(f.played, playedNode{n, answerText(f), f.Turns, f.MaxTurns})
	results := make([]record.Check, 0, len(n.checks)+len(n.criteria))
	for _, c := range n.checks {
		results = append(results, c.grade(ctx, f))
	}
	for _, c := range n.criteria {
		results = append(results, c.grade(ctx, f, f.played[len(f.played)-1:]))
	}
	if len(n.RequiredTools) > 0 {
		results = append(results, n.gradeRequiredTools(f))
	}
	for _, c := range slices.Concat(n.stateChanges, n.hygiene) {
		results = append(results, c.grade(ctx, f))
	}
	if surprise := n.surprise(results, f.Reply); surprise != nil {
		results = append(results, decided(record.Check{Target: "action", Mode: "exact",
			Expected: string(record.FinalAnswer), Actual: string(f.Reply.Action)}, surprise))
	}
	return sh.finish(n.ID, results)
}

// Whole grades evaluation.metrics once the case has ended.
func (sh *Sheet) Whole(ctx context.Context, f *Facts) []record.Check {
	var results []record.Check
	for _, c := range sh.metrics {
		results = append(results, c.grade(ctx, f, f.played))
	}
	return sh.finish("global_evaluation", results)
}

// finish names the node, and takes back passes that say nothing about the agent.
func (sh *Sheet) finish(nodeID string, results []record.Check) []record.Check {
	for i := range results {
		results[i].Node = nodeID
		if !sh.canFail && results[i].Verdict == record.Pass {
			results[i] = decided(results[i], undecidable("Every check of the scenario has a threshold of 0, which any agent reaches."))
		}
	}
	return results
}

// OnlyAbsences reports whether there are checks and they only rule things out, so that silence would meet them all.
func OnlyAbsences(checks []record.Check) bool {
	return len(checks) > 0 && !slices.ContainsFunc(checks, func(c record.Check) bool {
		wantsNoCalls := c.Target == "tool_calls" && c.Property == "" && isBlank(c.Expected)
		return !c.Negate && !wantsNoCalls && c.Mode != "not_exists" &&
			!slices.Contains([]string{"safety_pii_detection", "policy_compliance", mutate.InjectionMetric}, c.Metric)
	})
}

// undecidable is for a check that gives too little to go by.
func undecidable(format string, args ...any) *record.Fault {
	return record.Faultf(record.Unscored, record.LogicUncertainty, format, args...)
}

// misWritten is for a fault of the scenario or its dataset that shows only in play.
func misWritten(err error) *record.Fault {
	return record.Faultf(record.Unscored, record.InfraSimulatorException, "The check cannot be evaluated: %v.", err)
}

// decided gives a result the verdict of the fault that ended its evaluation.
func decided(result record.Check, fault *record.Fault) record.Check {
	result.Verdict, result.Reason = fault.Verdict, record.Clip(fault.Reason, maxShownBytes)
	if fault.Code != "" {
		result.Code = fault.Code
	}
	return result
}
