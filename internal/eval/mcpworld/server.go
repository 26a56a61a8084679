// Package mcpworld serves each case's tools over MCP's streamable HTTP, so that an agent
// with an MCP client acts on the scenario's world with no harness code inside it.
package mcpworld

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"agentv/internal/eval/agent"
)

// tokenLength gives 80 random bits. It is no longer because CrewAI puts the URL
// into the name of each tool, and hashes the end of a name that passes 64 characters.
const tokenLength = 16

// Server is a run's one loopback listener. The zero value is ready, listens from
// the first Serve, and is safe for concurrent use.
type Server struct {
	mu     sync.Mutex
	http   *http.Server
	origin string
	closed bool
	cases  map[string]*toolbox // by token
}

// Serve offers the tools at a URL of their own. Once stop has returned, call is not running and never runs again.
func (s *Server) Serve(tools []agent.Tool, call func(agent.ToolCall) agent.ToolResult) (url string, stop func(), err error) {
	token, box := strings.ToLower(rand.Text()[:tokenLength]), &toolbox{tools: tools, call: call}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.listen(); err != nil {
		return "", nil, fmt.Errorf("serve the tools over MCP: %w", err)
	}
	s.cases[token] = box
	return s.origin + "/" + token, func() {
		s.mu.Lock()
		delete(s.cases, token)
		s.mu.Unlock()
		box.close()
	}, nil
}

func (s *Server) listen() error {
	if s.closed {
		return net.ErrClosed
	}
	if s.http != nil {
		return nil
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	s.origin, s.cases = "http://"+listener.Addr().String(), map[string]*toolbox{}
	s.http = &http.Server{Handler: http.HandlerFunc(s.route), ReadTimeout: time.Minute, IdleTimeout: 10 * time.Minute, MaxHeaderBytes: 64 << 10}
	go s.http.Serve(listener) //nolint:errcheck // it returns when Close ends it
	return nil
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	box := s.cases[strings.Trim(r.URL.Path, "/")]
	s.mu.Unlock()
	if box == nil {
		http.Error(w, "No case has this URL. Each case has its own mcp_url, which ends with it.", http.StatusNotFound)
		return
	}
	box.ServeHTTP(w, r)
}

// Close ends the listener and its connections.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.http != nil {
		s.http.Close()
	}
}
