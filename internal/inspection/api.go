package inspection

import (
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"agentv/internal/httpserver"
	"agentv/internal/inspection/detections"
	"agentv/internal/inspection/ledger"
	"agentv/internal/inspection/outcome"
)

func (s *Service) newServer() *httpserver.Server {
	server := httpserver.New(httpserver.Options{
		Title: "agentv agent service", Version: s.resources.Version, Errors: httpserver.DetailErrors, Authorized: s.authorizer(), Log: s.log,
		StatusOf: func(err error) int {
			if errors.Is(err, ledger.ErrNotRetryable) {
				return http.StatusConflict
			}
			return 0
		},
		// A route has nothing else to fail on.
		Fault: &httpserver.Error{Status: http.StatusServiceUnavailable, Message: "the store is unavailable; the service's log has the cause"},
	})
	get := func(id, path, summary string, refusals ...int) huma.Operation {
		return huma.Operation{OperationID: id, Method: http.MethodGet, Path: path, Summary: summary, Errors: refusals}
	}
	post := func(id, path, summary string) huma.Operation {
		op := get(id, path, summary, http.StatusConflict)
		op.Method, op.DefaultStatus = http.MethodPost, http.StatusAccepted
		return op
	}
	answering := func(op huma.Operation, status string, body any) huma.Operation {
		op.Responses = map[string]*huma.Response{status: server.Response(op.Summary, body)}
		return op
	}
	httpserver.Route(server, post("run", "/agents/run", "Reason over a window of detections"), s.trigger)
	httpserver.Route(server, post("retry-run", "/agents/runs/{run_id}/retry", "Run again what ended in an error"), s.retry)
	httpserver.Route(server, get("get-status", "/agents/status/{run_id}", "Get a run's status"), s.status)
	httpserver.Route(server, get("list-runs", "/agents/runs", "List the newest runs, oldest first"), s.runs)
	httpserver.Route(server, answering(get("get-result", "/agents/results/{run_id}", "Get a run's result", http.StatusAccepted), "200", outcome.Result{}), s.result)
	httpserver.Route(server, answering(get("list-outputs", "/agents/outputs/{agent}", "List one specialist's newest outputs"), "200", outputHistory{}), s.outputs)
	httpserver.Route(server, get("get-output", "/agents/outputs/{agent}/{run_id}", "Get one specialist's output for a run"), s.output)
	httpserver.PublicRoute(server, get("health", "/health", "Liveness, with the state of each dependency"), s.liveness)
	httpserver.PublicRoute(server, answering(get("ready", "/ready", "Readiness"), "503", Health{}), s.readiness)
	server.Metrics(s.metrics)
	if embedded, ok := s.team.Source.(detections.Embedded); ok {
		embedded.AddRoutes(server)
	}
	return server
}

// authorizer lets AGENT_API_KEY guard every route. On a standalone service, APM_API_KEY
// guards writes to the storage API, and opens that API and nothing else.
func (s *Service) authorizer() func(*http.Request) bool {
	key, storageKey := s.settings.Key, ""
	if s.settings.Standalone {
		storageKey = s.settings.storage.key
	}
	if key == "" && storageKey == "" {
		return nil
	}
	return func(r *http.Request) bool {
		storage := strings.HasPrefix(r.URL.Path, "/detections")
		if httpserver.HasKey(r, key) || (storage && httpserver.HasKey(r, storageKey)) {
			return true
		}
		return key == "" && (!storage || r.Method == http.MethodGet)
	}
}
