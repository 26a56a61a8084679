-- +goose Up
-- Runs that workers play. Every change to how many of a run's batches are out locks its row first.
CREATE TABLE shared_runs (
    run_id      TEXT PRIMARY KEY,
    epoch       TEXT NOT NULL,   -- new each time that the run is handed out
    concurrency BIGINT NOT NULL,
    settings    BYTEA NOT NULL,
    next_turn   BIGINT NOT NULL DEFAULT 0 -- when the run's rate allows another
);

CREATE TABLE batches (
    run_id        TEXT NOT NULL,
    first_ordinal BIGINT NOT NULL,
    last_ordinal  BIGINT NOT NULL,
    state         TEXT NOT NULL,
    ticket        TEXT NOT NULL DEFAULT '', -- new each time that it is queued: only its holder may write
    job_id        BIGINT NOT NULL DEFAULT 0,
    lease_until   BIGINT NOT NULL DEFAULT 0,
    lapses        BIGINT NOT NULL DEFAULT 0,
    work          BYTEA NOT NULL,
    PRIMARY KEY (run_id, first_ordinal)
);
CREATE INDEX batches_by_state ON batches (run_id, state, first_ordinal);
CREATE INDEX batches_by_ticket ON batches (ticket);

CREATE TABLE shared_notes (
    run_id TEXT NOT NULL,
    note   TEXT NOT NULL,
    PRIMARY KEY (run_id, note)
);
