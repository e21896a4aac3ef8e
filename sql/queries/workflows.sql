-- name: WorkflowPut :exec
INSERT INTO workflows (id, project_id, name, active, sealed_settings, version, created_at, updated_at, digest, integration_id)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
ON CONFLICT (id) DO UPDATE
SET name = excluded.name, active = excluded.active, sealed_settings = excluded.sealed_settings,
    version = excluded.version, updated_at = excluded.updated_at, digest = excluded.digest,
    integration_id = excluded.integration_id;

-- name: WorkflowUseConfig :exec
WITH unused AS (
    DELETE FROM workflow_config u WHERE u.workflow_id = @workflow_id AND u.key <> ALL(coalesce(@keys::text[], '{}'))
)
INSERT INTO workflow_config (workflow_id, project_id, key)
SELECT @workflow_id, @project_id, unnest(@keys::text[])
ON CONFLICT DO NOTHING;

-- name: WorkflowGet :many
SELECT * FROM workflows WHERE id = ANY(@ids::uuid[]);

-- name: WorkflowLock :one
SELECT * FROM workflows WHERE id = @id FOR NO KEY UPDATE;

-- name: WorkflowBriefs :many
SELECT id, project_id, active, digest FROM workflows WHERE id = ANY(@ids::uuid[]);

-- name: WorkflowList :many
SELECT * FROM workflows
WHERE project_id = @project_id AND id > @after AND (@name::text = '' OR name = @name)
ORDER BY id LIMIT @max_rows;

-- name: WorkflowDelete :exec
WITH gone AS (DELETE FROM workflows WHERE id = @id RETURNING id)
INSERT INTO changes (subject_id) SELECT id FROM gone;
