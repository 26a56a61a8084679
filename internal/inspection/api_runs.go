package inspection

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"uuid"

	"agentv/internal/httpserver"
	"agentv/internal/inspection/ledger"
	"agentv/internal/inspection/outcome"
	"agentv/internal/record/store"
)

type runRequest struct {
	MinID      *int64  `json:"min_id,omitzero" nullable:"true" minimum:"0" doc:"Only ids above this one."`
	MaxID      *int64  `json:"max_id,omitzero" nullable:"true" minimum:"0" doc:"Only ids up to this one."`
	ConfigPath *string `json:"config_path,omitzero" nullable:"true" maxLength:"4096" doc:"Another agents.yaml, inside the configured folders."`
	PromptsDir *string `json:"prompts_dir,omitzero" nullable:"true" maxLength:"4096" doc:"Another folder of prompts, inside the configured folders."`
}

type runStatus struct {
	outcome.Stub
	ResultURL string `json:"result_url,omitzero" doc:"Once the run has finished."`
	Error     string `json:"error,omitzero"`
}

type acceptance struct {
	Location string `header:"Location"`
	Body     runStatus
}

// RunInput names a run in a path.
type RunInput struct {
	RunID string `path:"run_id"`
}

// PageInput pages back through a list.
type PageInput struct {
	Before string `query:"before" doc:"Only runs that arrived before the one with this id."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"1000"`
}

// pathTo also escapes an id of only dots, which would be read as a step in the path.
func pathTo(route, runID string) string {
	if strings.Trim(runID, ".") == "" {
		return route + strings.Repeat("%2E", len(runID))
	}
	return route + url.PathEscape(runID)
}

func accepted(stub outcome.Stub) *acceptance {
	return &acceptance{pathTo("/agents/status/", stub.RunID), runStatus{Stub: stub}}
}

func statusOf(entry ledger.Entry) runStatus {
	status := runStatus{Stub: entry.Trigger.Stub(entry.Phase)}
	if entry.Phase.Finished() {
		status.ResultURL = pathTo("/agents/results/", status.RunID)
	}
	if entry.Phase == outcome.Errored {
		status.Error = entry.Summary
	}
	return status
}

func notFound(err error, message string) error {
	if errors.Is(err, store.ErrNotFound) {
		return httpserver.Errorf(http.StatusNotFound, "%s", message)
	}
	return err
}

const runNotFound = "Run not found"

func (s *Service) trigger(ctx context.Context, in *httpserver.Body[runRequest]) (*acceptance, error) {
	request := in.Body
	trigger := outcome.Trigger{RunID: uuid.New().String(), Source: outcome.FromHTTP, MinID: request.MinID, MaxID: request.MaxID}
	if request.MinID != nil && request.MaxID != nil && *request.MinID > *request.MaxID {
		return nil, httpserver.Invalid("body.min_id", *request.MinID, fmt.Sprintf("min_id must not be above max_id, which is %d", *request.MaxID))
	}
	var err error
	if trigger.ConfigPath, err = s.requestedPath("config_path", request.ConfigPath); err != nil {
		return nil, err
	}
	if trigger.PromptsDir, err = s.requestedPath("prompts_dir", request.PromptsDir); err != nil {
		return nil, err
	}
	// A client that hangs up must not leave a claim that nobody works on.
	job, err := s.ledger.Start(context.WithoutCancel(ctx), trigger)
	if busy, ok := errors.AsType[*ledger.BusyError](err); ok {
		return nil, &httpserver.Error{
			Status: http.StatusConflict, Header: http.Header{"Retry-After": {"1"}},
			Detail: map[string]string{"message": busy.Error(), "run_id": busy.RunID},
		}
	}
	if err != nil {
		return nil, err
	}
	s.start(job)
	return accepted(trigger.Stub(outcome.Reasoning)), nil
}

func (s *Service) requestedPath(field string, path *string) (string, error) {
	if path == nil {
		return "", nil
	}
	if _, err := s.confine(*path, ""); err != nil {
		return "", httpserver.Invalid("body."+field, *path, field+" must lie inside the configured folders, and name no hidden file")
	}
	return *path, nil
}

func (s *Service) retry(ctx context.Context, in *RunInput) (*acceptance, error) {
	stub, err := s.ledger.Retry(ctx, in.RunID)
	s.queued.raise()
	return accepted(stub), notFound(err, runNotFound)
}

func (s *Service) status(ctx context.Context, in *RunInput) (*httpserver.Body[runStatus], error) {
	entry, err := ledger.Find(ctx, s.resources.Store.Reader, in.RunID)
	return &httpserver.Body[runStatus]{Body: statusOf(entry)}, notFound(err, runNotFound)
}

func (s *Service) result(ctx context.Context, in *RunInput) (*httpserver.Body[jsontext.Value], error) {
	entry, err := ledger.Find(ctx, s.resources.Store.Reader, in.RunID)
	if err != nil {
		return nil, notFound(err, runNotFound)
	}
	if !entry.Phase.Finished() {
		return nil, httpserver.Errorf(http.StatusAccepted, "Run is running")
	}
	result, err := ledger.ResultJSON(ctx, s.resources.Store.Reader, entry)
	return &httpserver.Body[jsontext.Value]{Body: result}, notFound(err, runNotFound)
}

type runsInput struct {
	PageInput
	ID    string        `query:"id" doc:"Only this run."`
	Phase outcome.Phase `query:"phase" enum:"queued,reasoning,completed,error"`
}

func (s *Service) runs(ctx context.Context, in *runsInput) (*httpserver.Body[[]runStatus], error) {
	if in.ID != "" {
		entry, err := ledger.Find(ctx, s.resources.Store.Reader, in.ID)
		return &httpserver.Body[[]runStatus]{Body: []runStatus{statusOf(entry)}}, notFound(err, runNotFound)
	}
	entries, err := ledger.List(ctx, s.resources.Store.Reader, ledger.Filter{Phase: in.Phase, Before: in.Before, Limit: in.Limit})
	var statuses []runStatus
	for _, entry := range slices.Backward(entries) {
		statuses = append(statuses, statusOf(entry))
	}
	return &httpserver.Body[[]runStatus]{Body: statuses}, notFound(err, runNotFound)
}
