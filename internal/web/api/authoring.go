package api

import (
	"cmp"
	"context"
	"net/http"

	"agentv/internal/app"
	"agentv/internal/eval/mutate"
	"agentv/internal/eval/prd"
	"agentv/internal/httpserver"
	"agentv/internal/value"
)

const success = "success"

type mutateRequest struct {
	Type       string         `json:"type,omitzero" doc:"typo (the default), jumble, synonym, ambiguity or injection." example:"typo"`
	RawJSON    map[string]any `json:"raw_json,omitzero" doc:"The scenario itself. It wins over the three names below."`
	Path       string         `json:"path,omitzero" doc:"A scenario's file in the project."`
	InputPath  string         `json:"input_path,omitzero" doc:"The same as path."`
	ScenarioID string         `json:"scenario_id,omitzero" doc:"A scenario's id in the catalog."`
	Seed       uint64         `json:"seed,omitzero"`
	OutputPath string         `json:"output_path,omitzero" doc:"A new .json or .yaml file in the project."`
}

type mutateReply struct {
	Status string `json:"status"`
	mutate.Variant
}

type specRequest struct {
	Markdown   string `json:"markdown,omitzero" doc:"The document itself. It wins over input_path."`
	InputPath  string `json:"input_path,omitzero" doc:"A .md or .txt file in the project."`
	OutputPath string `json:"output_path,omitzero" doc:"A new .json or .yaml file in the project."`
}

type specReply struct {
	Status string `json:"status"`
	prd.Result
}

func (s *Server) addAuthoringRoutes() {
	route(s, post("/api/v1/mutate", "mutate", "Reword a scenario's tasks", http.StatusConflict), s.mutate)
	route(s, post("/api/v1/spec-to-eval", "spec-to-eval", "Turn a requirements document into a scenario",
		http.StatusConflict, http.StatusBadGateway), s.specToEval)
}

func (s *Server) mutate(_ context.Context, in *httpserver.Body[mutateRequest]) (mutateReply, error) {
	body := in.Body
	request := app.MutateRequest{
		Input: cmp.Or(body.Path, body.InputPath, body.ScenarioID), Output: body.OutputPath,
		Type: cmp.Or(body.Type, string(mutate.Typo)), Seed: body.Seed,
	}
	if len(body.RawJSON) > 0 {
		request.JSON = value.JSON(body.RawJSON)
	} else if request.Input == "" {
		return mutateReply{}, app.Inputf("give the scenario as raw_json, or name it in path or scenario_id")
	}
	variant, err := s.app.Mutate(request)
	return mutateReply{success, variant}, err
}

func (s *Server) specToEval(ctx context.Context, in *httpserver.Body[specRequest]) (specReply, error) {
	files := app.Files{Output: in.Body.OutputPath}
	if in.Body.Markdown == "" {
		if files.Input = in.Body.InputPath; files.Input == "" {
			return specReply{}, app.Inputf("give the document as markdown, or name its file in input_path")
		}
	}
	result, err := s.app.SpecToEval(ctx, in.Body.Markdown, files)
	return specReply{success, result}, err
}
