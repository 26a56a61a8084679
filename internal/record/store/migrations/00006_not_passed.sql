-- +goose Up
-- Finds the few failures of a large run without reading it, and costs a case that passed nothing.
-- With more columns than the primary key has, SQLite's planner would pass it over.
CREATE INDEX cases_not_passed ON cases (run_id, ordinal) WHERE verdict <> 'pass';
