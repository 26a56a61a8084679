// Package prd turns a requirements document in Markdown into a scenario.
//
// It invents nothing: what it cannot read becomes a warning with a line number.
// A model writes the tasks only when the document has none.
package prd

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentv/internal/llm"
	"agentv/internal/value"
)

// MaxBytes bounds a document.
const MaxBytes = 256 << 10

const (
	maxTasks    = 1000
	maxWarnings = 100
)

// ErrNoTasks reports a document without tasks when there is no model to write them.
var ErrNoTasks = errors.New(`the document has no tasks: add a "## Tasks" section with a list, or set GOOGLE_API_KEY to have Gemini write them`)

// Result is a scenario document, and what was left out of it.
type Result struct {
	Scenario     map[string]any `json:"scenario"`
	Warnings     []string       `json:"warnings"`
	ModelWritten bool           `json:"model_written"`
}

// Model finds the model that writes missing tasks, or returns nil if none is set.
type Model func() (*llm.Client, error)

type warning struct {
	line int
	text string
}

// draft is what has been read so far.
type draft struct {
	name        string
	description []string
	labels      map[string]string
	tasks       []task
	topology    map[string]map[string][]string
	policies    map[string]map[string]any
	warnings    []warning
}

// Convert reads a document. The same content gives the same scenario, id included, however it is styled.
func Convert(ctx context.Context, markdown string, findModel Model) (Result, error) {
	d, err := read(markdown)
	if err != nil {
		return Result{}, err
	}
	if len(d.tasks) > 0 {
		return Result{Scenario: d.scenario(""), Warnings: d.listWarnings()}, nil
	}
	model, err := findModel()
	if err != nil {
		return Result{}, &ModelError{err}
	}
	if model == nil {
		return Result{}, fmt.Errorf("%w%s", ErrNoTasks, strings.Join(append([]string{""}, d.listWarnings()...), "\n"))
	}
	if d.tasks, err = writeTasks(ctx, model, markdown); err != nil {
		return Result{}, err
	}
	d.warn(1, "the document has no tasks, so these are model-written (%v); read them before you rely on them", model)
	return Result{d.scenario(model.String()), d.listWarnings(), true}, nil
}

func read(markdown string) (*draft, error) {
	if len(markdown) > MaxBytes {
		return nil, fmt.Errorf("the document is larger than the limit of %d KiB", MaxBytes>>10)
	}
	if !hasText(markdown) {
		return nil, errors.New("the document is empty")
	}
	lines := tidy(markdown)
	if err := checkMarkup(lines); err != nil {
		return nil, err
	}
	d := &draft{labels: map[string]string{}, topology: map[string]map[string][]string{}, policies: map[string]map[string]any{}}
	for _, s := range sections(d.takeTitle(parseBlocks(lines, 1))) {
		d.readSection(s)
	}
	if d.name == "" {
		d.warn(1, `the document has no title such as "# PRD: Name"`)
	}
	if len(d.tasks) > maxTasks {
		return nil, fmt.Errorf("the document has %d tasks, past the limit of %d", len(d.tasks), maxTasks)
	}
	return d, nil
}

func (d *draft) readSection(s section) {
	switch s.kind {
	case overviewSection:
		d.description = append(d.description, prose(d.readProse(s.body)))
	case tasksSection:
		d.readTasks(s.body)
	case topologySection:
		d.readTopology(s.body)
	case policiesSection:
		d.readPolicies(s.body)
	case labelSection:
		d.setLabel(labelKey(s.heading.text), strings.TrimPrefix(prose(d.readProse(s.body)), "- "), s.heading.line)
	default:
		if rest := d.readProse(s.body); len(rest) > 0 && s.heading.line > 0 {
			d.warn(s.heading.line, "the section %s is left out: only Overview, Tasks, Test Cases, Topology and Policies are read", excerpt(s.heading))
		} else if len(rest) > 0 {
			d.warn(rest[0].line, "the text from %s to the first section is left out", excerpt(rest[0]))
		}
	}
}

func (d *draft) warn(line int, format string, args ...any) {
	d.warnings = append(d.warnings, warning{line, fmt.Sprintf(format, args...)})
}

func (d *draft) listWarnings() []string {
	slices.SortStableFunc(d.warnings, func(a, b warning) int { return a.line - b.line })
	listed := []string{}
	for i, w := range d.warnings {
		if i == maxWarnings {
			return append(listed, fmt.Sprintf("line %d: %d more warnings from here on", w.line, len(d.warnings)-i))
		}
		listed = append(listed, fmt.Sprintf("line %d: %s", w.line, w.text))
	}
	return listed
}

func excerpt(b block) string {
	if b.kind == table {
		return "this table"
	}
	return fmt.Sprintf("%.50q", oneLine(b.text))
}

// asText keeps a document's {{placeholder}} from being evaluated as a template.
func asText(text string) string { return strings.ReplaceAll(text, "{{", `{{ "{{" }}`) }

func (d *draft) scenario(writtenBy string) map[string]any {
	metadata := map[string]any{"name": cmp.Or(d.name, "Untitled"), "compliance_level": "Standard", "capabilities": []any{}}
	if len(d.topology) > 0 {
		metadata["agent_topology"] = d.topology
	}
	if len(d.policies) > 0 {
		metadata["policies"] = d.policies
	}
	if writtenBy != "" {
		metadata["tags"], metadata["attribution"] = []any{"model-written"}, "Tasks and expectations model-written by "+writtenBy
	}
	scenario := map[string]any{
		"aes_version": 1.4, "metadata": metadata, "industry": "general", "evaluation": map[string]any{}, "workflow": d.workflow(),
		"description": strings.TrimSpace(strings.Join(d.description, "\n\n")),
	}
	for key, text := range d.labels {
		scenario[key] = text
	}
	metadata["id"] = fmt.Sprintf("scenario-%.4x", sha256.Sum256(value.JSON(scenario)))
	return scenario
}

func (d *draft) workflow() map[string]any {
	nodes, edges := []any{}, []any{}
	id := func(i int) string { return fmt.Sprintf("task-%d", i+1) }
	for i, t := range d.tasks {
		checks := []any{}
		for _, expected := range t.expectations {
			checks = append(checks, check(expected))
		}
		node := map[string]any{"id": id(i), "task_description": asText(t.text), "expected_outcome": checks}
		if t.title != "" {
			node["title"] = t.title
		}
		if len(t.tools) > 0 {
			node["required_tools"] = t.tools
		}
		if nodes = append(nodes, node); i > 0 {
			edges = append(edges, map[string]any{"from": id(i - 1), "to": id(i)})
		}
	}
	return map[string]any{"nodes": nodes, "edges": edges}
}
