-- Integrations, what workers offer, and the rotation of BELFRY_SECRET_KEY.

-- +goose Up
CREATE TABLE integrations (
    id            uuid PRIMARY KEY,
    project_id    text COLLATE "C" NOT NULL REFERENCES projects,
    name          text COLLATE "C" NOT NULL,
    type          text NOT NULL,
    sealed_config bytea NOT NULL,
    version       bigint NOT NULL,
    created_at    timestamptz NOT NULL,
    updated_at    timestamptz NOT NULL,
    CONSTRAINT integration_name_is_unique UNIQUE (project_id, name)
);
CREATE INDEX integrations_by_project ON integrations (project_id, id);

CREATE TABLE integration_config (
    integration_id uuid NOT NULL REFERENCES integrations ON DELETE CASCADE,
    project_id     text COLLATE "C" NOT NULL,
    key            text COLLATE "C" NOT NULL,
    PRIMARY KEY (integration_id, key),
    CONSTRAINT used_config_exists FOREIGN KEY (project_id, key) REFERENCES app_config
);
CREATE INDEX integration_config_by_key ON integration_config (project_id, key);

ALTER TABLE workflows
    ADD COLUMN digest text NOT NULL DEFAULT '',
    ADD COLUMN integration_id uuid CONSTRAINT used_integration_exists REFERENCES integrations;
CREATE INDEX workflows_by_integration ON workflows (integration_id) WHERE integration_id IS NOT NULL;

ALTER TABLE nodes
    -- A worker's handlers and commands, each with the projects that may use it.
    ADD COLUMN offered jsonb NOT NULL DEFAULT 'null',
    -- The fingerprint of the key that the node seals with.
    ADD COLUMN sealing_key text NOT NULL DEFAULT '';

-- A sealed value begins with its key's fingerprint. Each column sealed_X has a column X_key that
-- refers to that key, so a key that is in use cannot be forgotten, and a node that missed a
-- rotation cannot write under a key that was.
ALTER TABLE app_config
    ADD COLUMN value_key text GENERATED ALWAYS AS (encode(substr(sealed_value, 1, 4), 'hex')) STORED
        CONSTRAINT value_key_is_known REFERENCES sealing_keys,
    ADD COLUMN dev_value_key text GENERATED ALWAYS AS (encode(substr(sealed_dev_value, 1, 4), 'hex')) STORED
        CONSTRAINT dev_value_key_is_known REFERENCES sealing_keys;
ALTER TABLE workflows
    ADD COLUMN settings_key text GENERATED ALWAYS AS (encode(substr(sealed_settings, 1, 4), 'hex')) STORED
        CONSTRAINT settings_key_is_known REFERENCES sealing_keys;
ALTER TABLE integrations
    ADD COLUMN config_key text GENERATED ALWAYS AS (encode(substr(sealed_config, 1, 4), 'hex')) STORED
        CONSTRAINT config_key_is_known REFERENCES sealing_keys;
ALTER TABLE replies
    ADD COLUMN reply_key text GENERATED ALWAYS AS (encode(substr(sealed_reply, 1, 4), 'hex')) STORED
        CONSTRAINT reply_key_is_known REFERENCES sealing_keys;

CREATE INDEX app_config_by_value_key ON app_config (value_key);
CREATE INDEX app_config_by_dev_value_key ON app_config (dev_value_key) WHERE dev_value_key IS NOT NULL;
CREATE INDEX workflows_by_settings_key ON workflows (settings_key);
CREATE INDEX integrations_by_config_key ON integrations (config_key);
CREATE INDEX replies_by_reply_key ON replies (reply_key) WHERE reply_key IS NOT NULL;
