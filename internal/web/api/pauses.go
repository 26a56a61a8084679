package api

import (
	"context"
	"net/http"

	"agentv/internal/app"
)

type queueQuery struct {
	RunID string `query:"run_id"`
}

type queueReply struct {
	Pending []app.PendingPause `json:"pending"`
}

type resolveRequest struct {
	ID   string `path:"id" minLength:"1"`
	Body struct {
		Action   string `json:"action,omitzero" doc:"approve or reject." example:"approve"`
		Response string `json:"response,omitzero" maxLength:"65536" doc:"What the agent is told."`
	}
}

type resolveReply struct {
	Resolved bool   `json:"resolved"`
	ID       string `json:"approval_id"`
}

func (s *Server) addPauseRoutes() {
	route(s, get("/api/v1/hitl/queue", "list-pauses", "The agents' questions that wait for a person"),
		func(ctx context.Context, in *queueQuery) (queueReply, error) {
			pending, err := s.runs.Pauses(ctx, in.RunID)
			return queueReply{pending}, err
		})
	route(s, post("/api/v1/hitl/{id}/resolve", "resolve-pause", "Answer one of them", http.StatusConflict),
		func(ctx context.Context, in *resolveRequest) (resolveReply, error) {
			return resolveReply{true, in.ID}, s.runs.Resolve(ctx, in.ID, in.Body.Action, in.Body.Response)
		})
}
