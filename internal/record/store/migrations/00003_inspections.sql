-- +goose Up
-- One row. Every change to the inspections updates it first, which puts those changes in one order.
CREATE TABLE inspection_totals (
    arrived   BIGINT NOT NULL,
    completed BIGINT NOT NULL,
    errored   BIGINT NOT NULL
);
INSERT INTO inspection_totals VALUES (0, 0, 0);

CREATE TABLE inspections (
    run_id       TEXT PRIMARY KEY,
    arrival      BIGINT NOT NULL UNIQUE,
    phase        TEXT NOT NULL,
    trigger_json TEXT NOT NULL,
    accepted_at  BIGINT NOT NULL,
    finished_at  BIGINT NOT NULL DEFAULT 0,
    replica      BIGINT NOT NULL DEFAULT 0, -- who is reasoning, under which claim and until when
    claim        TEXT NOT NULL DEFAULT '',
    lease_until  BIGINT NOT NULL DEFAULT 0,
    record_id    TEXT NOT NULL DEFAULT '',  -- the result is in this case of this run
    ordinal      BIGINT NOT NULL DEFAULT 0,
    use_case     TEXT NOT NULL DEFAULT '',  -- the rest is copied from the result, for lists
    severity     TEXT NOT NULL DEFAULT '',
    priority     TEXT NOT NULL DEFAULT '',
    ticket_id    TEXT NOT NULL DEFAULT '',
    action       TEXT NOT NULL DEFAULT '',
    summary      TEXT NOT NULL DEFAULT '',
    detections   BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX inspections_by_end ON inspections (finished_at, arrival);
CREATE INDEX inspections_held ON inspections (lease_until) WHERE phase = 'reasoning';

CREATE TABLE inspection_classes (
    accepted_at BIGINT NOT NULL,
    arrival     BIGINT NOT NULL,
    label       TEXT NOT NULL,
    detections  BIGINT NOT NULL,
    PRIMARY KEY (accepted_at, arrival, label)
);

-- Who last took each numbered seat, such as an MQTT client id.
CREATE TABLE seats (
    name   TEXT PRIMARY KEY,
    holder TEXT NOT NULL
);

CREATE TABLE outbox (
    id      TEXT NOT NULL,
    channel TEXT NOT NULL,
    body    BYTEA NOT NULL,
    tries   BIGINT NOT NULL DEFAULT 0,
    due_at  BIGINT NOT NULL,
    PRIMARY KEY (id, channel)
);
CREATE INDEX outbox_by_time ON outbox (channel, due_at);

-- The storage API of a standalone service. Ids come from last_id, so none is used twice.
CREATE TABLE detection_totals (
    last_id BIGINT NOT NULL,
    kept    BIGINT NOT NULL
);
INSERT INTO detection_totals VALUES (0, 0);

CREATE TABLE detections (
    id          BIGINT PRIMARY KEY,
    frame_id    BIGINT NOT NULL,
    label       TEXT NOT NULL,
    confidence  DOUBLE PRECISION NOT NULL,
    x           DOUBLE PRECISION NOT NULL,
    y           DOUBLE PRECISION NOT NULL,
    width       DOUBLE PRECISION NOT NULL,
    height      DOUBLE PRECISION NOT NULL,
    received_at BIGINT NOT NULL
);
