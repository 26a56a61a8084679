package app

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"agentv/internal/config"
	"agentv/internal/record"
	"agentv/internal/record/seal"
	"agentv/internal/record/store"
)

// RunRef names a run in the store or an exported bundle. The zero value is the newest stored run.
// Only a command may set Bundle: a route takes no path to one.
type RunRef struct {
	ID     string
	Bundle string // a folder
}

// Runs lists the stored runs, newest first.
func (a *App) Runs(ctx context.Context, filter store.RunFilter) ([]record.Run, error) {
	if !a.hasStore() {
		return []record.Run{}, nil
	}
	db, err := a.Store(ctx)
	if err != nil {
		return nil, err
	}
	return db.Runs(ctx, filter)
}

// StoredRun returns the run with this id, or the newest for "".
func (a *App) StoredRun(ctx context.Context, id string) (*store.Store, record.Run, error) {
	if id == "" || !a.hasStore() {
		newest, err := a.Runs(ctx, store.RunFilter{Limit: 1})
		if err != nil {
			return nil, record.Run{}, err
		}
		if len(newest) == 0 {
			return nil, record.Run{}, fmt.Errorf("run %w: this project has none yet", ErrNotFound)
		}
		id = newest[0].ID
	}
	db, err := a.Store(ctx)
	if err != nil {
		return nil, record.Run{}, err
	}
	run, err := db.Run(ctx, id)
	return db, run, err
}

// OpenRun returns a run with all its records, unverified.
func (a *App) OpenRun(ctx context.Context, ref RunRef) (record.Stored, error) {
	if ref.Bundle != "" {
		return seal.OpenBundle(ref.Bundle)
	}
	db, run, err := a.StoredRun(ctx, ref.ID)
	if err != nil {
		return record.Stored{}, err
	}
	return db.Stored(run, store.CaseFilter{}), nil
}

// Verify checks a run against the keys in keyFiles or, with none, the project's trusted keys.
func (a *App) Verify(ctx context.Context, ref RunRef, keyFiles ...string) (seal.Audit, error) {
	trusted, err := seal.ReadKeyring(keyFiles...)
	if len(keyFiles) == 0 {
		trusted, err = seal.TrustedKeys(a.Project)
	}
	if err != nil {
		return seal.Audit{}, err
	}
	if ref.Bundle != "" {
		if !seal.IsBundle(ref.Bundle) {
			return seal.Audit{}, Inputf("%s is not a bundle: it holds neither %s nor %s", ref.Bundle, seal.CasesFile, seal.SealFile)
		}
		return seal.VerifyBundle(ref.Bundle, trusted)
	}
	db, run, err := a.StoredRun(ctx, ref.ID)
	if err != nil {
		return seal.Audit{}, err
	}
	return seal.Verify(ctx, db.Reader, run, trusted)
}

// Export writes a run's bundle into dir.
func (a *App) Export(ctx context.Context, id, dir string) (record.Run, error) {
	db, run, err := a.StoredRun(ctx, id)
	if err != nil {
		return run, err
	}
	return run, seal.Export(ctx, db.Reader, run, func(name string, write func(io.Writer) error) error {
		return config.WriteFile(filepath.Join(dir, name), 0o644, write)
	})
}
