package store

import (
	"context"
	"database/sql"
)

// Column gathers the values of a query that selects one column.
func Column[T any](ctx context.Context, db SQL, query string, args ...any) ([]T, error) {
	scan := func(rows *sql.Rows) (v T, err error) {
		err = rows.Scan(&v)
		return v, err
	}
	return Collect(Query(ctx, db, scan, query, args...))
}
