package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"

	"agentv/internal/record"
)

// Case is a record as it is stored: its bytes, and the columns by which it is found.
type Case struct {
	Ordinal     int
	ScenarioID  string
	Verdict     record.Verdict
	FailureCode record.Code
	Receipt     []byte
	Record      []byte
}

// NewCase masks and encodes a case for storing.
func NewCase(c *record.Case, secrets *record.Secrets) (Case, error) {
	line, err := c.Encode(secrets)
	return Case{
		Ordinal: c.Ordinal, ScenarioID: Text(secrets.Mask(c.ScenarioID)),
		Verdict: c.Verdict, FailureCode: c.FailureCode, Record: line,
	}, err
}

// InsertCases adds cases that are not there yet and counts them in the run's totals.
// Callers go through seal.Notary.Record, which signs them and leaves out repeats.
func (tx Tx) InsertCases(ctx context.Context, runID string, cases []Case) error {
	insert, err := tx.PrepareContext(ctx, `
		INSERT INTO cases (run_id, ordinal, scenario_id, verdict, failure_code, receipt, record)
		VALUES ($1, $2, $3, $4, $5, $6, $7)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	var added record.Totals
	for _, c := range cases {
		_, err := insert.ExecContext(ctx, runID, int64(c.Ordinal), c.ScenarioID, string(c.Verdict), string(c.FailureCode), c.Receipt, c.Record)
		if err != nil {
			return fmt.Errorf("store case %d: %w", c.Ordinal, err)
		}
		added.Add(c.Verdict)
	}
	_, err = tx.ExecContext(ctx, `
		UPDATE runs SET passed = passed + $1, failed = failed + $2, errored = errored + $3, unscored = unscored + $4
		WHERE id = $5`, added.Passed, added.Failed, added.Errored, added.Unscored, runID)
	return err
}

// Ordinals yields those of a run's ordinals from first to last that have a record, in order.
func (r Reader) Ordinals(ctx context.Context, runID string, first, last int) iter.Seq2[int, error] {
	scan := func(rows *sql.Rows) (ordinal int, err error) {
		err = rows.Scan(&ordinal)
		return ordinal, err
	}
	return Query(ctx, r, scan, `SELECT ordinal FROM cases WHERE run_id = $1 AND ordinal BETWEEN $2 AND $3 ORDER BY ordinal`,
		runID, first, last)
}

// CaseFilter selects cases. Empty fields select all.
type CaseFilter struct {
	From        int // the lowest ordinal
	ScenarioID  string
	Search      string // part of the scenario's id, in any case
	Verdict     record.Verdict
	NotPassed   bool
	FailureCode record.Code
	Limit       int
}

// Cases yields a run's cases in order of ordinal. A case's bytes are valid until the next one.
func (r Reader) Cases(ctx context.Context, runID string, filter CaseFilter) iter.Seq2[Case, error] {
	var where Conditions
	where.Add(`run_id = ?`, Text(runID))
	if filter.From > 0 {
		where.Add(`ordinal >= ?`, filter.From)
	}
	where.AddIf(`scenario_id = ?`, filter.ScenarioID)
	where.AddIf(`lower(scenario_id) LIKE lower(?) ESCAPE '\'`, Containing(filter.Search))
	where.AddIf(`verdict = ?`, string(filter.Verdict))
	where.AddIf(`failure_code = ?`, string(filter.FailureCode))
	if filter.NotPassed {
		where.Add(`verdict <> ?`, string(record.Pass))
	}
	scan := func(rows *sql.Rows) (c Case, err error) {
		err = rows.Scan(&c.Ordinal, &c.ScenarioID, (*string)(&c.Verdict), (*string)(&c.FailureCode),
			(*sql.RawBytes)(&c.Receipt), (*sql.RawBytes)(&c.Record))
		return c, err
	}
	return Query(ctx, r, scan, `SELECT ordinal, scenario_id, verdict, failure_code, receipt, record FROM cases`+
		where.SQL()+` ORDER BY ordinal`+limit(filter.Limit), where.Args...)
}

// Record returns one case's bytes, or ErrNotFound.
func (r Reader) Record(ctx context.Context, runID string, ordinal int) ([]byte, error) {
	var line []byte
	err := r.QueryRowContext(ctx, `SELECT record FROM cases WHERE run_id = $1 AND ordinal = $2`, Text(runID), ordinal).Scan(&line)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("case %d of run %q %w", ordinal, runID, ErrNotFound)
	}
	return line, err
}

// Stored returns a run with those of its records that the filter selects.
func (r Reader) Stored(run record.Run, filter CaseFilter) record.Stored {
	return record.Stored{Run: run, Lines: func(ctx context.Context) iter.Seq2[[]byte, error] {
		return func(yield func([]byte, error) bool) {
			for c, err := range r.Cases(ctx, run.ID, filter) {
				if !yield(c.Record, err) {
					return
				}
			}
		}
	}}
}
