package httpserver

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

// MaxBody bounds a request's body, unless its operation sets MaxBodyBytes.
const MaxBody = 1 << 20

const bodyTimeout = time.Minute

// Body is the input or output of an operation that has only a body.
type Body[T any] struct{ Body T }

// Route adds an operation that needs the key. op.Errors lists the statuses that the handler itself
// gives; those for a missing key, a bad request and a fault of the server are declared here.
func Route[I, O any](s *Server, op huma.Operation, handle func(context.Context, *I) (*O, error)) {
	if s.options.Authorized != nil {
		op.Security = []map[string][]string{{keyScheme: {}}}
		op.Errors = append(slices.Clip(op.Errors), http.StatusUnauthorized)
		op.Middlewares = append(huma.Middlewares{s.requireKey}, op.Middlewares...)
	}
	PublicRoute(s, op, handle)
}

// PublicRoute is Route for an operation that needs no key.
func PublicRoute[I, O any](s *Server, op huma.Operation, handle func(context.Context, *I) (*O, error)) {
	s.prepare(&op, reflect.TypeFor[I]().NumField() > 0)
	huma.Register(s.api, op, func(ctx context.Context, input *I) (*O, error) {
		output, err := handle(ctx, input)
		if err != nil {
			return nil, s.asError(err)
		}
		return output, nil
	})
	// huma describes its own error body, which is never sent.
	delete(s.api.OpenAPI().Components.Schemas.Map(), "ErrorModel")
	delete(s.api.OpenAPI().Components.Schemas.Map(), "ErrorDetail")
}

func (s *Server) prepare(op *huma.Operation, hasInput bool) {
	op.MaxBodyBytes, op.BodyReadTimeout = cmp.Or(op.MaxBodyBytes, MaxBody), cmp.Or(op.BodyReadTimeout, bodyTimeout)
	op.Middlewares = append(slices.Clip(op.Middlewares), func(ctx huma.Context, next func(huma.Context)) {
		next(styledContext{ctx, s.options.Errors})
	})
	statuses := append(slices.Clip(op.Errors), http.StatusInternalServerError, s.options.Fault.Status)
	if hasInput {
		// A path parameter that is empty, or holds a slash, matches no route.
		statuses = append(statuses, s.options.Errors.invalid(), http.StatusNotFound)
	}
	if op.Method != http.MethodGet {
		statuses = append(statuses, http.StatusForbidden, http.StatusRequestTimeout,
			http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType)
	}
	if op.Errors = nil; op.Responses == nil {
		op.Responses = map[string]*huma.Response{}
	}
	for _, status := range statuses {
		if name := strconv.Itoa(status); op.Responses[name] == nil {
			op.Responses[name] = s.Response(http.StatusText(status), s.options.Errors.body(&Error{}))
		}
	}
}

// Response describes, for op.Responses, a JSON reply of the same type as example.
func (s *Server) Response(description string, example any) *huma.Response {
	schema := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(example), true, "")
	return &huma.Response{Description: description, Content: map[string]*huma.MediaType{jsonType: {Schema: schema}}}
}

func (s *Server) requireKey(ctx huma.Context, next func(huma.Context)) {
	if r, w := humago.Unwrap(ctx); s.admits(w, r) {
		next(ctx)
	}
}

type humaContext = huma.Context

// styledContext gives a bad request the one status that the server's contract has for it.
type styledContext struct {
	humaContext
	style ErrorStyle
}

func (c styledContext) Unwrap() huma.Context { return c.humaContext }
func (c styledContext) SetStatus(status int) { c.humaContext.SetStatus(c.style.status(status)) }
