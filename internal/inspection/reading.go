package inspection

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"agentv/internal/config"
	"agentv/internal/inspection/detections"
	"agentv/internal/inspection/outcome"
	"agentv/internal/inspection/specialist"
	"agentv/internal/inspection/usecase"
	"agentv/internal/record"
)

// reading is the first half of a run: its files and its window. It changes nothing, so it needs no claim.
type reading struct {
	runID  string
	cancel context.CancelFunc
	done   chan struct{}

	// Once done is closed, there is a Window or else the result has the failure.
	specialist.Assignment
	result *outcome.Result
}

func (s *Service) beginReading(ctx context.Context, trigger outcome.Trigger) *reading {
	ctx, cancel := context.WithCancel(ctx)
	r := &reading{runID: trigger.RunID, cancel: cancel, done: make(chan struct{}), result: trigger.Begin()}
	go func() {
		defer close(r.done)
		r.stage("configuration", func() (err error) {
			if r.UseCase, err = s.useCaseFor(trigger); err != nil {
				return &outcome.Failure{Type: "ConfigurationError", Code: record.InfraSimulatorException, Message: err.Error()}
			}
			r.result.UseCaseID = &r.UseCase.ID
			return nil
		})
		r.stage("window", func() (err error) {
			if r.Window, err = s.readWindow(ctx, trigger, r.UseCase.Selection); err == nil {
				r.result.Window = &outcome.Window{MinID: *cmp.Or(trigger.MinID, new(int64)), MaxID: r.Window.LastID}
			}
			return err
		})
	}()
	return r
}

// stage times a step, unless an earlier one has failed.
func (r *reading) stage(name string, do func() error) {
	if len(r.result.Errors) > 0 {
		return
	}
	step := outcome.Step{Name: name, Stage: true}
	finish := r.result.StartStep(&step)
	if failure := finish(do()); failure != nil {
		failure.Agent = "pipeline"
		r.result.Errors = append(r.result.Errors, *failure)
	}
	r.result.Timeline = append(r.result.Timeline, step)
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
