-- Runs, from their planning to the log. A run's id sorts by when it came due or was accepted.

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
    due_at        timestamptz NOT NULL,
    -- When the next attempt may start, but never before the row was written: the place in
    -- the queue, which lets a worker read on from where it was.
    ready_at      timestamptz NOT NULL,
    slot          smallint NOT NULL,
    -- See trigger.Kind.
    kind          smallint NOT NULL DEFAULT 0,
    -- How often a worker has given the run back after it may have started.
    turn          integer NOT NULL DEFAULT 0,
    project_id    text COLLATE "C" NOT NULL,
    -- The last attempt was accepted, and waits for its completion until ready_at.
    awaiting      boolean NOT NULL DEFAULT false,
    -- The worker that claimed the run.
    node_id       bigint,
    -- For a planned run: its time before the spread, and when downtime makes it too late.
    occurrence    timestamptz,
    expires_at    timestamptz,
    -- The event, unless it is the run's own id and the trigger's payload.
    event_id      text,
    data          bytea,
    -- The API key that asked for the run.
    started_by    uuid,
    -- The workflow whose backlog the run is part of, while a worker has no room for it.
    parked_on     uuid,
    -- These two are set once the present attempt has lasted a moment.
    running_since timestamptz,
    order_key     bigint,
    attempts      jsonb,
    -- Requests to the worker that has the run.
    stop_reason   text,
    stop_at_once  boolean NOT NULL DEFAULT false,
    completion    bytea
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
    started_by   uuid,
    attempts     bytea,
    event_id     text,
    data         bytea,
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
    id           uuid PRIMARY KEY,
    run_id       uuid NOT NULL,
    trigger_id   uuid NOT NULL,
    workflow_id  uuid,
    scheduled_at timestamptz NOT NULL,
    created_at   timestamptz NOT NULL,
    project_id   text COLLATE "C" NOT NULL,
    error        text NOT NULL,
    event_id     text NOT NULL,
    data         bytea
);
CREATE INDEX dead_letters_by_project ON dead_letters (project_id, id);
CREATE INDEX dead_letters_by_trigger ON dead_letters (trigger_id, id);

-- The keys under which events were accepted, so that a repeat makes no second run.
CREATE TABLE event_keys (
    trigger_id uuid NOT NULL,
    run_id     uuid NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    key_hash   bytea NOT NULL,
    data_hash  bytea NOT NULL,
    PRIMARY KEY (trigger_id, key_hash)
);
CREATE INDEX event_keys_by_age ON event_keys (created_at);

-- A start waits here until it is nearly due, and is then queued in pending as run_id.
CREATE TABLE scheduled_starts (
    id           uuid PRIMARY KEY,
    trigger_id   uuid NOT NULL,
    run_id       uuid NOT NULL,
    started_by   uuid NOT NULL,
    version      bigint NOT NULL,
    start_at     timestamptz NOT NULL,
    created_at   timestamptz NOT NULL,
    slot         smallint NOT NULL,
    stage        text NOT NULL CONSTRAINT known_stage CHECK (stage IN ('waiting', 'queued', 'cancelled')),
    project_id   text COLLATE "C" NOT NULL,
    reference    text COLLATE "C" NOT NULL,
    key_hash     bytea NOT NULL,
    request_hash bytea NOT NULL,
    data         bytea,
    CONSTRAINT one_start_for_a_key UNIQUE (trigger_id, key_hash)
);
CREATE INDEX starts_to_queue ON scheduled_starts (start_at) WHERE stage = 'waiting';
CREATE INDEX starts_to_prune ON scheduled_starts (start_at) WHERE stage <> 'waiting';
CREATE INDEX starts_by_project ON scheduled_starts (project_id, id);
CREATE INDEX starts_by_trigger ON scheduled_starts (trigger_id, id);
CREATE INDEX starts_by_reference ON scheduled_starts (project_id, reference) WHERE reference <> '';

-- A start can be cancelled or rescheduled until a worker has claimed its run.
CREATE VIEW starts AS
SELECT s.*, (CASE
    WHEN s.stage = 'cancelled' THEN 'cancelled'
    WHEN s.stage = 'waiting' OR (SELECT p.node_id IS NULL AND p.turn = 0 FROM pending p WHERE p.id = s.run_id) THEN 'scheduled'
    ELSE 'started'
END)::text AS state
FROM scheduled_starts s;
