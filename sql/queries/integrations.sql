-- name: IntegrationPut :exec
INSERT INTO integrations (id, project_id, name, type, sealed_config, version, created_at, updated_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT (id) DO UPDATE
SET name = excluded.name, sealed_config = excluded.sealed_config, version = excluded.version, updated_at = excluded.updated_at;

-- name: IntegrationUseConfig :exec
WITH unused AS (
    DELETE FROM integration_config u WHERE u.integration_id = @integration_id AND u.key <> ALL(coalesce(@keys::text[], '{}'))
)
INSERT INTO integration_config (integration_id, project_id, key)
SELECT @integration_id, @project_id, unnest(@keys::text[])
ON CONFLICT DO NOTHING;

-- name: IntegrationAnnounce :exec
INSERT INTO changes (subject_id) SELECT w.id FROM workflows w WHERE w.integration_id = @id::uuid;

-- name: IntegrationGet :one
SELECT * FROM integrations WHERE id = @id;

-- FOR UPDATE waits for workflows that are beginning to use it, so that the edit reaches them too.
-- name: IntegrationLock :one
SELECT * FROM integrations WHERE id = @id FOR UPDATE;

-- name: IntegrationList :many
SELECT * FROM integrations
WHERE project_id = @project_id AND id > @after AND (@name::text = '' OR name = @name)
ORDER BY id LIMIT @max_rows;

-- name: IntegrationUsers :many
SELECT name FROM workflows WHERE integration_id = @id::uuid ORDER BY name LIMIT @max_rows;

-- name: IntegrationDelete :exec
DELETE FROM integrations WHERE id = @id;
