-- These two wait for whatever is beginning to use the key, so that ConfigPut sees it.
-- name: ConfigLock :exec
SELECT FROM app_config WHERE project_id = @project_id AND key = @key FOR UPDATE;

-- name: ConfigLockIntegrations :exec
SELECT FROM integrations i JOIN integration_config u ON u.integration_id = i.id
WHERE u.project_id = @project_id AND u.key = @key ORDER BY i.id FOR UPDATE OF i;

-- name: ConfigPut :one
WITH changed AS (
    INSERT INTO changes (subject_id)
    SELECT u.workflow_id FROM workflow_config u WHERE u.project_id = @project_id AND u.key = @key
    UNION
    SELECT w.id FROM integration_config i JOIN workflows w ON w.integration_id = i.integration_id
    WHERE i.project_id = @project_id AND i.key = @key
)
INSERT INTO app_config (project_id, key, sealed_value, sealed_dev_value)
VALUES (@project_id, @key, @sealed_value, @sealed_dev_value)
ON CONFLICT (project_id, key) DO UPDATE
SET sealed_value = excluded.sealed_value, sealed_dev_value = excluded.sealed_dev_value, updated_at = now()
RETURNING updated_at;

-- name: ConfigList :many
SELECT key, (sealed_dev_value IS NOT NULL)::boolean AS has_dev_value, updated_at
FROM app_config WHERE project_id = @project_id AND key > @after ORDER BY key LIMIT @max_rows;

-- name: ConfigValues :many
SELECT key, sealed_value FROM app_config WHERE project_id = @project_id AND key = ANY(@keys::text[]);

-- name: ConfigUsers :many
SELECT w.name FROM workflow_config u JOIN workflows w ON w.id = u.workflow_id
WHERE u.project_id = @project_id AND u.key = @key ORDER BY w.name LIMIT @max_rows;

-- name: ConfigIntegrations :many
SELECT i.name FROM integration_config u JOIN integrations i ON i.id = u.integration_id
WHERE u.project_id = @project_id AND u.key = @key ORDER BY i.name LIMIT @max_rows;

-- name: ConfigDelete :execrows
DELETE FROM app_config WHERE project_id = @project_id AND key = @key;
