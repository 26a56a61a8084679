package api

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"agentv/internal/app"
	"agentv/internal/httpserver"
	"agentv/internal/record"
	"agentv/internal/record/store"
)

type agentChoice struct {
	Agent    string `json:"agent,omitzero" doc:"A URL, or the name of a routing entry. Without it, routing decides."`
	Protocol string `json:"protocol,omitzero"`
}

type evaluateRequest struct {
	Path     string      `json:"path" doc:"A file or a folder in the project, or a catalog id." example:"scenarios"`
	Metadata agentChoice `json:"metadata,omitzero"`
	Agent    string      `json:"agent,omitzero" doc:"The same as metadata.agent."`
	Protocol string      `json:"protocol,omitzero" doc:"The same as metadata.protocol."`

	RunID       string   `json:"run_id,omitzero"`
	MaxTurns    int      `json:"max_turns,omitzero" minimum:"0"`
	Attempts    int      `json:"attempts,omitzero" minimum:"0" maximum:"10000"`
	Limit       int      `json:"limit,omitzero" minimum:"0"`
	Mutate      []string `json:"mutate,omitzero" maxItems:"20"`
	Seed        uint64   `json:"seed,omitzero"`
	Concurrency int      `json:"concurrency,omitzero" minimum:"0" maximum:"1024"`
	Rate        float64  `json:"rate,omitzero" minimum:"0" doc:"Turns a second."`
	Timeout     float64  `json:"timeout,omitzero" minimum:"0" maximum:"604800" doc:"Seconds for each node."`
}

type startReply struct {
	Status  string `json:"status"`
	RunID   string `json:"run_id"`
	Message string `json:"message"`
}

// runReply adds the fields that older clients read.
type runReply struct {
	app.RunState
	Path              string  `json:"path" doc:"The same as scenario."`
	Size              int     `json:"size" doc:"The number of cases stored."`
	Modified          float64 `json:"mtime" doc:"When it ended or, until then, started, in Unix seconds."`
	SourcedFromMaster bool    `json:"sourced_from_master"`
}

func newRunReply(state app.RunState) runReply {
	modified := *cmp.Or(state.FinishedAt, &state.CreatedAt)
	return runReply{RunState: state, Path: state.Scenario, Size: state.Totals.Total, Modified: float64(modified.UnixMicro()) / 1e6}
}

type runsQuery struct {
	Q      string `query:"q" doc:"Part of the id, the scenarios' path or the agent."`
	Kind   string `query:"kind" enum:"evaluation,inspection"`
	Before string `query:"before" doc:"The next of the page before."`
	Limit  int    `query:"limit" default:"200" minimum:"1" maximum:"1000"`
}

type runsReply struct {
	Runs []runReply `json:"runs"`
	Next string     `json:"next,omitzero" doc:"Absent on the last page."`
}

type casesQuery struct {
	RunID       string `path:"run_id" minLength:"1"`
	From        int    `query:"from" minimum:"0" doc:"The lowest ordinal: the next of the page before."`
	Limit       int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	Verdict     string `query:"verdict" enum:"pass,fail,error,unscored,not_passed"`
	ScenarioID  string `query:"scenario_id"`
	FailureCode string `query:"failure_code"`
}

type casesReply struct {
	Cases []storedHead `json:"cases"`
	Next  int          `json:"next,omitzero" doc:"Absent on the last page."`
}

type caseQuery struct {
	RunID   string `path:"run_id" minLength:"1"`
	Ordinal int    `path:"ordinal" minimum:"0"`
}

// storedHead and storedCase are records, sent as they were stored.
type (
	storedHead []byte
	storedCase struct{ line []byte }
)

func (h storedHead) MarshalJSON() ([]byte, error) { return h, nil }
func (c storedCase) MarshalJSON() ([]byte, error) { return c.line, nil }

func (storedHead) Schema(r huma.Registry) *huma.Schema {
	return r.Schema(reflect.TypeFor[record.Head](), true, "")
}

func (storedCase) Schema(r huma.Registry) *huma.Schema {
	return r.Schema(reflect.TypeFor[record.Case](), true, "")
}

func (s *Server) addRunRoutes() {
	route(s, post("/api/v1/evaluate", "evaluate", "Start a run", http.StatusConflict, http.StatusTooManyRequests), s.evaluate)
	route(s, get("/api/runs", "list-runs", "List runs, newest first"), s.listRuns)
	route(s, get("/api/v1/runs", "list-runs-v1", "The same as /api/runs"), s.listRuns)
	route(s, get("/api/v1/runs/{run_id}", "get-run", "A run's status and totals"), s.getRun)
	route(s, get("/api/v1/runs/{run_id}/cases", "list-cases", "A run's cases, without their events"), s.listCases)
	route(s, get("/api/v1/runs/{run_id}/cases/{ordinal}", "get-case", "One case's whole record"), s.getCase)
	route(s, post("/api/v1/runs/{run_id}/cancel", "cancel-run", "Stop a run, keeping the cases that finished", http.StatusConflict), s.cancel)
}

func (s *Server) evaluate(ctx context.Context, in *httpserver.Body[evaluateRequest]) (startReply, error) {
	body := in.Body
	run, err := s.runs.Start(ctx, app.EvalRequest{
		Path: body.Path, Agent: cmp.Or(body.Metadata.Agent, body.Agent), Protocol: cmp.Or(body.Metadata.Protocol, body.Protocol),
		RunID: body.RunID, MaxTurns: body.MaxTurns, Attempts: body.Attempts, Limit: body.Limit, Mutations: body.Mutate, Seed: body.Seed,
		Concurrency: body.Concurrency, Rate: body.Rate, TimeoutMS: int64(math.Ceil(body.Timeout * 1000)),
	})
	return startReply{"started", run.ID, "Evaluation of " + run.Name + " started."}, err
}

func (s *Server) listRuns(ctx context.Context, in *runsQuery) (reply runsReply, err error) {
	states, err := s.app.RunStates(ctx, store.RunFilter{Search: in.Q, Kind: record.RunKind(in.Kind), Before: in.Before, Limit: in.Limit + 1})
	if len(states) > in.Limit {
		states, reply.Next = states[:in.Limit], states[in.Limit-1].ID
	}
	for _, state := range states {
		reply.Runs = append(reply.Runs, newRunReply(state))
	}
	return reply, err
}

func (s *Server) getRun(ctx context.Context, in *runID) (runReply, error) {
	state, err := s.app.RunState(ctx, in.RunID)
	return newRunReply(state), err
}

// pageBytes ends a page of cases early, so that long answers cannot make it huge.
const pageBytes = 8 << 20

func (s *Server) listCases(ctx context.Context, in *casesQuery) (reply casesReply, err error) {
	db, run, err := s.app.StoredRun(ctx, in.RunID)
	if err != nil {
		return reply, err
	}
	filter := store.CaseFilter{From: in.From, Limit: in.Limit + 1, ScenarioID: in.ScenarioID, FailureCode: record.Code(in.FailureCode)}
	if filter.NotPassed = in.Verdict == "not_passed"; !filter.NotPassed {
		filter.Verdict = record.Verdict(in.Verdict)
	}
	size := 0
	for c, err := range db.Cases(ctx, run.ID, filter) {
		if err != nil || len(reply.Cases) == in.Limit || size > pageBytes {
			reply.Next = c.Ordinal
			return reply, err
		}
		head, err := record.HeadJSON(c.Record)
		if err != nil {
			return reply, err
		}
		reply.Cases, size = append(reply.Cases, head), size+len(head)
	}
	return reply, nil
}

func (s *Server) getCase(ctx context.Context, in *caseQuery) (c storedCase, err error) {
	db, run, err := s.app.StoredRun(ctx, in.RunID)
	if err == nil {
		c.line, err = db.Record(ctx, run.ID, in.Ordinal)
	}
	if err == nil {
		err = record.CheckWhole(c.line)
	}
	return c, err
}

// cancelPatience is how long a request to cancel waits to report the end, rather than a run that is still stopping.
const cancelPatience = 5 * time.Second

func (s *Server) cancel(ctx context.Context, in *runID) (runReply, error) {
	if err := s.app.Cancel(ctx, in.RunID); err != nil {
		return runReply{}, err
	}
	waiting, stop := context.WithTimeout(ctx, cancelPatience)
	defer stop()
	s.app.AwaitEnd(waiting, in.RunID)
	return s.getRun(ctx, in)
}
