package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Copy adds everything in an embedded store to a shared one, byte for byte, so that its seals stay valid.
// It copies all or nothing, can be repeated, and returns how many runs were new.
func Copy(ctx context.Context, embedded, shared *Store) (newRuns int64, err error) {
	snapshot, err := embedded.readers.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer snapshot.Rollback() //nolint:errcheck // it only read
	// Runs come first, so that a clash is named by its run.
	tables, err := Column[string](ctx, snapshot, `
		SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'goose%' ORDER BY name <> 'runs'`)
	if err != nil {
		return 0, err
	}
	err = pgx.BeginFunc(ctx, shared.pool, func(tx pgx.Tx) error {
		for _, table := range tables {
			added, err := copyTable(ctx, snapshot, tx, table)
			if err != nil {
				return fmt.Errorf("nothing was copied: %s: %w", table, err)
			}
			if table == "runs" {
				newRuns = added
			}
		}
		return nil
	})
	return newRuns, err
}

func copyTable(ctx context.Context, from *sql.Tx, to pgx.Tx, table string) (added int64, err error) {
	name := pgx.Identifier{table}.Sanitize()
	if _, err := to.Exec(ctx, `DROP TABLE IF EXISTS pg_temp.incoming; CREATE TEMPORARY TABLE incoming (LIKE `+name+`) ON COMMIT DROP`); err != nil {
		return 0, err
	}
	copied, columns, err := stream(ctx, from, to, name)
	if err != nil {
		return 0, err
	}
	if strings.HasSuffix(table, "_totals") {
		// Such a table has one row, which starts as zeros. Zeros yield; two counts cannot be joined.
		isZero := `greatest(` + strings.Join(columns, ", ") + `) = 0`
		_, err = to.Exec(ctx, `DELETE FROM incoming WHERE `+isZero+`;
			WITH unused AS (DELETE FROM `+name+` WHERE `+isZero+` AND EXISTS (SELECT FROM incoming) RETURNING 1)
			INSERT INTO `+name+` SELECT incoming.* FROM incoming, unused`)
	} else {
		inserted, insertErr := to.Exec(ctx, `INSERT INTO `+name+` SELECT * FROM incoming ON CONFLICT DO NOTHING`)
		added, err = inserted.RowsAffected(), insertErr
	}
	// The judge's cached verdicts may differ, and the shared ones stand.
	if err != nil || added == copied || table == "verdicts" {
		return added, err
	}
	var clash string
	err = to.QueryRow(ctx, `SELECT `+columns[0]+`::text FROM (TABLE incoming EXCEPT TABLE `+name+`) AS different LIMIT 1`, pgx.QueryExecModeSimpleProtocol).Scan(&clash)
	if errors.Is(err, pgx.ErrNoRows) {
		return added, nil
	} else if err != nil {
		return 0, err
	}
	return 0, fmt.Errorf("the shared store already holds something else for %s %q; copy to an empty database", columns[0], clash)
}

func stream(ctx context.Context, from *sql.Tx, to pgx.Tx, name string) (copied int64, columns []string, err error) {
	rows, err := from.QueryContext(ctx, `SELECT * FROM `+name)
	if err != nil {
		return 0, nil, err
	}
	defer rows.Close()
	if columns, err = rows.Columns(); err != nil {
		return 0, nil, err
	}
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	copied, err = to.CopyFrom(ctx, pgx.Identifier{"pg_temp", "incoming"}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		return values, rows.Scan(targets...)
	}))
	return copied, columns, err
}
