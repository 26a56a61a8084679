package console

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"agentv/internal/record"
)

const forever = time.Duration(math.MaxInt64)

// memo remembers what takes a whole run to work out. It is safe for concurrent use.
type memo[T any] struct {
	life    time.Duration
	entries *lru.Cache[string, *memoEntry[T]]
}

type memoEntry[T any] struct {
	sync.Mutex // held while the value is worked out, so that callers share the work
	version    string
	began      time.Time
	value      T
}

func newMemo[T any](size int, life time.Duration) *memo[T] {
	entries, _ := lru.New[string, *memoEntry[T]](size) // fails only for a size below 1
	return &memo[T]{life, entries}
}

// versionOf changes with each case that a run stores and each seal that it gets.
func versionOf(run record.Run) string {
	return fmt.Sprintf("%d-%d-%d-%s", run.CreatedAt.UnixMicro(), run.FinishedAt.UnixMicro(), run.Totals.Total, run.Status)
}

// get works the value out unless this version is known. The work goes on if the caller leaves, for the next one.
func (m *memo[T]) get(ctx context.Context, key, version string, work func(context.Context) (T, error)) (T, error) {
	asked := time.Now()
	entry, known := m.entries.Get(key)
	if !known {
		entry = new(memoEntry[T])
		if earlier, raced, _ := m.entries.PeekOrAdd(key, entry); raced {
			entry = earlier
		}
	}
	entry.Lock()
	defer entry.Unlock()
	if entry.version != version || asked.Sub(entry.began) >= m.life {
		began := time.Now()
		value, err := work(context.WithoutCancel(ctx))
		if err != nil {
			return value, err
		}
		entry.version, entry.began, entry.value = version, began, value
	}
	return entry.value, nil
}

// peek returns the value only if that takes no waiting.
func (m *memo[T]) peek(key, version string) (value T, known bool) {
	entry, known := m.entries.Get(key)
	if !known || !entry.TryLock() {
		return value, false
	}
	defer entry.Unlock()
	return entry.value, entry.version == version && time.Since(entry.began) < m.life
}

func (m *memo[T]) forget(key string) { m.entries.Remove(key) }
