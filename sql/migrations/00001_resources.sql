-- What users define. Columns named sealed_* are encrypted under BELFRY_SECRET_KEY.

-- +goose Up
CREATE TABLE projects (
    id         text COLLATE "C" PRIMARY KEY,
    name       text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    min_interval_seconds integer NOT NULL DEFAULT 0
);
INSERT INTO projects (id, name) VALUES ('default', 'Default');

-- The keys that have sealed something. A node that lacks one of them refuses to start.
CREATE TABLE sealing_keys (
    fingerprint text PRIMARY KEY
);

CREATE TABLE api_keys (
    id          uuid PRIMARY KEY,
    project_id  text COLLATE "C" NOT NULL REFERENCES projects,
    user_name   text NOT NULL,
    role        text NOT NULL,
    trigger_ids uuid[],
    secret_hash bytea NOT NULL UNIQUE,
    created_at  timestamptz NOT NULL
);
CREATE INDEX api_keys_by_project ON api_keys (project_id, id);

CREATE TABLE app_config (
    project_id       text COLLATE "C" NOT NULL REFERENCES projects,
    key              text COLLATE "C" NOT NULL,
    sealed_value     bytea NOT NULL,
    sealed_dev_value bytea,
    updated_at       timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project_id, key)
);

CREATE TABLE workflows (
    id              uuid PRIMARY KEY,
    project_id      text COLLATE "C" NOT NULL REFERENCES projects,
    name            text COLLATE "C" NOT NULL,
    active          boolean NOT NULL,
    sealed_settings bytea NOT NULL,
    version         bigint NOT NULL,
    created_at      timestamptz NOT NULL,
    updated_at      timestamptz NOT NULL,
    CONSTRAINT workflow_name_is_unique UNIQUE (project_id, name)
);
CREATE INDEX workflows_by_project ON workflows (project_id, id);

CREATE TABLE workflow_config (
    workflow_id uuid NOT NULL REFERENCES workflows ON DELETE CASCADE,
    project_id  text COLLATE "C" NOT NULL,
    key         text COLLATE "C" NOT NULL,
    PRIMARY KEY (workflow_id, key),
    CONSTRAINT used_config_exists FOREIGN KEY (project_id, key) REFERENCES app_config
);
CREATE INDEX workflow_config_by_key ON workflow_config (project_id, key);

-- project_id has no foreign key: projects are never deleted, and every create would lock one row.
CREATE TABLE triggers (
    id          uuid PRIMARY KEY,
    project_id  text COLLATE "C" NOT NULL,
    type        text NOT NULL,
    name        text NOT NULL,
    workflow_id uuid CONSTRAINT used_workflow_exists REFERENCES workflows,
    active      boolean NOT NULL,
    paused      boolean NOT NULL,
    version     bigint NOT NULL,
    anchor      timestamptz NOT NULL,
    created_at  timestamptz NOT NULL,
    updated_at  timestamptz NOT NULL,
    rules       json NOT NULL,
    description text NOT NULL,
    payload     bytea
);
CREATE UNIQUE INDEX trigger_name_is_unique ON triggers (project_id, name COLLATE "C");
CREATE INDEX triggers_by_project ON triggers (project_id, id);
CREATE INDEX triggers_by_workflow ON triggers (workflow_id, id);

-- Triggers, workflows and runs that were changed lately. A worker reads the rows that
-- became visible since its last snapshot, so it misses none that commits out of order.
CREATE TABLE changes (
    xid        xid8 NOT NULL DEFAULT pg_current_xact_id(),
    subject_id uuid NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX changes_by_xid ON changes (xid);

-- What has changed that a snapshot did not see. For an empty snapshot, nothing has.
-- +goose StatementBegin
CREATE FUNCTION changed_since(snapshot text) RETURNS uuid[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    seen pg_snapshot := nullif(snapshot, '');
BEGIN
    RETURN ARRAY(
        SELECT subject_id FROM changes WHERE xid >= pg_snapshot_xmax(seen)
        UNION SELECT subject_id FROM changes WHERE xid = ANY(ARRAY(SELECT pg_snapshot_xip(seen)))
    );
END $$;
-- +goose StatementEnd

-- The first answer to each POST that carried an Idempotency-Key.
CREATE TABLE replies (
    key_hash     bytea PRIMARY KEY,
    request_hash bytea NOT NULL,
    sealed_reply bytea,
    created_at   timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX replies_by_age ON replies (created_at);

CREATE TABLE audit (
    id         uuid PRIMARY KEY,
    key_id     uuid NOT NULL,
    project_id text COLLATE "C" NOT NULL,
    user_name  text NOT NULL,
    action     text NOT NULL,
    subject_id text NOT NULL,
    detail     text NOT NULL
);
CREATE INDEX audit_by_project ON audit (project_id, id);
