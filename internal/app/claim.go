package app

import (
	"context"
	"time"

	"agentv/internal/httpclient"
	"agentv/internal/record/store"
)

// runClaim names the store's lock that a process holds while it plays a run.
func runClaim(runID string) string { return "run " + runID }

// isClaimed reports whether a live process holds the run. To find out, it holds the run itself for a moment.
func (a *App) isClaimed(ctx context.Context, db *store.Store, id string) bool {
	a.claiming.Lock()
	defer a.claiming.Unlock()
	release, free, _ := db.Claim(ctx, runClaim(id))
	if free {
		release()
	}
	return !free
}

// claim takes a run, unless a process plays it. It outlasts another process that is only asking isClaimed.
func (a *App) claim(ctx context.Context, db *store.Store, id string) (release func(), held bool, err error) {
	const tries, apart = 4, 15 * time.Millisecond
	for try := 1; ; try++ {
		a.claiming.Lock()
		release, held, err = db.Claim(ctx, runClaim(id))
		a.claiming.Unlock()
		if held || err != nil || try == tries || httpclient.Sleep(ctx, apart) != nil {
			return release, held, err
		}
	}
}
