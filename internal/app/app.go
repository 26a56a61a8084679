// Package app holds what a command and its API route both call, and wires the parts together.
package app

import (
	"context"
	"fmt"
	"sync"

	"agentv/internal/config"
	"agentv/internal/eval/catalog"
	"agentv/internal/record/seal"
	"agentv/internal/record/store"
)

// ErrNotFound reports a run, a case or a scenario that does not exist.
var ErrNotFound = store.ErrNotFound

// InputError is the caller's mistake: exit code 2 for a command, a 4xx status for a route.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// Inputf returns an *InputError.
func Inputf(format string, args ...any) error { return &InputError{fmt.Errorf(format, args...)} }

// App is one project. It opens the store and the keys on first use, and is safe for concurrent use.
type App struct {
	Project config.Project
	Version string

	mu      sync.Mutex
	store   *store.Store
	notary  *seal.Notary
	catalog *catalog.Catalog

	claiming sync.Mutex // keeps this process's questions about claims from being taken for claims
}

// Store opens the project's store, creating it if needed.
func (a *App) Store(ctx context.Context) (*store.Store, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.store != nil {
		return a.store, nil
	}
	var err error
	if url := a.Project.Env[store.URLVariable]; url != "" {
		a.store, err = store.OpenPostgres(ctx, url)
	} else {
		a.store, err = store.OpenSQLite(ctx, a.Project.DataDir())
	}
	return a.store, err
}

// hasStore lets commands that only read leave a folder as they found it.
func (a *App) hasStore() bool {
	return a.Project.Env[store.URLVariable] != "" || exists(store.SQLitePath(a.Project.DataDir()))
}

// Notary loads the project's signing key, creating it if needed.
func (a *App) Notary() (*seal.Notary, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.notary == nil {
		notary, err := seal.NewNotary(a.Project)
		if err != nil {
			return nil, err
		}
		a.notary = notary
	}
	return a.notary, nil
}

// Close closes what was opened.
func (a *App) Close() error {
	if a.store == nil {
		return nil
	}
	return a.store.Close()
}
