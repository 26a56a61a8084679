package testkit

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"agentv/internal/value"
)

// M is a JSON object.
type M = map[string]any

// Reply is a scripted response. A Body of string or bytes goes out as it is, and anything else as JSON.
type Reply struct {
	Status int // 200 if zero
	Header map[string]string
	Body   any
}

// Request is one that a Mock received.
type Request struct {
	*http.Request
	Text string
	JSON any // nil unless the body is JSON
	At   time.Time
}

// Mock is a scripted HTTP server on loopback.
type Mock struct {
	URL string

	mu       sync.Mutex
	scripts  map[string][]any
	requests []Request
}

// NewMock starts a server that answers 404 until it is scripted.
func NewMock(t testing.TB) *Mock {
	m := &Mock{scripts: map[string][]any{}}
	server := httptest.NewServer(m)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.URL = server.URL
	return m
}

// On answers "METHOD /path" with each reply in turn; the last repeats. A reply is a Reply,
// a body, a func(Request) any that returns either, or an http.HandlerFunc.
func (m *Mock) On(route string, replies ...any) *Mock {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scripts[route] = replies
	return m
}

// Seen returns the requests to "METHOD /path", or all of them for "".
func (m *Mock) Seen(route string) []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	var seen []Request
	for _, r := range m.requests {
		if route == "" || r.Method+" "+r.URL.Path == route {
			seen = append(seen, r)
		}
	}
	return seen
}

func (m *Mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	parsed, _ := value.Parse(body)
	request := Request{r, string(body), parsed, time.Now()}
	next := m.next(request)
	if compute, ok := next.(func(Request) any); ok {
		next = compute(request)
	}
	if handler, ok := next.(http.HandlerFunc); ok {
		handler(w, r)
		return
	}
	reply, ok := next.(Reply)
	if !ok {
		reply = Reply{Body: next}
	}
	w.Header().Set("Content-Type", "application/json")
	for name, text := range reply.Header {
		w.Header().Set(name, text)
	}
	w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
	_, _ = w.Write(asBytes(reply.Body)) // the client may have gone
}

func (m *Mock) next(request Request) any {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, request)
	route := request.Method + " " + request.URL.Path
	script := m.scripts[route]
	if len(script) == 0 {
		return Reply{Status: http.StatusNotFound, Body: M{"detail": "Not Found"}}
	}
	if len(script) > 1 {
		m.scripts[route] = script[1:]
	}
	return script[0]
}

// Hang is a reply that never comes.
func Hang() http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
}

// Drop is a reply that closes the connection.
func Drop() http.HandlerFunc {
	return func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
}
