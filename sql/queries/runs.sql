-- name: RunList :many
SELECT * FROM runs
WHERE id >= @from_id AND id < @before_id
  AND (@project_id::text = '' OR project_id = @project_id)
  AND (sqlc.narg(trigger_id)::uuid IS NULL OR trigger_id = sqlc.narg(trigger_id))
  AND (sqlc.narg(workflow_id)::uuid IS NULL OR workflow_id = sqlc.narg(workflow_id))
  AND (@state::text = '' OR state = @state)
ORDER BY id DESC LIMIT @max_rows;

-- name: RunGet :one
SELECT * FROM runs WHERE project_id = ANY(ARRAY(SELECT p.id FROM projects p)) AND runs.id = @id;

-- name: RunsLatest :many
SELECT r.id, r.trigger_id, r.state, r.scheduled_at, r.finished_at, r.error
FROM (SELECT unnest(@trigger_ids::uuid[]) AS id) t
CROSS JOIN LATERAL (SELECT * FROM runs WHERE runs.trigger_id = t.id ORDER BY runs.id DESC LIMIT 1) r;

-- name: RunsExtend :exec
SELECT extend_runs(@width::interval);

-- name: RunsTrim :exec
SELECT trim_runs(@retention::interval);

-- name: OldestSnapshot :one
SELECT coalesce(now() - min(xact_start), '0')::interval FROM pg_catalog.pg_stat_activity
WHERE datname = current_database() AND backend_xmin IS NOT NULL AND backend_type = 'client backend';
