package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the "sqlite" driver

	"agentv/internal/config"
)

// SQLitePath is the embedded store's file in a data folder.
func SQLitePath(dir string) string { return filepath.Join(dir, "agentv.db") }

// OpenSQLite opens the embedded store in dir, creating and migrating it as needed.
func OpenSQLite(ctx context.Context, dir string) (*Store, error) {
	s, err := openSQLite(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("open the store %s: %w", SQLitePath(dir), err)
	}
	return s, nil
}

func openSQLite(ctx context.Context, dir string) (*Store, error) {
	if err := config.MakePrivateDir(dir); err != nil {
		return nil, err
	}
	// SQLite does not wait for another process while it changes to WAL, and goose has no lock for it.
	opening := flock.New(filepath.Join(dir, "open.lock"))
	if _, err := opening.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, err
	}
	defer opening.Close()

	path, err := filepath.Abs(SQLitePath(dir))
	if err != nil {
		return nil, err
	}
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	source := file.String() + "?_pragma=busy_timeout(120000)"
	writer, err := sql.Open("sqlite", source+"&_txlock=immediate&_pragma=synchronous(FULL)&_pragma=journal_size_limit(67108864)")
	if err != nil {
		return nil, err
	}
	writer.SetMaxOpenConns(1)
	// Records are a few kilobytes, which would waste half of each default page.
	if _, err = writer.ExecContext(ctx, "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL"); err == nil {
		err = migrate(ctx, writer, goose.DialectSQLite3)
	}
	var readers *sql.DB
	if err == nil {
		readers, err = sql.Open("sqlite", source+"&_pragma=query_only(1)")
	}
	if err != nil {
		writer.Close()
		return nil, err
	}
	readers.SetMaxIdleConns(8)
	return &Store{Reader: Reader{readers}, readers: readers, writer: writer, claim: fileClaims(dir)}, nil
}

func fileClaims(dir string) func(context.Context, string) (func(), bool, error) {
	return func(_ context.Context, name string) (func(), bool, error) {
		digest := sha256.Sum256([]byte(name))
		lock := flock.New(filepath.Join(dir, fmt.Sprintf("claim-%x.lock", digest[:8])))
		for {
			if held, err := lock.TryLock(); !held {
				return nil, false, err
			}
			if !isRemoved(lock) {
				return func() {
					os.Remove(lock.Path())
					lock.Close()
				}, true, nil
			}
			lock.Close()
		}
	}
}

// isRemoved reports a lock on a file that its last holder removed in the meantime, which excludes nobody.
func isRemoved(lock *flock.Flock) bool {
	locked, lockedErr := lock.Stat()
	named, err := os.Stat(lock.Path())
	return errors.Is(err, fs.ErrNotExist) || (err == nil && lockedErr == nil && !os.SameFile(locked, named))
}
