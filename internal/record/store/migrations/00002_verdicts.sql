-- +goose Up
CREATE TABLE verdicts (
    question   TEXT PRIMARY KEY, -- the SHA-256 of the model, its address and the whole prompt
    score      DOUBLE PRECISION NOT NULL,
    reason     TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
