-- Runs, from their planning to the log. A run's id sorts by its due time.

-- +goose Up

-- See trigger.Cursor.
CREATE TABLE cursors (
    trigger_id uuid PRIMARY KEY REFERENCES triggers ON DELETE CASCADE,
    version    bigint NOT NULL,
    floor_at   timestamptz NOT NULL,
    next_at    timestamptz,
    plan_at    timestamptz,
    slot       smallint NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);
CREATE INDEX cursors_to_plan ON cursors (plan_at) WHERE plan_at IS NOT NULL;

-- The runs that are not finished. Truncating would lock the table, so vacuum does not.
CREATE TABLE pending (
    id            uuid PRIMARY KEY,
    trigger_id    uuid NOT NULL,
    occurrence    timestamptz NOT NULL,
    due_at        timestamptz NOT NULL,
    -- After this, downtime has made the run too late. NULL if it runs however late.
    expires_at    timestamptz,
    -- When the next attempt may start, but never before the row was written: the place in
    -- the queue, which lets a worker read on from where it was.
    ready_at      timestamptz NOT NULL,
    -- The worker that claimed the run.
    node_id       bigint,
    -- Set once the present attempt has lasted a moment.
    running_since timestamptz,
    -- The workflow whose backlog the run is part of, while a worker has no room for it.
    parked_on     uuid,
    slot          smallint NOT NULL,
    project_id    text COLLATE "C" NOT NULL,
    attempts      jsonb
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
CREATE INDEX pending_by_trigger ON pending (trigger_id, id);
CREATE INDEX pending_to_claim ON pending (ready_at, id) WHERE node_id IS NULL AND parked_on IS NULL;
CREATE INDEX pending_parked ON pending (parked_on, ready_at, id) WHERE parked_on IS NOT NULL;

-- The run log: append-only, and dropped by partition.
CREATE TABLE runs (
    id           uuid NOT NULL,
    trigger_id   uuid NOT NULL,
    workflow_id  uuid,
    scheduled_at timestamptz NOT NULL,
    finished_at  timestamptz NOT NULL,
    logged_at    timestamptz NOT NULL DEFAULT now(),
    count        bigint NOT NULL DEFAULT 0,
    output_cut   boolean NOT NULL DEFAULT false,
    project_id   text COLLATE "C" NOT NULL,
    state        text NOT NULL,
    error        text NOT NULL,
    attempts     bytea,
    input        bytea,
    output       bytea
) PARTITION BY RANGE (logged_at);
CREATE INDEX runs_by_project ON runs (project_id, id);
CREATE INDEX runs_by_trigger ON runs (trigger_id, id);
CREATE INDEX runs_of_note ON runs (project_id, state, id) WHERE state <> 'succeeded';

CREATE TABLE run_partitions (
    name    text PRIMARY KEY,
    ends_at timestamptz NOT NULL
);

-- Adds partitions of the given width until the log reaches that far ahead. It attaches
-- them, which unlike CREATE TABLE ... PARTITION OF blocks neither readers nor writers.
-- +goose StatementBegin
CREATE FUNCTION extend_runs(width interval) RETURNS void LANGUAGE plpgsql SET lock_timeout = '2s' AS $$
DECLARE
    starts timestamptz;
    part   text;
BEGIN
    LOCK TABLE run_partitions IN SHARE ROW EXCLUSIVE MODE;
    SELECT greatest(max(ends_at), now() - interval '1 second') INTO starts FROM run_partitions;
    WHILE starts <= now() + width LOOP
        part := 'runs_' || to_char(starts AT TIME ZONE 'UTC', 'YYYYMMDD_HH24MISS');
        EXECUTE format('CREATE TABLE %I (LIKE runs INCLUDING DEFAULTS)', part);
        EXECUTE format('ALTER TABLE runs ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)', part, starts, starts + width);
        starts := starts + width;
        INSERT INTO run_partitions (name, ends_at) VALUES (part, starts);
    END LOOP;
END $$;
-- +goose StatementEnd

-- Drops the partitions that hold nothing newer than the retention. That locks the whole log
-- for a moment, so it gives way to a long reader such as pg_dump and is tried again later.
-- +goose StatementBegin
CREATE FUNCTION trim_runs(retention interval) RETURNS void LANGUAGE plpgsql SET lock_timeout = '200ms' AS $$
DECLARE
    part text;
BEGIN
    FOR part IN DELETE FROM run_partitions WHERE ends_at < now() - retention RETURNING name LOOP
        EXECUTE format('DROP TABLE %I', part);
    END LOOP;
END $$;
-- +goose StatementEnd

CREATE TABLE dead_letters (
    id          uuid PRIMARY KEY,
    run_id      uuid NOT NULL,
    trigger_id  uuid NOT NULL,
    workflow_id uuid,
    created_at  timestamptz NOT NULL,
    project_id  text COLLATE "C" NOT NULL,
    error       text NOT NULL,
    event       bytea NOT NULL
);
CREATE INDEX dead_letters_by_project ON dead_letters (project_id, id);
CREATE INDEX dead_letters_by_trigger ON dead_letters (trigger_id, id);
