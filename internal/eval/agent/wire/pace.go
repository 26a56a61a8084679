package wire

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"agentv/internal/httpclient"
	"agentv/internal/record"
)

// Completion is noticed within 50 ms or 15% of the job's time. These leave room for the poll itself.
const (
	shortestPause = 45 * time.Millisecond
	pausePercent  = 13
	// lastCall is how long before the deadline the last poll goes out.
	lastCall = 100 * time.Millisecond
)

// Pacer spaces the polls of one job.
type Pacer struct{ started time.Time }

// NewPacer starts the job's clock. Call it when the job has been accepted.
func NewPacer() Pacer { return Pacer{time.Now()} }

// Wait sleeps until the next poll is due. last is the header of the job's latest response, or nil.
// An error is a *record.Fault: the deadline came, or the agent asked for a wait that would pass it.
func (p Pacer) Wait(ctx context.Context, last http.Header) error {
	pause, asked := pauseAfter(time.Since(p.started)), askedPause(last)
	if deadline, bounded := ctx.Deadline(); bounded {
		left := time.Until(deadline)
		if asked > max(left, shortestPause) {
			return record.Faultf(record.Error, record.InfraTimeout,
				"the job is not finished, and its Retry-After of %s would pass the deadline", asked.Round(time.Millisecond))
		}
		if left > lastCall+shortestPause {
			pause = min(pause, left-lastCall)
		}
	}
	switch err := httpclient.Sleep(ctx, max(pause, asked)); {
	case errors.Is(err, context.DeadlineExceeded):
		return record.Faultf(record.Error, record.InfraTimeout, "the job did not finish before the deadline")
	case err != nil:
		return record.Faultf(record.Error, record.UnknownFailure, "interrupted")
	}
	return nil
}

func pauseAfter(elapsed time.Duration) time.Duration {
	return max(shortestPause, elapsed/100*pausePercent)
}

func askedPause(header http.Header) time.Duration {
	for _, name := range []string{"Retry-After-Ms", "Openai-Poll-After-Ms"} {
		if milliseconds, err := strconv.ParseUint(header.Get(name), 10, 32); err == nil {
			return time.Duration(milliseconds) * time.Millisecond
		}
	}
	asked, _ := httpclient.RetryAfter(header)
	return asked
}
