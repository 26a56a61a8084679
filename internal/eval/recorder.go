package eval

import (
	"sync"
	"time"

	"agentv/internal/record/store"
)

const (
	// gathering is how long a commit waits for company. One commit costs as much as a dozen cases.
	gathering = 25 * time.Millisecond
	// maxWaitingBytes holds the players back when the store is slower than the agent.
	maxWaitingBytes = 2 << 20
)

// Recorder commits outcomes in batches, so that the players never wait for the disk.
type Recorder[T any] struct {
	size   func(T) int
	commit func([]T) error

	mu      sync.Mutex
	changed *sync.Cond
	waiting []T
	bytes   int
	closed  bool
	err     error

	hurry, done chan struct{}
}

// NewRecorder calls commit from one goroutine until it fails or the recorder is closed.
func NewRecorder[T any](size func(T) int, commit func([]T) error) *Recorder[T] {
	r := &Recorder[T]{size: size, commit: commit, hurry: make(chan struct{}, 1), done: make(chan struct{})}
	r.changed = sync.NewCond(&r.mu)
	go r.run()
	return r
}

// Keep queues an outcome. It returns the error of any earlier commit.
func (r *Recorder[T]) Keep(outcome T) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.bytes >= maxWaitingBytes && r.err == nil {
		r.changed.Wait()
	}
	if r.err != nil {
		return r.err
	}
	r.waiting = append(r.waiting, outcome)
	if r.bytes += r.size(outcome); r.bytes >= maxWaitingBytes {
		r.Hurry()
	}
	if len(r.waiting) == 1 {
		r.changed.Broadcast()
	}
	return nil
}

// Hurry starts the next commit without waiting for more outcomes.
func (r *Recorder[T]) Hurry() {
	select {
	case r.hurry <- struct{}{}:
	default:
	}
}

// Close commits what is waiting.
func (r *Recorder[T]) Close() error {
	r.mu.Lock()
	r.closed = true
	r.Hurry()
	r.changed.Broadcast()
	r.mu.Unlock()
	<-r.done
	return r.err
}

func (r *Recorder[T]) run() {
	defer close(r.done)
	for batch := r.next(); len(batch) > 0; batch = r.next() {
		if err := r.commit(batch); err != nil {
			r.mu.Lock()
			r.err = err
			r.changed.Broadcast()
			r.mu.Unlock()
			return
		}
	}
}

// next waits for a batch. It is empty once the recorder is closed and drained.
func (r *Recorder[T]) next() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.waiting) == 0 && !r.closed {
		r.changed.Wait()
	}
	if !r.closed {
		r.mu.Unlock()
		select {
		case <-time.After(gathering):
		case <-r.hurry:
		}
		r.mu.Lock()
	}
	batch := r.waiting
	r.waiting, r.bytes = nil, 0
	r.changed.Broadcast()
	return batch
}

// StoredCases returns the outcomes as the store takes them.
func StoredCases(outcomes []Outcome) []store.Case {
	cases := make([]store.Case, len(outcomes))
	for i, outcome := range outcomes {
		cases[i] = outcome.Case
	}
	return cases
}
