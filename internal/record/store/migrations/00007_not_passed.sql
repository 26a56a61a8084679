-- +goose Up
-- Finds the few failures of a large run without reading it, and costs a case that passed nothing.
CREATE INDEX cases_not_passed ON cases (run_id, ordinal, verdict, failure_code) WHERE verdict <> 'pass';
