// Package api is the Integrator API. Each route calls the function of package app that its command calls.
package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"agentv/internal/app"
	"agentv/internal/eval/prd"
	"agentv/internal/httpserver"
	"agentv/internal/record"
	"agentv/internal/record/seal"
	"agentv/internal/record/store"
)

// Options configure a Server.
type Options struct {
	App  *app.App
	Runs *app.Background
	Key  string
	// SignedIn admits a request that has no key, such as one with a session cookie. It may be nil.
	SignedIn func(*http.Request) bool
	Origins  []string // the sites whose pages may call the API with a key
	Log      *slog.Logger
}

// Server is an http.Handler. Pages are added to its Mux before it serves.
type Server struct {
	*httpserver.Server
	app     *app.App
	runs    *app.Background
	origins origins
	audits  *publicAudits
	metrics *metrics
	started time.Time
	log     *slog.Logger
}

// New returns the server with all its routes.
func New(options Options) (*Server, error) {
	listed, err := parseOrigins(options.Origins)
	if err != nil {
		return nil, err
	}
	authorized := func(r *http.Request) bool {
		return httpserver.HasKey(r, options.Key) || httpserver.SameKey(options.Key, r.Header.Get(olderKeyHeader)) ||
			options.SignedIn != nil && options.SignedIn(r)
	}
	s := &Server{
		Server: httpserver.New(httpserver.Options{
			Title: "agentv Integrator API", Version: options.App.Version, Errors: httpserver.PlainErrors,
			Authorized: authorized, StatusOf: StatusOf, Log: options.Log,
		}),
		app: options.App, runs: options.Runs, origins: listed, audits: newPublicAudits(options.App, authorized),
		started: time.Now(), log: cmp.Or(options.Log, slog.Default()),
	}
	s.addMetrics()
	s.addProjectRoutes()
	s.addAuthoringRoutes()
	s.addRunRoutes()
	s.addStreamRoute()
	s.addPauseRoutes()
	s.addInsightRoutes()
	s.addEvidenceRoutes()
	return s, nil
}

const olderKeyHeader = "X-AES-API-Key"

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.origins.answerPreflight(w, r) {
		s.Server.ServeHTTP(w, r)
	}
}

// StatusOf gives the status for an error of package app, or 0 for a fault of the server that only its log should describe.
func StatusOf(err error) int {
	_, isInput := errors.AsType[*app.InputError](err)
	_, modelFailed := errors.AsType[*prd.ModelError](err)
	switch {
	case errors.Is(err, app.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, app.ErrConflict), errors.Is(err, store.ErrRunExists), seal.IsRefusal(err):
		return http.StatusConflict
	case errors.Is(err, app.ErrBusy):
		return http.StatusTooManyRequests
	case isInput:
		return http.StatusBadRequest
	case modelFailed:
		return http.StatusBadGateway
	case errors.Is(err, record.ErrDamaged):
		return http.StatusInternalServerError
	}
	return 0
}

type none = struct{}

// runID is the input of a route that takes only a run.
type runID struct {
	RunID string `path:"run_id" minLength:"1"`
}

func get(path, id, summary string, statuses ...int) huma.Operation {
	return huma.Operation{Method: http.MethodGet, Path: path, OperationID: id, Summary: summary, Errors: statuses}
}

func post(path, id, summary string, statuses ...int) huma.Operation {
	return huma.Operation{Method: http.MethodPost, Path: path, OperationID: id, Summary: summary, Errors: statuses}
}

// route adds an operation that needs the key and answers with JSON.
func route[I, O any](s *Server, op huma.Operation, handle func(context.Context, *I) (O, error)) {
	httpserver.Route(s.Server, s.metrics.timed(op), asBody(s, handle))
}

func publicRoute[I, O any](s *Server, op huma.Operation, handle func(context.Context, *I) (O, error)) {
	httpserver.PublicRoute(s.Server, s.metrics.timed(op), asBody(s, handle))
}

func asBody[I, O any](s *Server, handle func(context.Context, *I) (O, error)) func(context.Context, *I) (*httpserver.Body[O], error) {
	return func(ctx context.Context, input *I) (*httpserver.Body[O], error) {
		body, err := handle(ctx, input)
		return &httpserver.Body[O]{Body: body}, s.app.WithoutRoot(err)
	}
}

// streamRoute adds an operation that needs the key and writes its own reply, in one of the media types.
// open can still refuse the request; what it returns cannot.
func streamRoute[I any](s *Server, op huma.Operation, mediaTypes []string, open func(context.Context, *I) (func(http.ResponseWriter) error, error)) {
	content := map[string]*huma.MediaType{}
	for _, mediaType := range mediaTypes {
		content[mediaType] = &huma.MediaType{}
	}
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: content}}
	httpserver.Route(s.Server, s.metrics.timed(op), func(ctx context.Context, input *I) (*huma.StreamResponse, error) {
		write, err := open(ctx, input)
		return &huma.StreamResponse{Body: func(reply huma.Context) {
			_, w := humago.Unwrap(reply)
			if err := write(w); err != nil {
				if ctx.Err() == nil {
					s.log.Warn("a reply was cut short", "operation", op.OperationID, "error", err)
				}
				panic(http.ErrAbortHandler) // a reply that was cut must not look whole
			}
		}}, s.app.WithoutRoot(err)
	})
}
