package report

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"

	"agentv/internal/insight/stats"
	"agentv/internal/record"
	"agentv/internal/value"
)

// Overview is the JSON report without its cases.
type Overview struct {
	record.Run
	Outcome  string        `json:"outcome"`
	Complete bool          `json:"complete"`
	Passed   bool          `json:"passed"`
	Summary  stats.Summary `json:"summary"`
}

// Overview describes the run as a whole.
func (r *Report) Overview() Overview {
	return Overview{r.Run, r.Outcome(), r.Complete(), r.Passed(), r.Summary}
}

// writeJSON copies each case's head as it is stored, one a line.
func (r *Report) writeJSON(ctx context.Context, w io.Writer) error {
	overview, err := json.Marshal(r.Overview(), value.Encoding, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	pending := append(overview[:len(overview)-len("\n}")], ",\n  \"cases\": ["...)
	separator := "\n    "
	for line, err := range r.Lines(ctx) {
		if err != nil {
			return err
		}
		head, err := record.HeadJSON(line)
		if err != nil {
			return err
		}
		pending = append(append(pending, separator...), head...)
		if _, err := w.Write(pending); err != nil {
			return err
		}
		pending, separator = pending[:0], ",\n    "
	}
	_, err = w.Write(append(pending, "\n  ]\n}\n"...))
	return err
}
