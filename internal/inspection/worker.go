package inspection

import (
	"context"
	"errors"
	"time"

	"agentv/internal/httpclient"
	"agentv/internal/inspection/ledger"
	"agentv/internal/inspection/outcome"
)

const (
	// lookAgain is how soon work that another replica left is found.
	lookAgain      = time.Second
	storeRetryWait = time.Second
)

// dispatch starts each run whose turn has come.
func (s *Service) dispatch(ctx context.Context) {
	for ctx.Err() == nil {
		// A claim is seen through, since one that was cut short might have been made all the same.
		job, err := s.ledger.Claim(context.WithoutCancel(ctx))
		if s.complain(ctx, "take a run from the queue", err); job != nil {
			s.start(job)
		} else {
			s.queued.wait(ctx, lookAgain)
		}
	}
}

// start works on a claimed run, and then on those that follow it. Once the service is stopping it leaves them to the next start.
func (s *Service) start(job *ledger.Job) {
	s.starting.Lock()
	defer s.starting.Unlock()
	if s.serving.Err() != nil {
		return
	}
	s.working.Go(func() {
		ctx, cancel := withGrace(s.serving)
		defer cancel()
		for ahead := (*reading)(nil); job != nil && s.serving.Err() == nil; {
			job, ahead = s.work(ctx, job, ahead)
		}
	})
}

// work finishes a job and returns the next, if there is one, with the reading that was begun for it.
func (s *Service) work(shift context.Context, job *ledger.Job, begun *reading) (*ledger.Job, *reading) {
	if begun == nil {
		begun = s.beginReading(shift, job.Trigger)
	}
	ctx, cancel := context.WithCancel(shift)
	defer cancel()
	context.AfterFunc(ctx, begun.cancel)
	go s.holdLease(ctx, job, cancel)

	<-begun.done
	if begun.Window != nil {
		begun.AcceptedAt = job.AcceptedAt
		s.team.Reason(ctx, begun.Assignment, begun.result)
	}
	begun.result.Close()

	ahead := s.readAhead(shift)
	next := s.commit(ctx, job, begun.result)
	if ahead != nil && (next == nil || next.RunID != ahead.runID) {
		ahead.cancel()
		ahead = nil
	}
	return next, ahead
}

// readAhead begins to read the next run's window, which takes about as long as sealing this run's result.
func (s *Service) readAhead(ctx context.Context) *reading {
	if s.settings.concurrency > 1 {
		return nil // another worker may take that run
	}
	next, err := s.ledger.Next(ctx)
	if s.complain(ctx, "look at the queue", err); next == nil {
		return nil
	}
	return s.beginReading(ctx, *next)
}

// commit keeps no result once ctx has ended: one that was cut short says nothing about the window.
func (s *Service) commit(ctx context.Context, job *ledger.Job, result *outcome.Result) (next *ledger.Job) {
	for ctx.Err() == nil {
		next, err := s.ledger.Finish(context.WithoutCancel(ctx), job, result)
		if errors.Is(err, ledger.ErrClaimLost) {
			s.health.store.set(nil) // it has answered
			break
		}
		if s.health.store.set(err); err == nil {
			s.finished(result)
			return next
		}
		_ = httpclient.Sleep(ctx, storeRetryWait) // the loop ends with ctx
	}
	s.log.Info("a run was left for another replica or the next start", "run_id", job.RunID)
	return nil
}

func (s *Service) holdLease(ctx context.Context, job *ledger.Job, lost func()) {
	for httpclient.Sleep(ctx, ledger.Lease/4) == nil {
		err := s.ledger.Renew(ctx, job)
		if errors.Is(err, ledger.ErrClaimLost) {
			lost()
		}
		s.complain(ctx, "renew a claim", err)
	}
}

func (s *Service) finished(result *outcome.Result) {
	for _, c := range s.couriers {
		c.posted.raise()
	}
	s.metrics.duration.Observe(result.CompletedAt.Sub(result.StartedAt).Seconds())
	for _, failure := range result.Errors {
		s.log.Warn("a step failed", "run_id", result.RunID, "agent", failure.Agent, "reason", failure.Message)
	}
	if result.Findings != nil {
		s.log.Info("run "+result.Status, "run_id", result.RunID, "priority", result.Findings.Priority, "summary", result.Findings.Summary)
	}
}
