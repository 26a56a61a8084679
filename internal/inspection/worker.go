package inspection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"agentv/internal/config"
	"agentv/internal/httpclient"
	"agentv/internal/inspection/detections"
	"agentv/internal/inspection/ledger"
	"agentv/internal/inspection/outcome"
	"agentv/internal/inspection/specialist"
	"agentv/internal/inspection/usecase"
	"agentv/internal/record"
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
		for job != nil && s.serving.Err() == nil {
			job = s.work(ctx, job)
		}
	})
}

func (s *Service) work(ctx context.Context, job *ledger.Job) (next *ledger.Job) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go s.holdLease(ctx, job, cancel)
	result := s.inspect(ctx, job)
	// A result that was cut short says nothing about the window, so it is not kept.
	for ctx.Err() == nil {
		next, err := s.ledger.Finish(context.WithoutCancel(ctx), job, result)
		if errors.Is(err, ledger.ErrClaimLost) {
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

// inspect returns a closed result, whatever goes wrong.
func (s *Service) inspect(ctx context.Context, job *ledger.Job) *outcome.Result {
	result := job.Begin()
	defer result.Close()
	assignment := specialist.Assignment{AcceptedAt: job.AcceptedAt}
	stage := func(name string, do func() error) bool {
		step := outcome.Step{Name: name, Stage: true}
		failure := result.StartStep(&step)(do())
		if result.Timeline = append(result.Timeline, step); failure != nil {
			failure.Agent = "pipeline"
			result.Errors = append(result.Errors, *failure)
		}
		return failure == nil
	}
	ready := stage("configuration", func() (err error) {
		if assignment.UseCase, err = s.useCaseFor(job.Trigger); err != nil {
			return &outcome.Failure{Type: "ConfigurationError", Code: record.InfraSimulatorException, Message: err.Error()}
		}
		result.UseCaseID = &assignment.UseCase.ID
		return nil
	}) && stage("window", func() (err error) {
		assignment.Window, err = s.readWindow(ctx, job.Trigger, assignment.UseCase.Selection)
		return err
	})
	if ready {
		result.Window = &outcome.Window{MinID: *cmp.Or(job.MinID, new(int64)), MaxID: assignment.Window.LastID}
		s.team.Reason(ctx, assignment, result)
	}
	return result
}

func (s *Service) readWindow(ctx context.Context, trigger outcome.Trigger, selection detections.Selection) (*detections.Window, error) {
	ids, patience := detections.Range{Min: trigger.MinID, Max: trigger.MaxID}, s.settings.storage.patience
	if trigger.Source == outcome.FromMQTT {
		if err := detections.AwaitID(ctx, s.team.Source, ids, patience); err != nil {
			return nil, err
		}
	}
	return detections.Read(ctx, s.team.Source, ids, selection, patience)
}

func (s *Service) useCaseFor(trigger outcome.Trigger) (*usecase.UseCase, error) {
	files := s.settings.files
	var configErr, promptsErr error
	files.Config, configErr = s.confine(trigger.ConfigPath, files.Config)
	files.PromptsDir, promptsErr = s.confine(trigger.PromptsDir, files.PromptsDir)
	if err := errors.Join(configErr, promptsErr); err != nil {
		return nil, err
	}
	return s.loader.Load(files)
}

// confine resolves a path from a request: against the working directory if it lands in a configured folder, else against the first of those.
func (s *Service) confine(path, otherwise string) (string, error) {
	folders := s.settings.folders
	switch {
	case path == "":
		return otherwise, nil
	case len(folders) == 0:
		return "", fmt.Errorf("%s %w", path, config.ErrOutside)
	}
	if resolved, err := config.Confine(path, ".", folders...); err == nil {
		return resolved, nil
	}
	return config.Confine(path, folders[0], folders...)
}
