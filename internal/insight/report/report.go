// Package report writes runs and comparisons as JSON, JUnit, Markdown, HTML and plain lines.
package report

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"agentv/internal/config"
	"agentv/internal/insight/stats"
	"agentv/internal/record"
)

// Report is a run with its statistics. One serves any number of formats.
type Report struct {
	record.Stored
	Summary stats.Summary
}

// New reads the run once, for its statistics.
func New(ctx context.Context, run record.Stored) (*Report, error) {
	summary, err := stats.Summarize(ctx, run)
	return &Report{run, summary}, err
}

type format struct {
	extension string
	write     func(*Report, context.Context, io.Writer) error
}

func formats() []format {
	return []format{
		{".json", (*Report).writeJSON},
		{".xml", (*Report).writeJUnit},
		{".md", (*Report).writeMarkdown},
		{".html", (*Report).writeHTML},
	}
}

func formatOf(path string) (format, error) {
	var known []string
	for _, f := range formats() {
		if strings.EqualFold(filepath.Ext(path), f.extension) {
			return f, nil
		}
		known = append(known, f.extension)
	}
	return format{}, fmt.Errorf("cannot tell the format of %q: a report's name ends in one of %s", path, strings.Join(known, ", "))
}

// CheckPath reports whether path ends in an extension that a report can have.
func CheckPath(path string) error {
	_, err := formatOf(path)
	return err
}

// WriteFile replaces path, whole or not at all.
func (r *Report) WriteFile(ctx context.Context, path string) error {
	return config.WriteFile(path, 0o644, func(w io.Writer) error { return r.Write(ctx, w, path) })
}

// Write streams the report in the format of a file name or an extension, such as ".md".
func (r *Report) Write(ctx context.Context, w io.Writer, name string) error {
	f, err := formatOf(name)
	if err != nil {
		return err
	}
	return f.write(r, ctx, w)
}

// Complete reports whether the run ended and every planned case is there.
func (r *Report) Complete() bool { return r.Run.Status == record.Complete && r.Summary.NotPlayed == 0 }

// Passed reports whether the run is complete and every case passed.
func (r *Report) Passed() bool { return r.Complete() && r.Summary.AllPassed() }

// Outcome is one word for the whole run: passed, failed, undecided or incomplete.
func (r *Report) Outcome() string {
	switch {
	case !r.Complete():
		return "incomplete"
	case r.Passed():
		return "passed"
	case r.Summary.Failed > 0:
		return "failed"
	}
	return "undecided"
}

// Shortfall says how much of an incomplete run there is.
func (r *Report) Shortfall() string {
	return fmt.Sprintf("The run is incomplete: %d of %d cases were played.", r.Summary.Total, r.Summary.Total+r.Summary.NotPlayed)
}
