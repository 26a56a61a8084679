package score

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"agentv/internal/eval/scenario"
	"agentv/internal/record"
	"agentv/internal/value"
)

// criterion is a metric with its parameters and the score that it must reach.
type criterion struct {
	scorer     *Scorer
	metric     *Metric
	threshold  float64
	parameters operand
	hasRules   bool     // the scenario has policies or a topology
	searches   []search // of output_matches: by expected item, nil where that is not a pattern
}

// measurement is a metric at work on one case.
type measurement struct {
	*criterion
	*Facts
	fields map[string]any // the parameters, filled in
	nodes  []playedNode   // the criterion's own, or for the whole case all that were played
}

// reading is a metric's result. The reason says why the score is not higher.
type reading struct {
	score   float64
	reason  string
	missing []any
	extra   []int
}

func (c *criterion) canFail() bool { return c.threshold > 0 }

// compileCriteria takes a node's criteria, or with a nil node those of the whole case.
func (s *Scorer) compileCriteria(sc *scenario.Scenario, specs []scenario.Criterion, n *node) ([]*criterion, error) {
	var criteria []*criterion
	for _, spec := range specs {
		c := &criterion{scorer: s, threshold: spec.Threshold, hasRules: len(sc.Policies)+len(sc.Topology) > 0}
		var err error
		if c.metric, err = s.metric(spec.Metric); err != nil {
			return nil, sc.Errorf(spec.At, "%w", err)
		}
		fields := parametersOf(spec, c.metric, n)
		if c.parameters, err = s.operand(fields); err == nil && c.metric.prepare != nil {
			err = c.metric.prepare(c, fields)
		}
		if err != nil {
			return nil, sc.Errorf(spec.At, "%s: %w", spec.Metric, err)
		}
		criteria = append(criteria, c)
	}
	return criteria, nil
}

func (s *Scorer) metric(name string) (*Metric, error) {
	custom, failure := s.options.Plugins.metric(name)
	builtIn := s.builtIn[strings.ToLower(name)]
	switch {
	case custom != nil && builtIn != nil:
		return nil, fmt.Errorf("the metric %q is built in, so the plugin %s must give its own another name", name, custom.Plugin)
	case custom != nil || builtIn != nil:
		return cmp.Or(custom, builtIn), nil
	case failure != nil:
		// It may well be that plugin's metric, and a crash is no fault of the scenario.
		return &Metric{Name: name, measure: func(context.Context, measurement) (reading, *record.Fault) {
			return reading{}, helperFailed("No working plugin has the metric %s: %v", name, failure)
		}}, nil
	}
	if near := scenario.Nearest(name, slices.Sorted(maps.Keys(s.builtIn))); near != "" {
		return nil, fmt.Errorf("unknown metric %q; did you mean %s?", name, near)
	}
	return nil, fmt.Errorf("unknown metric %q; agentv list-metrics shows them all", name)
}

// parametersOf gathers a criterion's parameters, with "expected" under that one name.
func parametersOf(spec scenario.Criterion, metric *Metric, n *node) map[string]any {
	fields := map[string]any{}
	if nested, ok := spec.Fields["params"].(map[string]any); ok {
		maps.Copy(fields, nested)
	}
	maps.Copy(fields, spec.Fields)
	delete(fields, "metric")
	delete(fields, "threshold")
	expected := firstOf(fields, "expected", "expected_outcome")
	if expected == nil && n != nil && metric.inherits {
		expected = n.expectedMessage(metric)
	}
	if expected != nil {
		fields["expected"] = expected
	}
	return fields
}

// expectedMessage is what the node's first plain check on the message expects.
func (n *node) expectedMessage(metric *Metric) any {
	i := slices.IndexFunc(n.Checks, func(c scenario.Check) bool {
		return c.Target == "message" && c.Property == "" && !c.Negate && c.Mode != "expr" && c.Mode != "json_schema"
	})
	if i < 0 {
		return nil
	}
	if source, isText := n.Checks[i].Expected.(string); isText && n.Checks[i].Mode == "regex" && metric.Name == "output_matches" {
		return "regex:" + strings.TrimPrefix(source, "regex:")
	}
	return n.Checks[i].Expected
}

func (c *criterion) grade(ctx context.Context, f *Facts, nodes []playedNode) record.Check {
	result := record.Check{Metric: c.metric.Name, Expected: c.threshold}
	filled, err := c.parameters.fill(f)
	if err != nil {
		return decided(result, misWritten(err))
	}
	fields, _ := filled.(map[string]any)
	found, fault := c.metric.measure(ctx, measurement{c, f, fields, nodes})
	if fault != nil {
		return decided(result, fault)
	}
	// Rounding keeps 1 - 0.2*3 from missing a threshold of 0.4.
	score := math.Round(found.score*1e12) / 1e12
	result.Score, result.Actual, result.Verdict = &score, score, record.Pass
	if score < c.threshold {
		result.Verdict, result.Code = record.Fail, cmp.Or(c.metric.code, record.LogicObjectiveMisalignment)
		result.MissingCalls, result.ExtraCalls = found.missing, found.extra
		result.Reason = fmt.Sprintf("%s scored %.4g, under its threshold of %s.", c.metric.Name, score, value.Text(c.threshold))
	}
	if score < c.threshold || c.metric.explains {
		result.Reason = record.Clip(strings.TrimSpace(result.Reason+" "+found.reason), maxShownBytes)
	}
	return result
}

func (m measurement) nothingToCompare(lacks string) (reading, *record.Fault) {
	return reading{}, undecidable("%s has nothing to compare against: %s.", m.metric.Name, lacks)
}

func helperFailed(format string, args ...any) *record.Fault {
	return record.Faultf(record.Unscored, record.InfraSandboxFailure, format, args...)
}

// passFail is the reading of a metric that scores only 1 or 0.
func passFail(holds bool, otherwise string) (reading, *record.Fault) {
	if holds {
		return reading{score: 1}, nil
	}
	return reading{reason: otherwise}, nil
}

func share(missed, total int) float64 { return float64(total-missed) / float64(total) }
