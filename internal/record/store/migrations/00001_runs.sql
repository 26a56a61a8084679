-- +goose Up
CREATE TABLE runs (
    id          TEXT PRIMARY KEY,
    kind        TEXT NOT NULL,
    status      TEXT NOT NULL,
    name        TEXT NOT NULL,
    agent       TEXT NOT NULL,
    git_commit  TEXT NOT NULL,
    created_at  BIGINT NOT NULL, -- Unix microseconds, like every time in the store
    finished_at BIGINT NOT NULL DEFAULT 0,
    planned     BIGINT NOT NULL,
    passed      BIGINT NOT NULL DEFAULT 0,
    failed      BIGINT NOT NULL DEFAULT 0,
    errored     BIGINT NOT NULL DEFAULT 0,
    unscored    BIGINT NOT NULL DEFAULT 0,
    fingerprint TEXT NOT NULL,
    nonce       TEXT NOT NULL,
    request     TEXT NOT NULL
);
CREATE INDEX runs_by_time ON runs (created_at, id);
CREATE INDEX runs_by_kind ON runs (kind, created_at, id);

CREATE TABLE cases (
    run_id       TEXT NOT NULL,
    ordinal      BIGINT NOT NULL,
    scenario_id  TEXT NOT NULL,
    verdict      TEXT NOT NULL,
    failure_code TEXT NOT NULL,
    receipt      BYTEA, -- the signature over this case and those stored with it; on the first of them
    record       BYTEA NOT NULL,
    PRIMARY KEY (run_id, ordinal)
);

CREATE TABLE seals (
    run_id   TEXT NOT NULL,
    number   BIGINT NOT NULL,
    envelope BYTEA NOT NULL,
    PRIMARY KEY (run_id, number)
);
