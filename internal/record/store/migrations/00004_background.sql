-- +goose Up
-- Runs that a server started. Until one has ended, some server owes it an end.
CREATE TABLE background_runs (
    run_id TEXT PRIMARY KEY,
    state  TEXT NOT NULL, -- queued, playing or ended
    fault  TEXT NOT NULL DEFAULT '',
    notes  TEXT NOT NULL DEFAULT '[]'
);
CREATE INDEX background_runs_by_state ON background_runs (state);

CREATE TABLE cancellations (
    run_id TEXT PRIMARY KEY,
    seals  BIGINT NOT NULL -- how many the run had when asked to stop: the request lapses with the next
);

CREATE TABLE pauses (
    id         TEXT PRIMARY KEY,
    run_id     TEXT NOT NULL,
    ordinal    BIGINT NOT NULL,
    label      TEXT NOT NULL,
    node       TEXT NOT NULL,
    prompt     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    reply      TEXT -- NULL while it waits
);
CREATE INDEX pauses_by_case ON pauses (run_id, ordinal);
