package inspection

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/http"
	"slices"

	"agentv/internal/httpserver"
	"agentv/internal/inspection/ledger"
	"agentv/internal/inspection/outcome"
	"agentv/internal/inspection/usecase"
	"agentv/internal/record/store"
	"agentv/internal/value"
)

// outputHistory is the shape of a list of outputs. Its runs are written oldest first.
type outputHistory struct {
	SchemaVersion string                  `json:"schema_version"`
	Agent         string                  `json:"agent"`
	Runs          map[string]outputRecord `json:"runs"`
}

type outputRecord struct {
	RunID          string            `json:"run_id"`
	RunStatus      string            `json:"run_status"`
	Source         string            `json:"source"`
	MinID          *int64            `json:"min_id"`
	MaxID          *int64            `json:"max_id"`
	CompletedAt    float64           `json:"completed_at" doc:"Unix seconds."`
	CompletedAtISO string            `json:"completed_at_iso"`
	BatchMetadata  any               `json:"batch_metadata"`
	Output         jsontext.Value    `json:"output"`
	Errors         []outcome.Failure `json:"errors" doc:"This specialist's."`
	RunErrors      []outcome.Failure `json:"run_errors"`
}

// AgentInput names a specialist in a path.
type AgentInput struct {
	Agent string `path:"agent" doc:"policy, analysis, evidence, ticket, or the name of a custom specialist."`
}

// knows reports whether the specialist is built in or in the registry as it is now.
func (s *Service) knows(agent string) bool {
	if _, builtIn := new(outcome.Result).Output(agent); builtIn {
		return true
	}
	u, err := s.loader.Load(s.settings.files)
	return err == nil && slices.ContainsFunc(u.Registry, func(e usecase.Entry) bool { return outcome.OutputKey(e.Name) == agent })
}

func unknownAgent(agent string) error {
	return httpserver.Errorf(http.StatusNotFound, "Unknown agent: %s", agent)
}

// outputOf also reports whether the specialist was part of that run, which one that has since left the registry may have been.
func (s *Service) outputOf(ctx context.Context, entry ledger.Entry, agent string) (record outputRecord, tookPart bool, err error) {
	result, err := ledger.Result(ctx, s.resources.Store.Reader, entry)
	if err != nil {
		return record, false, err
	}
	record = outputRecord{
		RunID: result.RunID, RunStatus: result.Status, Source: result.Source, MinID: result.MinID, MaxID: result.MaxID,
		CompletedAt: float64(result.CompletedAt.UnixMicro()) / 1e6, CompletedAtISO: result.CompletedAt.Format("2006-01-02T15:04:05.000000-07:00"),
		BatchMetadata: struct{}{}, RunErrors: result.Errors,
	}
	if result.BatchMetadata != nil {
		record.BatchMetadata = result.BatchMetadata
	}
	for _, failure := range result.Errors {
		if outcome.OutputKey(failure.Agent) == agent {
			record.Errors = append(record.Errors, failure)
		}
	}
	record.Output, _ = result.Output(agent)
	return record, slices.ContainsFunc(result.Timeline, func(step outcome.Step) bool { return !step.Stage && outcome.OutputKey(step.Name) == agent }), nil
}

func (s *Service) output(ctx context.Context, in *struct {
	AgentInput
	RunInput
}) (*httpserver.Body[outputRecord], error) {
	reply, tookPart := new(httpserver.Body[outputRecord]), false
	entry, err := ledger.Find(ctx, s.resources.Store.Reader, in.RunID)
	if err == nil && !entry.Phase.Finished() {
		err = store.ErrNotFound
	}
	if err == nil {
		reply.Body, tookPart, err = s.outputOf(ctx, entry, in.Agent)
	}
	if !tookPart && !s.knows(in.Agent) {
		return nil, unknownAgent(in.Agent)
	}
	return reply, notFound(err, "Agent output not found")
}

func (s *Service) outputs(ctx context.Context, in *struct {
	AgentInput
	PageInput
}) (*httpserver.Body[jsontext.Value], error) {
	entries, err := ledger.List(ctx, s.resources.Store.Reader, ledger.Filter{Finished: true, Before: in.Before, Limit: in.Limit})
	if err != nil {
		return nil, notFound(err, runNotFound)
	}
	known, separator := s.knows(in.Agent), ""
	// Written by hand, because a map would not keep the runs in order.
	body := bytes.NewBufferString(`{"schema_version":"1.0","agent":` + string(value.JSON(in.Agent)) + `,"runs":{`)
	for _, entry := range slices.Backward(entries) {
		record, tookPart, err := s.outputOf(ctx, entry, in.Agent)
		if errors.Is(err, store.ErrNotFound) || (err == nil && !known && !tookPart) {
			continue // deleted just now, or not this specialist's
		}
		if err == nil {
			body.WriteString(separator + string(value.JSON(entry.Trigger.RunID)) + ":")
			err = json.MarshalWrite(body, record, value.Encoding)
		}
		if separator = ","; err != nil {
			return nil, err
		}
	}
	if !known && separator == "" {
		return nil, unknownAgent(in.Agent)
	}
	return &httpserver.Body[jsontext.Value]{Body: append(body.Bytes(), "}}"...)}, nil
}
