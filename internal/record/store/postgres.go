package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// URLVariable moves the store to PostgreSQL.
const URLVariable = "AGENTV_DATABASE_URL"

// sessionDefaults keep a machine that froze or vanished from holding its locks. The URL may set others.
func sessionDefaults() map[string]string {
	return map[string]string{
		"application_name":                    "agentv",
		"idle_in_transaction_session_timeout": "8s",
		"tcp_keepalives_idle":                 "5",
		"tcp_keepalives_interval":             "3",
		"tcp_keepalives_count":                "3",
	}
}

const (
	poolSize       = 8 // for reading, and as many for writing
	connectTimeout = 5 * time.Second
	claimCheck     = time.Second
)

// OpenPostgres connects to a database and migrates it as needed.
func OpenPostgres(ctx context.Context, url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The library's message quotes the URL, and cannot always find the password in a malformed one.
		return nil, fmt.Errorf("%s is not a PostgreSQL URL such as postgres://USER:PASSWORD@HOST/DATABASE, or names a certificate that cannot be read", URLVariable)
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = poolSize
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.MaxConnIdleTime = time.Minute
	for name, setting := range sessionDefaults() {
		if _, set := config.ConnConfig.RuntimeParams[name]; !set {
			config.ConnConfig.RuntimeParams[name] = setting
		}
	}
	// Two pools, so that writes made while a read streams can never wait for that read's connection.
	reading, readingErr := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config.Copy())
	writing, writingErr := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err := errors.Join(readingErr, writingErr); err != nil {
		return nil, fmt.Errorf("%s: %w", URLVariable, err)
	}
	readers := stdlib.OpenDBFromPool(reading)
	s := &Store{Reader: Reader{readers}, readers: readers, writer: stdlib.OpenDBFromPool(writing), claim: advisoryClaims(reading), pool: writing}
	s.closers = []func(){reading.Close, writing.Close}
	if err := s.Exclusively(ctx, "migrations", func() error { return migrate(ctx, s.writer, goose.DialectPostgres) }); err != nil {
		s.Close()
		return nil, fmt.Errorf("open the store at %s: %w", URLVariable, err)
	}
	return s, nil
}

// advisoryClaims holds each claim on a connection of its own, and takes it again after the database restarts.
func advisoryClaims(pool *pgxpool.Pool) func(context.Context, string) (func(), bool, error) {
	try := func(ctx context.Context, name string) (*pgx.Conn, error) {
		digest := sha256.Sum256([]byte(name))
		pooled, err := pool.Acquire(ctx)
		if err != nil {
			return nil, err
		}
		var held bool
		err = pooled.QueryRow(ctx, `SELECT pg_try_advisory_lock($1::bigint # hashtext(current_schema()))`, int64(binary.BigEndian.Uint64(digest[:]))).Scan(&held)
		if !held {
			pooled.Release()
			return nil, err
		}
		return pooled.Hijack(), nil
	}
	return func(ctx context.Context, name string) (func(), bool, error) {
		connection, err := try(ctx, name)
		if connection == nil {
			return nil, false, err
		}
		released, ended := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(ended)
			for holding := true; holding; {
				select {
				case <-released:
					holding = false
				case <-time.After(claimCheck):
				}
				ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
				switch {
				case connection == nil && holding:
					connection, _ = try(ctx, name) // the next round tries again
				case connection != nil && (!holding || connection.Ping(ctx) != nil):
					// Closing alone would free the lock a moment after release has returned.
					_, _ = connection.Exec(ctx, `SELECT pg_advisory_unlock_all()`)
					connection.Close(ctx)
					connection = nil
				}
				cancel()
			}
		}()
		return func() { close(released); <-ended }, true, nil
	}
}
