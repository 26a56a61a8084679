package app

import (
	"context"
	"fmt"
	"strconv"

	"agentv/internal/record"
	"agentv/internal/record/store"
)

// FindCase returns one record of a run: by its ordinal, else the first of the scenario with that id
// that did not pass, else its first. An empty name stands for any scenario.
func (a *App) FindCase(ctx context.Context, ref RunRef, name string) ([]byte, error) {
	run, err := a.OpenRun(ctx, ref)
	if err != nil {
		return nil, err
	}
	ordinal, err := strconv.Atoi(name)
	isOrdinal := err == nil && ordinal >= 0 && ordinal < run.Run.Planned
	if ref.Bundle == "" {
		db, err := a.Store(ctx)
		if err != nil {
			return nil, err
		}
		if isOrdinal {
			return db.Record(ctx, run.Run.ID, ordinal)
		}
		run = db.Stored(run.Run, store.CaseFilter{ScenarioID: name})
	}
	var first []byte
	for line, err := range run.Lines(ctx) {
		if err != nil {
			return nil, err
		}
		head, err := record.DecodeHead(line)
		switch {
		case err != nil:
			return nil, err
		case isOrdinal && head.Ordinal != ordinal, !isOrdinal && name != "" && head.ScenarioID != name:
		case isOrdinal || head.Verdict != record.Pass:
			return append([]byte(nil), line...), nil
		case first == nil:
			first = append(first, line...)
		}
	}
	if first == nil {
		return nil, fmt.Errorf("case %q of run %q %w", name, run.Run.ID, ErrNotFound)
	}
	return first, nil
}
