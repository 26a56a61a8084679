// Package httpserver holds what both servers share: serving, the OpenAPI document, keys, error bodies and metrics.
package httpserver

import (
	"cmp"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"log/slog"
	"net/http"
	"reflect"
	"runtime/debug"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"agentv/internal/value"
)

const jsonType = "application/json"

// Options configure a Server.
type Options struct {
	Title, Version string
	Errors         ErrorStyle
	// Authorized tells whether a request may use a route that is not public. With nil, every request may.
	Authorized func(*http.Request) bool
	// StatusOf gives the status for a handler's error that is no *Error, or 0 if the server is at fault.
	StatusOf func(error) int
	// Fault is the answer when the server is at fault, whose cause is only logged. With nil, it is a 500.
	Fault *Error
	Log   *slog.Logger // slog.Default() if nil
}

// Server is an http.Handler. Add its routes before it serves.
type Server struct {
	// Mux takes handlers that the OpenAPI document leaves out, such as pages. They must check the key themselves.
	Mux *http.ServeMux

	options Options
	api     huma.API
	origins *http.CrossOriginProtection
}

// New returns a server that answers GET /openapi.json, without a key.
func New(options Options) *Server {
	options.Log = cmp.Or(options.Log, slog.Default())
	options.Fault = cmp.Or(options.Fault, &Error{Status: http.StatusInternalServerError, Message: internalFault})
	s := &Server{Mux: http.NewServeMux(), options: options, origins: http.NewCrossOriginProtection()}

	config := huma.DefaultConfig(options.Title, options.Version)
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.AllowAdditionalPropertiesByDefault = true
	format := huma.Format{Marshal: marshal, Unmarshal: unmarshal}
	config.Formats = map[string]huma.Format{jsonType: format, "json": format}
	config.Transformers = []huma.Transformer{s.reshapeError}
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[jsontext.Value](), reflect.TypeFor[any]())
	if options.Authorized != nil {
		config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{keyScheme: {Type: "apiKey", In: "header", Name: KeyHeader}}
	}
	s.api = humago.New(s.Mux, config)

	document := sync.OnceValues(s.api.OpenAPI().MarshalJSON)
	s.Mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		text, err := document()
		if err != nil {
			s.WriteError(w, err)
			return
		}
		w.Header().Set("Content-Type", jsonType)
		_, _ = w.Write(text) // the client may have gone
	})
	return s
}

func marshal(w io.Writer, v any) error { return json.MarshalWrite(w, v, value.Encoding) }

// unmarshal is called twice for a body: into an any, which huma validates, and then into the input.
// It matches names as that validation does, so that no field goes in unchecked.
func unmarshal(text []byte, into any) (err error) {
	if untyped, ok := into.(*any); ok {
		*untyped, err = value.Parse(text)
		return err
	}
	return json.Unmarshal(text, into, value.Decoding, jsontext.AllowDuplicateNames(false),
		json.MatchCaseInsensitiveNames(true), jsonv1.MatchCaseSensitiveDelimiter(true))
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer func() {
		if fault := recover(); fault == http.ErrAbortHandler { //nolint:errorlint // net/http compares it the same way
			panic(fault)
		} else if fault != nil {
			s.options.Log.Error("a handler panicked", "path", r.URL.Path, "panic", fault, "stack", string(debug.Stack()))
			s.WriteError(w, Errorf(http.StatusInternalServerError, internalFault))
		}
	}()
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if s.origins.Check(r) != nil {
		s.WriteError(w, Errorf(http.StatusForbidden, "a page from another site may not send this request"))
		return
	}
	if handler, pattern := s.Mux.Handler(r); pattern == "" {
		refusal := statusOnly{ResponseWriter: w}
		handler.ServeHTTP(&refusal, r)
		s.WriteError(w, &Error{Status: refusal.status, Message: http.StatusText(refusal.status)})
		return
	}
	s.Mux.ServeHTTP(w, r)
}

// statusOnly keeps the status and headers of the mux's own 404 or 405, and drops its plain text.
type statusOnly struct {
	http.ResponseWriter
	status int
}

func (s *statusOnly) WriteHeader(status int)      { s.status = status }
func (s *statusOnly) Write(p []byte) (int, error) { return len(p), nil }
