package specialist

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"

	"agentv/internal/inspection/outcome"
	"agentv/internal/inspection/usecase"
	"agentv/internal/record"
	"agentv/internal/value"
)

// opinion is the model's reply to the router's question.
type opinion struct {
	Severity outcome.Level `json:"severity"`
	Reason   any           `json:"reason"`
	Route    any           `json:"route"`
}

func (o opinion) agents() []any {
	named, _ := o.Route.([]any)
	return named
}

func (r *run) route(ctx context.Context) {
	defer close(r.routed)
	if r.final = r.facts; r.team.Sequential {
		return
	}
	step := outcome.Step{Name: "router", Stage: true, Mode: modeFallback}
	finish := r.result.StartStep(&step)
	r.routing = outcome.Routing{Severity: r.facts.Severity, Reason: r.facts.reason(), Route: r.routeWith(r.facts.Severity, nil)}
	if said, ok := r.askRouter(ctx); ok {
		step.Mode = modeLLM
		r.heed(said)
	}
	_ = finish(nil) // the rules always answer
	r.result.Timeline = append(r.result.Timeline, step)
}

// routeWith returns the rules' route, with that of another severity and the named specialists added.
func (r *run) routeWith(severity outcome.Level, named []any) []string {
	route := []string{}
	for _, entry := range r.UseCase.Registry {
		if onRoute(entry, r.facts.Severity) || onRoute(entry, severity) ||
			slices.ContainsFunc(named, func(name any) bool { return strings.EqualFold(value.Text(name), entry.Name) }) {
			route = append(route, entry.Name)
		}
	}
	return route
}

func (r *run) heed(said opinion) {
	if said.Severity.Rank() > r.facts.Severity.Rank() {
		r.final = r.facts.at(said.Severity)
	}
	route := r.routeWith(r.final.Severity, said.agents())
	if r.final.Severity != r.routing.Severity || len(route) > len(r.routing.Route) {
		reason, _ := said.Reason.(string)
		r.routing.Reason = strings.TrimSpace(r.routing.Reason + " The model asked for more, at " + string(r.final.Severity) + ". " + record.Clip(reason, 500))
	}
	r.routing.Severity, r.routing.Route = r.final.Severity, route
}

func (r *run) askRouter(ctx context.Context) (said opinion, ok bool) {
	var available []string
	for _, entry := range r.UseCase.Registry {
		available = append(available, entry.Name)
	}
	text := r.askModel(ctx, prompt{
		asker: "router", instructions: r.UseCase.Section(usecase.RouterSection), maxTokens: 256, temperature: 0.1,
		data: map[string]any{"summary": r.summary(), "violations": r.facts.Violations, "rules": r.routing, "available_agents": available},
	})
	if text == "" {
		return said, false
	}
	if said, ok = parseOpinion(text); !ok {
		r.warnf("router: the model named no severity, so the rules answered: %s", record.Clip(text, 200))
	}
	return said, ok
}

// parseOpinion reads the first JSON object in a reply, after the thinking that some models put first.
func parseOpinion(text string) (said opinion, ok bool) {
	if _, answer, thought := strings.Cut(text, "</think>"); thought {
		text = answer
	}
	start := strings.IndexByte(text, '{')
	if start < 0 {
		return said, false
	}
	decoder := jsontext.NewDecoder(strings.NewReader(text[start:]), jsontext.AllowInvalidUTF8(true))
	err := json.UnmarshalDecode(decoder, &said, json.MatchCaseInsensitiveNames(true))
	said.Severity = outcome.Level(strings.ToUpper(strings.TrimSpace(string(said.Severity))))
	return said, err == nil && (said.Severity.Rank() > 0 || len(said.agents()) > 0)
}
