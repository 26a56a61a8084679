package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"agentv/internal/record"
)

// ErrRunExists reports a run id that is taken.
var ErrRunExists = errors.New("already exists")

// CreateRun adds a run with the status Running.
func (tx Tx) CreateRun(ctx context.Context, run record.Run) error {
	result, err := tx.ExecContext(ctx, `
		INSERT INTO runs (id, kind, status, name, agent, git_commit, created_at, planned, fingerprint, nonce, request)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT DO NOTHING`,
		run.ID, run.Kind, record.Running, Text(run.Name), Text(run.Agent), run.GitCommit,
		run.CreatedAt.UnixMicro(), run.Planned, run.Fingerprint, run.Nonce, string(run.Request))
	if err != nil {
		return fmt.Errorf("store run %q: %w", run.ID, err)
	}
	if added, _ := result.RowsAffected(); added == 0 {
		return fmt.Errorf("run %q %w", run.ID, ErrRunExists)
	}
	return nil
}

// ReopenRun lets a sealed run take more cases, up to planned. Its seal no longer counts.
func (tx Tx) ReopenRun(ctx context.Context, id string, planned int) error {
	_, err := tx.ExecContext(ctx, `UPDATE runs SET status = $1, finished_at = 0, planned = $2 WHERE id = $3`, record.Running, planned, id)
	return err
}

// LockRun reads a run, and keeps other transactions from changing it until this one ends.
func (tx Tx) LockRun(ctx context.Context, id string) (record.Run, error) {
	return oneRun(id, tx.QueryRowContext(ctx, `UPDATE runs SET status = status WHERE id = $1 RETURNING `+runColumns, id))
}

// DeleteRun removes a run with its cases and seals.
func (tx Tx) DeleteRun(ctx context.Context, id string) error {
	for _, statement := range []string{
		`DELETE FROM cases WHERE run_id = $1`, `DELETE FROM seals WHERE run_id = $1`, `DELETE FROM runs WHERE id = $1`,
	} {
		if _, err := tx.ExecContext(ctx, statement, id); err != nil {
			return err
		}
	}
	return nil
}

const runColumns = `id, kind, status, name, agent, git_commit, created_at, finished_at, planned,
	passed, failed, errored, unscored, fingerprint, nonce, request`

func scanRun(row interface{ Scan(...any) error }) (record.Run, error) {
	var run record.Run
	var created, finished int64
	var request string
	t := &run.Totals
	err := row.Scan(&run.ID, &run.Kind, &run.Status, &run.Name, &run.Agent, &run.GitCommit, &created, &finished, &run.Planned,
		&t.Passed, &t.Failed, &t.Errored, &t.Unscored, &run.Fingerprint, &run.Nonce, &request)
	t.Total = t.Passed + t.Failed + t.Errored + t.Unscored
	run.Request, run.CreatedAt = []byte(request), time.UnixMicro(created).UTC()
	if finished != 0 {
		run.FinishedAt = time.UnixMicro(finished).UTC()
	}
	return run, err
}

func oneRun(id string, row *sql.Row) (record.Run, error) {
	run, err := scanRun(row)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("run %q %w", id, ErrNotFound)
	}
	return run, err
}

// Run returns a run, or ErrNotFound.
func (r Reader) Run(ctx context.Context, id string) (record.Run, error) {
	return oneRun(id, r.QueryRowContext(ctx, `SELECT `+runColumns+` FROM runs WHERE id = $1`, Text(id)))
}

// RunFilter selects runs. Empty fields select all.
type RunFilter struct {
	Kind   record.RunKind
	Status record.RunStatus
	Search string // part of the id, the name or the agent, in any case
	Before string // only runs older than the one with this id
	Limit  int
}

// Runs lists runs, newest first.
func (r Reader) Runs(ctx context.Context, filter RunFilter) ([]record.Run, error) {
	var where Conditions
	where.AddIf(`kind = ?`, string(filter.Kind))
	where.AddIf(`status = ?`, string(filter.Status))
	where.AddIf(`lower(id || ' ' || name || ' ' || agent) LIKE lower(?) ESCAPE '\'`, Containing(filter.Search))
	where.AddIf(`(created_at, id) < (SELECT created_at, id FROM runs WHERE id = ?)`, filter.Before)
	scan := func(rows *sql.Rows) (record.Run, error) { return scanRun(rows) }
	query := `SELECT ` + runColumns + ` FROM runs` + where.SQL() + ` ORDER BY created_at DESC, id DESC` + limit(filter.Limit)
	return Collect(Query(ctx, r, scan, query, where.Args...))
}

func limit(n int) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf(" LIMIT %d", n)
}

// Conditions builds a WHERE clause whose values stay parameters.
type Conditions struct {
	clauses []string
	Args    []any
}

// Add adds a clause in which ? stands for arg.
func (c *Conditions) Add(clause string, arg any) {
	c.Args = append(c.Args, arg)
	c.clauses = append(c.clauses, strings.ReplaceAll(clause, "?", fmt.Sprintf("$%d", len(c.Args))))
}

// AddIf adds the clause unless text is empty.
func (c *Conditions) AddIf(clause, text string) {
	if text != "" {
		c.Add(clause, Text(text))
	}
}

// SQL returns the clause with a leading space, or nothing.
func (c *Conditions) SQL() string {
	if len(c.clauses) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(c.clauses, " AND ")
}

// Containing returns the pattern for LIKE … ESCAPE '\' that finds text anywhere, or "" for no text.
func Containing(text string) string {
	if text == "" {
		return ""
	}
	return "%" + strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(text) + "%"
}

// AddSeal stores a seal that supersedes any earlier one, and ends the run with the given status.
func (tx Tx) AddSeal(ctx context.Context, id string, status record.RunStatus, at time.Time, envelope []byte) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO seals (run_id, number, envelope)
		VALUES ($1, (SELECT count(*) + 1 FROM seals WHERE run_id = $1), $2)`, id, envelope)
	if err == nil {
		_, err = tx.ExecContext(ctx, `UPDATE runs SET status = $1, finished_at = $2 WHERE id = $3`, status, at.UnixMicro(), id)
	}
	if err != nil {
		return fmt.Errorf("store the seal of run %q: %w", id, err)
	}
	return nil
}

// Seal returns a run's latest seal, or ErrNotFound.
func (r Reader) Seal(ctx context.Context, id string) ([]byte, error) {
	var envelope []byte
	err := r.QueryRowContext(ctx, `SELECT envelope FROM seals WHERE run_id = $1 ORDER BY number DESC LIMIT 1`, id).Scan(&envelope)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("seal of run %q %w", id, ErrNotFound)
	}
	return envelope, err
}
