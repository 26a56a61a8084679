package api

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"agentv/internal/app"
	"agentv/internal/httpserver"
	"agentv/internal/insight/explain"
	"agentv/internal/insight/gate"
	"agentv/internal/insight/report"
)

type explainQuery struct {
	RunID      string `path:"run_id" minLength:"1"`
	ScenarioID string `query:"scenario_id" doc:"Explain this scenario's first case that did not pass."`
	Ordinal    int    `query:"ordinal" default:"-1" minimum:"-1" doc:"Explain this case."`
}

// explanation has a name of its own, since the OpenAPI document already has a Run.
type explanation explain.Run

// TransformSchema declares that an analysis may have no trigger.
func (explanation) TransformSchema(r huma.Registry, schema *huma.Schema) *huma.Schema {
	analysis := r.SchemaFromRef(schema.Properties["analysis"].Ref)
	analysis.Properties["trigger"] = &huma.Schema{AnyOf: []*huma.Schema{analysis.Properties["trigger"], {Type: "null"}}}
	return schema
}

type overview report.Overview

// TransformSchema declares the figures by k as they are written: an object, though they are a list.
func (overview) TransformSchema(r huma.Registry, schema *huma.Schema) *huma.Schema {
	summary := r.SchemaFromRef(schema.Properties["summary"].Ref)
	for _, name := range []string{"pass_at_k", "pass_hat_k"} {
		summary.Properties[name] = &huma.Schema{Type: huma.TypeObject, AdditionalProperties: &huma.Schema{Type: huma.TypeNumber}}
	}
	return schema
}

type compareQuery struct {
	Baseline string `query:"baseline" required:"true" minLength:"1"`
	RunID    string `query:"run_id" required:"true" minLength:"1"`
}

// gateRequest refuses empty values and unknown keys: a slip must not turn a rule off.
type gateRequest struct {
	_           struct{} `additionalProperties:"false"`
	RunID       string   `json:"run_id" minLength:"1"`
	Baseline    string   `json:"baseline,omitzero" minLength:"1"`
	MinPassRate *float64 `json:"min_pass_rate,omitzero" minimum:"0" maximum:"1"`
	Hash        string   `json:"hash,omitzero" minLength:"7" doc:"The git commit that the run must have been made at."`
}

type reportQuery struct {
	RunID  string `path:"run_id" minLength:"1"`
	Format string `query:"format" enum:"json,xml,md,html" default:"json" doc:"xml is JUnit."`
}

func (s *Server) addInsightRoutes() {
	route(s, get("/api/v1/explain/{run_id}", "explain", "Why a run failed: the trigger and the causal chain"), s.explain)
	route(s, get("/api/v1/compare", "compare", "What broke, was mended or vanished since a baseline"),
		func(ctx context.Context, in *compareQuery) (*gate.Contrast, error) {
			return s.app.Compare(ctx, app.RunRef{ID: in.Baseline}, app.RunRef{ID: in.RunID})
		})
	route(s, post("/api/v1/gate", "gate", "Decide whether a run may be released; read passed, not the status code"), s.gate)
	route(s, get("/api/v1/runs/{run_id}/summary", "summarize-run", "A run's statistics"), s.summarize)
	types := map[string]string{"json": "application/json", "xml": "application/xml", "md": "text/markdown", "html": "text/html"}
	streamRoute(s, get("/api/v1/runs/{run_id}/report", "report-run", "A run's report, as --output writes it"), slices.Sorted(maps.Values(types)),
		func(ctx context.Context, in *reportQuery) (func(http.ResponseWriter) error, error) {
			if err := report.CheckPath("." + in.Format); err != nil {
				return nil, &app.InputError{Err: err}
			}
			made, err := s.app.Report(ctx, app.RunRef{ID: in.RunID})
			return func(w http.ResponseWriter) error {
				attach(w, types[in.Format]+"; charset=utf-8", in.RunID+"."+in.Format)
				return made.Write(ctx, w, "."+in.Format)
			}, err
		})
}

func (s *Server) explain(ctx context.Context, in *explainQuery) (*explanation, error) {
	ref := app.RunRef{ID: in.RunID}
	if in.ScenarioID != "" || in.Ordinal >= 0 {
		one, err := s.app.ExplainCase(ctx, ref, in.ScenarioID, in.Ordinal)
		return (*explanation)(one), err
	}
	all, err := s.app.Explain(ctx, ref)
	return (*explanation)(all), err
}

func (s *Server) gate(ctx context.Context, in *httpserver.Body[gateRequest]) (*gate.Decision, error) {
	request := app.GateRequest{Run: app.RunRef{ID: in.Body.RunID}, Rules: gate.Rules{MinPassRate: in.Body.MinPassRate, Commit: in.Body.Hash}}
	if in.Body.Baseline != "" {
		request.Baseline = &app.RunRef{ID: in.Body.Baseline}
	}
	return s.app.Gate(ctx, request)
}

func (s *Server) summarize(ctx context.Context, in *runID) (overview, error) {
	made, err := s.app.Report(ctx, app.RunRef{ID: in.RunID})
	if err != nil {
		return overview{}, err
	}
	return overview(made.Overview()), nil
}
