package app

import (
	"context"
	"io"

	"agentv/internal/inspection"
)

// ServeInspections runs the agent service until ctx ends.
func (a *App) ServeInspections(ctx context.Context, log io.Writer) error {
	settings, err := inspection.ReadSettings(a.Project.Env)
	if err != nil {
		return err
	}
	db, err := a.Store(ctx)
	if err != nil {
		return err
	}
	notary, err := a.Notary()
	if err != nil {
		return err
	}
	return inspection.Serve(ctx, settings, inspection.Resources{Env: a.Project.Env, Version: a.Version, Store: db, Notary: notary, Log: log})
}
