package lint

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"agentv/internal/eval/scenario"
	"agentv/internal/record"
	"agentv/internal/value"
)

// note is a finding whose line has not been looked up.
type note struct {
	rule    Rule
	at      value.Path
	message string
}

type inspection struct {
	*scenario.Scenario
	notes []note
}

func (in *inspection) notef(rule Rule, at value.Path, format string, args ...any) {
	in.notes = append(in.notes, note{rule, at, fmt.Sprintf(format, args...)})
}

// inspect applies the rules that need only the one scenario. The error says why it cannot be run.
func (l *Linter) inspect(ctx context.Context, s *scenario.Scenario) ([]note, error) {
	in := &inspection{Scenario: s}
	in.keys()
	in.nodes()
	in.policies()
	if err := in.dataset(); err != nil {
		return in.notes, err
	}
	idlePasses, err := l.rehearse(ctx, s)
	if idlePasses {
		in.notef(IdlePass, value.Path{"workflow"}, "an agent that says nothing and calls no tool would pass; add a check on what it must say or do")
	}
	return in.notes, err
}

func (in *inspection) keys() {
	for _, key := range in.Unknown {
		if name := key.At[len(key.At)-1]; key.Doubt != "" {
			in.notef(Invalid, key.At, "%s", key.Doubt)
		} else if key.Meant != "" {
			in.notef(Typo, key.At, "%q has no effect; did you mean %q?", name, key.Meant)
		} else {
			in.notef(UnknownKey, key.At, "%q has no effect here", name)
		}
	}
	for _, name := range []string{"consensus", "ija_threshold"} {
		at := value.Path{"evaluation", name}
		if _, present := at.Get(in.Document.Value); present {
			in.notef(NoEffect, at, "%s has no effect: one judge decides each check", name)
		}
	}
}

func (in *inspection) nodes() {
	checked := len(in.Metrics) > 0
	ids := map[string]bool{}
	for _, node := range in.Nodes {
		if ids[node.ID] {
			in.notef(DuplicateID, node.At.Key("id"), "another node of this scenario has the id %q", node.ID)
		}
		ids[node.ID] = true
		checked = checked || len(node.Checks)+len(node.Criteria)+len(node.RequiredTools)+len(node.StateChanges)+len(node.Hygiene) > 0
		in.thresholds(node.Criteria)
	}
	in.thresholds(in.Metrics)
	for _, check := range in.ProseChecks() {
		in.notef(ProseRegex, check.At.Key("expected"), "%q is a description, not a regex; no answer will match it", record.Clip(value.Text(check.Expected), 60))
	}
	if !checked {
		in.notef(NoChecks, value.Path{"workflow"}, "nothing is checked, so no case can pass; give a node an expected_outcome")
	}
}

func (in *inspection) thresholds(criteria []scenario.Criterion) {
	for _, criterion := range criteria {
		if criterion.Threshold == 0 {
			in.notef(NoEffect, criterion.At.Key("threshold"), "every score of %s reaches a threshold of 0", criterion.Metric)
		}
	}
}

func (in *inspection) policies() {
	const form = "a policy names a tool, as in {refund: {max_limit: 50}}"
	for _, at := range []value.Path{{"policies"}, {"metadata", "policies"}} {
		written, _ := at.Get(in.Document.Value)
		byName, isObject := written.(map[string]any)
		if items, isList := written.([]any); written != nil && !isObject && (!isList || len(items) > 0) {
			in.notef(UnenforcedPolicy, at, "nothing enforces these policies; %s", form)
		}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			if _, enforced := in.Policies[name]; !enforced {
				in.notef(UnenforcedPolicy, at.Key(name), "nothing enforces the policy %s; %s", name, form)
			}
		}
	}
	for _, tool := range slices.Sorted(maps.Keys(in.Policies)) {
		policy := in.Policies[tool]
		if policy.MaxLimit == nil && len(policy.Requires) == 0 && policy.Deny == "" {
			in.notef(UnenforcedPolicy, policy.At, "the policy for %s limits nothing; give it max_limit, requires or deny", tool)
		}
		for _, name := range append([]string{tool}, policy.Requires...) {
			if in.Tools != nil && !in.Declares(name) {
				in.notef(UnenforcedPolicy, policy.At, "the policy names %s, which is not among the tools", name)
			}
		}
	}
}

var (
	rowPattern         = regexp.MustCompile(`\brow\b`)
	templateRowPattern = regexp.MustCompile(`\{\{\s*row[.\[][^{}?]*\}\}`)
)

func (in *inspection) dataset() error {
	if in.Dataset == "" {
		if use := templateRowPattern.Find(in.JSON()); use != nil {
			in.notef(Invalid, value.Path{"workflow"}, "%.80s needs a dataset, and the scenario names none", use)
		}
		return nil
	}
	for _, err := range in.Rows() {
		if err != nil {
			return err
		}
	}
	if !rowPattern.Match(in.JSON()) {
		in.notef(NoEffect, value.Path{"dataset"}, "nothing uses a column of the dataset; write {{ row.COLUMN }} in a task")
	}
	return nil
}

func idPath(s *scenario.Scenario) value.Path {
	if s.Metadata["id"] != nil {
		return value.Path{"metadata", "id"}
	}
	return value.Path{"id"}
}
