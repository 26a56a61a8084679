package record

import (
	"context"
	"encoding/json/jsontext"
	"iter"
	"time"
)

// RunKind tells which of the two jobs made a run.
type RunKind string

// The kinds of run.
const (
	EvaluationRun RunKind = "evaluation"
	InspectionRun RunKind = "inspection"
)

// RunStatus says how far a run got.
type RunStatus string

// The statuses. A run whose process was killed stays Running until it is resumed.
const (
	Running    RunStatus = "running"
	Complete   RunStatus = "complete"
	Incomplete RunStatus = "incomplete"
)

// Run describes the cases of one invocation.
type Run struct {
	ID         string    `json:"run_id"`
	Kind       RunKind   `json:"kind"`
	Status     RunStatus `json:"status"`
	Name       string    `json:"name"` // what was played: the scenarios' path, or the use case
	Agent      string    `json:"agent"`
	GitCommit  string    `json:"git_commit,omitzero"`
	CreatedAt  time.Time `json:"created_at"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	Planned    int       `json:"planned"`
	Totals     Totals    `json:"totals"`

	// Fingerprint is a digest of the scenarios and the agent. A run resumes only with the same one.
	Fingerprint string `json:"-"`
	// Nonce is a random value from which session ids and idempotency keys derive.
	Nonce string `json:"-"`
	// Request is what the run was asked to do, without secrets.
	Request jsontext.Value `json:"-"`
}

// Passed reports whether the run is complete and every case passed.
func (r Run) Passed() bool { return r.Status == Complete && r.Totals.AllPassed() }

// Stored is a run with its records, in the store or in a bundle.
type Stored struct {
	Run Run
	// Lines yields the records in order of ordinal. A line is valid until the next one.
	Lines func(ctx context.Context) iter.Seq2[[]byte, error]
}

// Heads yields the head of each case. The first error ends it.
func (s Stored) Heads(ctx context.Context) iter.Seq2[*Head, error] {
	return decoded(s.Lines(ctx), DecodeHead)
}

// Cases yields each case whole. The first error ends it.
func (s Stored) Cases(ctx context.Context) iter.Seq2[*Case, error] {
	return decoded(s.Lines(ctx), DecodeCase)
}

func decoded[T any](lines iter.Seq2[[]byte, error], decode func([]byte) (*T, error)) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for line, err := range lines {
			var item *T
			if err == nil {
				item, err = decode(line)
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
	}
}
