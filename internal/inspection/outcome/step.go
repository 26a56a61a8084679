package outcome

import (
	"cmp"
	"errors"
	"time"

	"agentv/internal/record"
)

// StartStep starts a step's clock. The function that it returns ends the step, and gives its failure if err is not nil.
func (r *Result) StartStep(step *Step) (finish func(err error) *Failure) {
	start := time.Now()
	return func(err error) *Failure {
		step.StartedMS, step.DurationMS = record.Milliseconds(start.Sub(r.StartedAt)), record.Milliseconds(time.Since(start))
		if step.Status = Done; err == nil {
			return nil
		}
		failure := Failure{Type: "InternalError", Code: record.UnknownFailure}
		if known, ok := errors.AsType[*Failure](err); ok {
			failure = *known
		}
		failure.Agent, failure.Status, failure.Message = step.Name, cmp.Or(failure.Status, Failed), record.Clip(err.Error(), 4096)
		step.Status, step.Error = failure.Status, failure.Message
		return &failure
	}
}
