package score

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"agentv/internal/plugin"
	"agentv/internal/record"
	"agentv/internal/value"
)

// Plugins are the programs that bring custom metrics. A nil Plugins has none.
// They start when a metric is first looked up, and are safe for concurrent use.
type Plugins struct {
	all []*metricPlugin

	describing sync.Once
	metrics    []*Metric
	failure    error // of the plugins that could not say what they offer
}

type metricPlugin struct {
	name    string
	process *plugin.Plugin
}

// Len returns how many plugins are declared.
func (p *Plugins) Len() int {
	if p == nil {
		return 0
	}
	return len(p.all)
}

// Metrics starts every plugin and returns the metrics of those that work. The error names the others.
func (p *Plugins) Metrics(ctx context.Context) ([]Metric, error) {
	if p.Len() == 0 {
		return nil, nil
	}
	p.describing.Do(func() { p.describe(ctx) })
	var metrics []Metric
	failures := []error{p.failure}
	for _, metric := range p.metrics {
		if slices.ContainsFunc(Metrics(), func(builtIn Metric) bool { return builtIn.Name == metric.Name }) {
			failures = append(failures, fmt.Errorf("the plugin %s offers %s, which is built in", metric.Plugin, metric.Name))
		} else {
			metrics = append(metrics, *metric)
		}
	}
	return metrics, errors.Join(failures...)
}

// metric returns nil if no plugin has it, with the error of those that could not be asked.
func (p *Plugins) metric(name string) (*Metric, error) {
	if p.Len() == 0 {
		return nil, nil
	}
	p.describing.Do(func() { p.describe(context.Background()) })
	if i := slices.IndexFunc(p.metrics, func(m *Metric) bool { return m.Name == name }); i >= 0 {
		return p.metrics[i], nil
	}
	return nil, p.failure
}

// describe lets a later plugin's metric replace an earlier one's, so --plugin wins over the file.
func (p *Plugins) describe(ctx context.Context) {
	offers, failures := make([][]*Metric, len(p.all)), make([]error, len(p.all))
	var starting sync.WaitGroup
	for i, each := range p.all {
		starting.Go(func() { offers[i], failures[i] = each.describe(ctx) })
	}
	starting.Wait()
	for _, metric := range slices.Concat(offers...) {
		p.metrics = append(slices.DeleteFunc(p.metrics, func(m *Metric) bool { return m.Name == metric.Name }), metric)
	}
	p.failure = errors.Join(failures...)
}

// Close ends the plugins' processes.
func (p *Plugins) Close() error {
	var failures []error
	for i := range p.Len() {
		failures = append(failures, p.all[i].process.Close())
	}
	return errors.Join(failures...)
}

func (p *metricPlugin) call(ctx context.Context, method string, params any) (any, error) {
	result, err := p.process.Call(ctx, method, params, nil)
	if _, refused := errors.AsType[*plugin.Refusal](err); refused {
		return nil, fmt.Errorf("the plugin %q answered with an error: %w", p.name, err)
	} else if err != nil {
		return nil, fmt.Errorf("the plugin %q %w", p.name, err)
	}
	return result, nil
}

func (p *metricPlugin) describe(ctx context.Context) ([]*Metric, error) {
	result, err := p.call(ctx, "describe", map[string]any{})
	if err != nil {
		return nil, err
	}
	listed, _ := value.Path{"metrics"}.Get(result)
	var metrics []*Metric
	for _, entry := range value.List(listed) {
		fields, _ := entry.(map[string]any)
		metric := &Metric{Plugin: p.name, measure: p.measure, explains: true}
		metric.Name, _ = fields["name"].(string)
		metric.Description, _ = fields["description"].(string)
		parameters, _ := fields["parameters"].(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(parameters)) {
			metric.Parameters = append(metric.Parameters, Parameter{name, value.Text(parameters[name])})
		}
		metrics = append(metrics, metric)
	}
	if len(metrics) == 0 || slices.ContainsFunc(metrics, func(m *Metric) bool { return m.Name == "" }) {
		return nil, fmt.Errorf(`the plugin %q must answer describe with {"metrics": [{"name": …}]}, not %s`, p.name, quote(result))
	}
	return metrics, nil
}

func (p *metricPlugin) measure(ctx context.Context, m measurement) (reading, *record.Fault) {
	calls := callValues(m.Calls)
	for i, call := range calls {
		fields, _ := call.(map[string]any)
		fields["result"] = m.Calls[i].Result
	}
	result, err := p.call(ctx, "score", map[string]any{
		"metric": m.metric.Name, "parameters": m.fields, "task": m.Task, "answer": m.Reply.Text, "action": m.Reply.Action,
		"response": m.Reply.Raw, "state": m.State, "tool_calls": calls, "history": m.History, "row": m.Row,
		"turns": m.Turns, "latency_ms": m.LatencyMS,
	})
	if err != nil {
		return reading{}, helperFailed("%s was not scored: %v", m.metric.Name, err)
	}
	var found reading
	written := result
	if fields, isObject := result.(map[string]any); isObject {
		written = fields["score"]
		found.reason, _ = fields["reason"].(string)
		if written == nil && found.reason != "" {
			return reading{}, undecidable("%s could not tell: %s", m.metric.Name, found.reason)
		}
	}
	if holds, isBool := written.(bool); isBool {
		return passFail(holds, found.reason)
	}
	var isNumber bool
	if found.score, isNumber = value.Float(written); !isNumber || found.score < 0 || found.score > 1 {
		return reading{}, helperFailed("%s was not scored: the plugin %q answered %s, which has no score from 0 to 1.", m.metric.Name, p.name, quote(result))
	}
	return found, nil
}
