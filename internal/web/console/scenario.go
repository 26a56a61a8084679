package console

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"agentv/internal/app"
	"agentv/internal/eval/lint"
	"agentv/internal/eval/mutate"
	"agentv/internal/eval/scenario"
	"agentv/internal/insight/view"
	"agentv/internal/record"
	"agentv/internal/value"
)

// What a page shows of a long scenario.
const (
	maxNodes     = 200
	maxTaskBytes = 4000
)

// workflow is a scenario as its page and the draft page show it.
type workflow struct {
	*scenario.Scenario
	Graph *graph
	Tasks []scenario.Node
	Text  view.Excerpt
}

func newWorkflow(s *scenario.Scenario) *workflow {
	w := &workflow{Scenario: s, Tasks: s.Nodes[:min(len(s.Nodes), maxNodes)], Text: view.Show(jsontext.Value(s.JSON()))}
	if len(s.Nodes) > maxBoxes {
		return w
	}
	var boxes []box
	var arrows []arrow
	for i, node := range s.Nodes {
		checks := len(node.Checks) + len(node.Criteria) + len(node.RequiredTools) + len(node.StateChanges) + len(node.Hygiene)
		boxes = append(boxes, box{Name: node.ID, Detail: view.Plural(checks, "check")})
		if i > 0 && len(s.Edges) == 0 {
			arrows = append(arrows, arrow{from: i - 1, to: i})
		}
	}
	for _, edge := range s.Edges {
		arrows = append(arrows, arrow{from: boxNamed(boxes, edge.From), to: boxNamed(boxes, edge.To), Condition: edge.Condition})
	}
	w.Graph = layOut(boxes, arrows)
	return w
}

// findScenario also returns the name by which a run can ask for it: its id or, if others share that, its file.
func (c *console) findScenario(r *http.Request) (*scenario.Scenario, string, error) {
	id, path := r.PathValue("id"), r.FormValue("path")
	s, err := c.app.CatalogScenario(id)
	if err == nil || errors.Is(err, app.ErrNotFound) || path == "" {
		return s, id, err
	}
	file, pathErr := c.app.Confine(path)
	if pathErr != nil {
		return nil, "", pathErr
	}
	for entry := range scenario.Walk(file, c.app.Project.Root) {
		if entry.Scenario != nil && entry.Scenario.ID == id {
			return entry.Scenario, path, nil
		}
	}
	return nil, "", err
}

func (c *console) scenarioPage(r *http.Request) (reply, error) {
	s, name, err := c.findScenario(r)
	if err != nil {
		return nil, err
	}
	data := struct {
		Workflow *workflow
		Form     runForm
		Preview  []rewording
	}{Workflow: newWorkflow(s), Form: c.newRunForm(app.EvalRequest{Path: name})}
	if kind := r.FormValue("mutation"); kind != "" {
		data.Preview, err = preview(s, kind)
	}
	return page{name: "scenario", Section: "scenarios", Title: s.ID, Data: data}.orRefusal(err)
}

// rewording is a node's task after a mutation.
type rewording struct {
	Node  string
	Words []word
}

type word struct {
	Text string
	New  bool
}

// preview mutates a scenario as a run with the default seed would, and returns the tasks that changed.
func preview(s *scenario.Scenario, kind string) (changed []rewording, err error) {
	t, err := mutate.ParseType(kind)
	if err != nil {
		return nil, &app.InputError{Err: err}
	}
	tasks, _ := mutate.Tasks(s.Document.Value, t, 0)
	mutated, err := scenario.Restore(value.JSON(tasks), s.ID, s.Source)
	if err != nil {
		return nil, &app.InputError{Err: err}
	}
	sent := func(node scenario.Node) string {
		if node.Payload != nil {
			return strings.TrimSpace(node.Task + "\n" + value.Text(node.Payload))
		}
		return node.Task
	}
	for i := range min(len(s.Nodes), len(mutated.Nodes), maxNodes) {
		if before, after := sent(s.Nodes[i]), sent(mutated.Nodes[i]); before != after {
			changed = append(changed, rewording{s.Nodes[i].ID, markNew(before, record.Clip(after, maxTaskBytes))})
		}
	}
	return changed, nil
}

func markNew(before, after string) (words []word) {
	known := map[string]bool{"": true}
	for text := range strings.FieldsSeq(before) {
		known[text] = true
	}
	for text := range strings.SplitAfterSeq(after, " ") {
		isNew := slices.ContainsFunc(strings.FieldsFunc(text, unicode.IsSpace), func(field string) bool { return !known[field] })
		words = append(words, word{text, isNew})
	}
	return words
}

func (c *console) lintPart(r *http.Request) (reply, error) {
	s, _, err := c.findScenario(r)
	if err != nil {
		return nil, err
	}
	report, err := c.app.Lint(r.Context(), app.LintRequest{Paths: []string{s.Document.File}})
	findings := slices.DeleteFunc(report.Findings, func(f lint.Finding) bool { return f.ScenarioID != "" && f.ScenarioID != s.ID })
	return part{"scenario", "findings", findings[:min(len(findings), maxProblems)]}, err
}

type draft struct {
	Markdown, Path string
	Saved          bool
	Workflow       *workflow
	Warnings       []string
	ModelWritten   bool
}

func (d draft) page() page {
	return page{name: "draft", Section: "scenarios", Title: "From a document", Data: d}
}

func (c *console) draftPage(*http.Request) (reply, error) { return draft{}.page(), nil }

func (c *console) convertDraft(r *http.Request) (reply, error) {
	d := draft{Markdown: typed(r, "markdown"), Path: strings.TrimSpace(r.PostFormValue("path"))}
	var files app.Files
	if r.PostForm.Has("save") {
		if files.Output = d.Path; d.Path == "" {
			return d.page().orRefusal(app.Inputf("give the file a name, such as scenarios/checkout.yaml"))
		}
	}
	result, err := c.app.SpecToEval(r.Context(), d.Markdown, files)
	if err != nil {
		return d.page().orRefusal(err)
	}
	made, err := scenario.Restore(value.JSON(result.Scenario), "", "")
	if err != nil {
		return nil, err
	}
	d.Workflow, d.Warnings, d.ModelWritten, d.Saved = newWorkflow(made), result.Warnings, result.ModelWritten, files.Output != ""
	d.Path = cmp.Or(d.Path, "scenarios/"+made.ID+".yaml")
	return d.page(), nil
}
