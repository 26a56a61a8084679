package console

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"agentv/internal/insight/view"
	"agentv/internal/inspection/ledger"
	"agentv/internal/inspection/outcome"
	"agentv/internal/value"
)

func inspectionLink(id string) string { return "/inspections/" + url.PathEscape(id) }

func (c *console) inspectionsPage(r *http.Request) (reply, error) {
	db, err := c.app.Store(r.Context())
	if err != nil {
		return nil, err
	}
	filter := ledger.Filter{Search: strings.TrimSpace(r.FormValue("q")), Before: r.FormValue("before"), Limit: pageSize + 1}
	switch r.FormValue("only") {
	case "tickets":
		filter.Tickets = true
	case "high":
		filter.Priority = outcome.High
	case "errors":
		filter.Phase = outcome.Errored
	}
	var data struct {
		Entries []ledger.Entry
		Counts  ledger.Counts
		Next    string
	}
	if data.Entries, err = ledger.List(r.Context(), db.Reader, filter); err != nil {
		return nil, err
	}
	if len(data.Entries) > pageSize {
		data.Entries, data.Next = data.Entries[:pageSize], data.Entries[pageSize-1].Trigger.RunID
	}
	data.Counts, err = ledger.Count(r.Context(), db.Reader)
	return page{name: "inspections", Section: "inspections", Title: "Inspections", Refresh: whileIdle, Data: data}, err
}

type inspection struct {
	ledger.Entry
	Result  *outcome.Result // nil until it has finished
	Graph   *graph
	Timings []timing
	Outputs []output
}

// timing is a step with its place on the run's clock, in shares of the whole.
type timing struct {
	outcome.Step
	Start, Length float64
}

type output struct {
	Name    string
	Content view.Excerpt
	Prose   []view.Excerpt // what a model wrote, which is hard to read inside JSON
}

func (c *console) inspectionPage(r *http.Request) (reply, error) {
	db, err := c.app.Store(r.Context())
	if err != nil {
		return nil, err
	}
	var data inspection
	if data.Entry, err = ledger.Find(r.Context(), db.Reader, r.PathValue("run")); err != nil {
		return nil, err
	}
	p := page{name: "inspection", Section: "inspections", Title: data.Trigger.RunID, Data: &data}
	if !data.Phase.Finished() {
		p.Refresh = whileRunning
		return p, nil
	}
	if data.Result, err = ledger.Result(r.Context(), db.Reader, data.Entry); err != nil {
		return nil, err
	}
	data.Graph, data.Timings = specialistGraph(data.Result.Timeline), timings(data.Result.Timeline)
	data.Outputs = outputsOf(data.Result, view.Links{Run: runLink(data.RecordID)}.Case(data.Ordinal)+"/record")
	return p, nil
}

func outputsOf(result *outcome.Result, link string) (outputs []output) {
	for _, name := range append([]string{"ticket", "policy", "analysis", "evidence"}, slices.Sorted(maps.Keys(result.ExtraAgents))...) {
		raw, _ := result.Output(name)
		if len(raw) <= len("{}") {
			continue
		}
		o := output{Name: name, Content: view.Show(raw)}
		o.Content.Link = link
		parsed, _ := value.Parse(raw) // it was read as JSON a moment ago
		fields, _ := parsed.(map[string]any)
		for _, key := range []string{"title", "description", "report", name} {
			if text, _ := fields[key].(string); text != "" {
				o.Prose = append(o.Prose, view.Show(text))
			}
		}
		outputs = append(outputs, o)
	}
	return outputs
}

// specialistGraph has a step that waits for no other follow the last stage before it.
func specialistGraph(steps []outcome.Step) *graph {
	var boxes []box
	for _, step := range steps {
		detail := strings.ReplaceAll(string(step.Status), "_", " ")
		if step.Status == outcome.Done {
			detail = view.Milliseconds(step.DurationMS)
		}
		if step.Mode != "" {
			detail += " · " + step.Mode
		}
		boxes = append(boxes, box{Name: step.Name, Detail: detail, Class: string(step.Status)})
	}
	var arrows []arrow
	stage := -1
	for i, step := range steps {
		for _, name := range step.DependsOn {
			arrows = append(arrows, arrow{from: boxNamed(boxes, name), to: i})
		}
		if len(step.DependsOn) == 0 {
			arrows = append(arrows, arrow{from: stage, to: i})
		}
		if step.Stage {
			stage = i
		}
	}
	return layOut(boxes, arrows)
}

func timings(steps []outcome.Step) (rows []timing) {
	const thinnest = 0.004
	whole := 0.001
	for _, step := range steps {
		whole = max(whole, step.StartedMS+step.DurationMS)
	}
	for _, step := range steps {
		if step.Status == outcome.Done || step.Status == outcome.Failed {
			rows = append(rows, timing{step, min(step.StartedMS/whole, 1-thinnest), max(step.DurationMS/whole, thinnest)})
		}
	}
	return rows
}
