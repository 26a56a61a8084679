// Package expression evaluates the conditions and {{ }} templates that scenario authors write.
//
// The language is expr (expr-lang.org), made strict: a missing name or key is an error
// unless the author wrote ?. or ??, numbers are exact, and nothing reads a clock.
package expression

import (
	"strings"
	"sync"

	"agentv/internal/schema"
	"agentv/internal/value"
)

// Compiler compiles each distinct source once. It is safe for concurrent use, as is all that it returns.
type Compiler struct {
	expressions cache[*Expression]
	schemas     cache[*schema.Schema]
}

// NewCompiler returns a Compiler with empty caches.
func NewCompiler() *Compiler { return &Compiler{} }

// Expression compiles an expression. One pair of {{ }} around all of it is allowed and means nothing.
func (c *Compiler) Expression(source string) (*Expression, error) {
	if inner, opened := strings.CutPrefix(strings.TrimSpace(source), "{{"); opened {
		if end := closing(inner); end >= 0 && end == len(inner)-2 {
			source = inner[:end]
		}
	}
	return c.expressions.get(source, func() (*Expression, error) { return compile(source) })
}

// Schema compiles a JSON Schema.
func (c *Compiler) Schema(v any) (*schema.Schema, error) {
	return c.schemas.get(string(value.JSON(v)), func() (*schema.Schema, error) { return schema.Compile(v, "") })
}

const (
	maxCached      = 4096
	maxCachedBytes = 8 << 20
)

// cache starts afresh when it is full, so a long-lived server does not grow.
type cache[T any] struct {
	mu      sync.Mutex
	entries map[string]func() (T, error)
	bytes   int
}

func (c *cache[T]) get(source string, build func() (T, error)) (T, error) {
	c.mu.Lock()
	entry, known := c.entries[source]
	if !known {
		if c.entries == nil || len(c.entries) >= maxCached || c.bytes > maxCachedBytes {
			c.entries, c.bytes = map[string]func() (T, error){}, 0
		}
		entry = sync.OnceValues(build)
		c.entries[source] = entry
		c.bytes += len(source)
	}
	c.mu.Unlock()
	return entry()
}
