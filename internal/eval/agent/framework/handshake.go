package framework

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"agentv/internal/eval/agent/wire"
)

// firstTry bounds the handshake that every case waits for.
const firstTry = 10 * time.Second

// Handshake learns something about a server once per run. It is safe for concurrent use.
// A failure is not kept: each case then asks with its own credentials and deadline, and records why.
type Handshake[T any] struct {
	Endpoint *wire.Endpoint
	Ask      func(context.Context, *wire.Session) (*T, error)

	first sync.Once
	known atomic.Pointer[T]
}

// Prepare makes the first try, so that it is no part of a case's latency.
func (h *Handshake[T]) Prepare(ctx context.Context) {
	h.first.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, firstTry)
		defer cancel()
		_ = h.Probe(ctx) // each case reports its own failure
	})
}

// Probe does the handshake outside any case, and returns what a case would fail with.
func (h *Handshake[T]) Probe(ctx context.Context) error {
	_, err := h.Result(ctx, h.Endpoint.Open(nil))
	return err
}

// Result returns what is known, or asks through the session.
func (h *Handshake[T]) Result(ctx context.Context, session *wire.Session) (*T, error) {
	if known := h.known.Load(); known != nil {
		return known, nil
	}
	learned, err := h.Ask(ctx, session)
	if err == nil {
		h.known.Store(learned)
	}
	return learned, err
}
