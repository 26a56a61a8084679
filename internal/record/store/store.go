// Package store keeps runs in SQLite or PostgreSQL. One schema and one set of statements,
// with $1 placeholders, serve both. Packages with tables of their own write their SQL the same way.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pressly/goose/v3"
)

// ErrNotFound reports a run, a case or a seal that the store does not hold.
var ErrNotFound = errors.New("not found")

// SQL runs statements: on the pool for a Store, where it may only read, and in the transaction for a Tx.
type SQL interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Reader holds the queries that work both inside and outside a transaction.
type Reader struct{ SQL }

// Tx is a write transaction.
type Tx struct{ Reader }

// Store is safe for concurrent use, by several processes too.
type Store struct {
	Reader
	readers, writer *sql.DB
	claim           func(ctx context.Context, name string) (release func(), held bool, err error)
	pool            *pgxpool.Pool // behind writer; nil for SQLite
	closers         []func()
}

// Shared reports whether other machines can use the store.
func (s *Store) Shared() bool { return s.pool != nil }

// Pools returns a shared store's connections, for a queue that works in the store's transactions.
func (s *Store) Pools() (*sql.DB, *pgxpool.Pool) { return s.writer, s.pool }

// Unwrap returns the transaction as database/sql knows it.
func (tx Tx) Unwrap() *sql.Tx { return tx.SQL.(*sql.Tx) }

// Write runs change in one transaction, which is durable when Write returns nil.
func (s *Store) Write(ctx context.Context, change func(Tx) error) error {
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("write to the store: %w", err)
	}
	defer tx.Rollback() //nolint:errcheck // fails only after Commit
	if err := change(Tx{Reader{tx}}); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return fmt.Errorf("write to the store: %w", err)
	}
	return nil
}

// Claim takes a named lock that ends with release or with this process. It reports whether it got it.
func (s *Store) Claim(ctx context.Context, name string) (release func(), held bool, err error) {
	return s.claim(ctx, name)
}

// Exclusively waits for a claim, and holds it while work runs.
func (s *Store) Exclusively(ctx context.Context, name string, work func() error) error {
	for {
		release, held, err := s.Claim(ctx, name)
		if err != nil {
			return err
		}
		if held {
			defer release()
			return work()
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Close closes the connections.
func (s *Store) Close() error {
	err := errors.Join(s.readers.Close(), s.writer.Close())
	for _, closer := range s.closers {
		closer()
	}
	return err
}

//go:embed migrations/*.sql
var migrations embed.FS

func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	current, known, err := provider.GetVersions(ctx)
	if err == nil && current > known {
		err = fmt.Errorf("a newer agentv wrote it (schema %d, and this one knows %d); upgrade agentv", current, known)
	}
	return err
}

// Query yields each row as scan reads it. The first error ends it.
func Query[T any](ctx context.Context, db SQL, scan func(*sql.Rows) (T, error), query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		rows, err := db.QueryContext(ctx, query, args...)
		if err != nil {
			yield(none, fmt.Errorf("read the store: %w", err))
			return
		}
		defer rows.Close()
		for rows.Next() {
			if item, err := scan(rows); !yield(item, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(none, fmt.Errorf("read the store: %w", err))
		}
	}
}

// Collect gathers a query's rows.
func Collect[T any](rows iter.Seq2[T, error]) ([]T, error) {
	items := []T{}
	for item, err := range rows {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// Text makes any string fit a TEXT column: PostgreSQL refuses NUL and invalid UTF-8.
func Text(s string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", "\uFFFD"), "\uFFFD")
}
