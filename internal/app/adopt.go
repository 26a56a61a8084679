package app

import (
	"errors"
	"path/filepath"
	"time"

	"agentv/internal/httpclient"
	"agentv/internal/record/store"
	"agentv/internal/worker"
)

const (
	adoptionInterval = 5 * time.Second
	// adoptionPatience is how long a server on a shared store leaves a run that it cannot resume to one that has its scenarios.
	adoptionPatience = 30 * time.Minute
)

// adoptRuns resumes, oldest first, the runs that a server owes and that nobody is playing.
func (b *Background) adoptRuns() {
	failingSince := map[string]time.Time{}
	for {
		owed, err := store.Column[string](b.life, b.db, `
			SELECT run_id FROM background_runs JOIN runs ON id = run_id WHERE state IN ($1, $2) ORDER BY created_at`, queued, playing)
		stillFailing := map[string]time.Time{}
		for _, id := range owed {
			if _, own := b.own.Load(id); own || b.app.isClaimed(b.life, b.db, id) || !b.takePlace() {
				continue
			}
			cause := b.resume(id)
			if cause == nil {
				continue
			}
			since, known := failingSince[id]
			if !known {
				since, err = time.Now(), errors.Join(err, cause)
			}
			stillFailing[id], err = since, errors.Join(err, b.giveUp(id, cause, since))
		}
		if failingSince = stillFailing; err != nil && b.life.Err() == nil {
			b.options.Log.Error("a run could not be resumed", "error", err)
		}
		if httpclient.Sleep(b.life, adoptionInterval) != nil {
			return
		}
	}
}

// resume plays a run in the place that was taken for it, or frees that place.
func (b *Background) resume(id string) error {
	request, err := b.storedRequest(id)
	var job *backgroundRun
	if err == nil {
		job, err = b.prepare(b.life, request)
	}
	if err == nil {
		b.workers.Go(job.play)
		return nil
	}
	<-b.places
	if errors.Is(err, store.ErrRunExists) || errors.Is(err, errAlreadyEnded) || b.life.Err() != nil {
		return nil // another process came first
	}
	return err
}

// storedRequest trusts the store no more than it would a caller, and finds the scenarios in this server's own project.
func (b *Background) storedRequest(id string) (EvalRequest, error) {
	stored, err := b.app.StoredRequest(b.life, id)
	if err != nil {
		return stored, err
	}
	if filepath.IsAbs(stored.Path) {
		run, err := b.db.Run(b.life, id)
		if err != nil {
			return stored, err
		}
		stored.Path = run.Name
	}
	request, err := b.confined(stored)
	request.Resume, request.Withheld = id, stored.Withheld
	return request, err
}

// giveUp ends a run that this server cannot resume, unless workers still play it or another server yet may.
func (b *Background) giveUp(id string, cause error, since time.Time) error {
	if b.db.Shared() {
		run, err := b.db.Run(b.life, id)
		if err != nil {
			return err
		}
		handedOut, err := worker.IsHandedOut(b.life, b.db, id)
		if err != nil || handedOut || (run.Totals.Total < run.Planned && time.Since(since) < adoptionPatience) {
			return err
		}
	}
	return b.app.abandon(b.life, b.db, id, b.app.WithoutRoot(cause).Error())
}
