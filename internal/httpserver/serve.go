package httpserver

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const shutdownGrace = 5 * time.Second

// Listen opens the port. Port 0 takes a free one, which URL then shows.
func Listen(host string, port int) (net.Listener, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --host or --port", err)
	}
	return listener, nil
}

// IsLoopback reports whether only this machine can reach the listener.
func IsLoopback(listener net.Listener) bool {
	address, ok := listener.Addr().(*net.TCPAddr)
	return ok && address.IP.IsLoopback()
}

// URL is where a client on this machine finds the listener.
func URL(listener net.Listener) string {
	if address, ok := listener.Addr().(*net.TCPAddr); ok && address.IP.IsUnspecified() {
		return "http://127.0.0.1:" + strconv.Itoa(address.Port)
	}
	return "http://" + listener.Addr().String()
}

type stoppingKey struct{}

// Stopping is closed when the server of this request begins to stop. A stream should end then.
func Stopping(request context.Context) <-chan struct{} {
	stopping, _ := request.Value(stoppingKey{}).(<-chan struct{})
	return stopping
}

// Serve serves until ctx ends, lets the requests under way finish, and returns nil.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	base := context.WithValue(context.WithoutCancel(ctx), stoppingKey{}, ctx.Done())
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return base },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve on %s: %w", listener.Addr(), err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(base, shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
