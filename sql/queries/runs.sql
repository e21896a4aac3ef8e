-- name: RunList :many
SELECT * FROM runs
WHERE id >= @from_id AND id < @before_id
  AND (@project_id::text = '' OR project_id = @project_id)
  AND (sqlc.narg(trigger_id)::uuid IS NULL OR trigger_id = sqlc.narg(trigger_id))
  AND (sqlc.narg(workflow_id)::uuid IS NULL OR workflow_id = sqlc.narg(workflow_id))
  AND (sqlc.narg(started_by)::uuid IS NULL OR started_by = sqlc.narg(started_by))
  AND (@state::text = '' OR state = @state)
ORDER BY id DESC LIMIT @max_rows;

-- name: RunGet :one
SELECT * FROM runs WHERE project_id = ANY(ARRAY(SELECT p.id FROM projects p)) AND runs.id = @id;

-- name: RunsLatest :many
SELECT r.id, r.trigger_id, r.state, r.scheduled_at, r.finished_at, r.error
FROM (SELECT unnest(@trigger_ids::uuid[]) AS id) t
CROSS JOIN LATERAL (SELECT * FROM runs WHERE runs.trigger_id = t.id ORDER BY runs.id DESC LIMIT 1) r;

-- For each trigger, those of its latest runs that ended after a time. It reads twice as many
-- as count towards the limit, since some made no attempt.
-- name: RunsRecent :many
SELECT r.trigger_id, r.attempts
FROM (SELECT unnest(@trigger_ids::uuid[]) AS id, unnest(@sinces::timestamptz[]) AS since, unnest(@counts::integer[]) AS count) t
CROSS JOIN LATERAL (
    SELECT * FROM runs
    WHERE runs.trigger_id = t.id ORDER BY runs.id DESC LIMIT 2 * t.count
) r
WHERE r.logged_at > t.since AND r.attempts IS NOT NULL;

-- For each event in the chosen runs, the first run that has it whole.
-- name: RunsToRerun :many
SELECT DISTINCT ON (r.trigger_id, coalesce(r.event_id, r.id::text)) r.id, r.trigger_id, r.project_id
FROM (
    SELECT f.id, f.trigger_id, f.project_id, f.event_id FROM runs f
    WHERE f.project_id = ANY(ARRAY(SELECT p.id FROM projects p WHERE @project_id::text IN ('', p.id)))
      AND f.id >= @from_id AND f.id < @before_id AND f.data IS NOT NULL
      AND (sqlc.narg(ids)::uuid[] IS NULL OR f.id = ANY(sqlc.narg(ids)::uuid[]))
      AND (sqlc.narg(trigger_id)::uuid IS NULL OR f.trigger_id = sqlc.narg(trigger_id))
      AND (@state::text = '' OR f.state = @state)
    ORDER BY f.id LIMIT @max_rows
) r
ORDER BY r.trigger_id, coalesce(r.event_id, r.id::text), r.id;

-- name: RunsCount :one
SELECT count(*) FROM (
    SELECT FROM runs
    WHERE trigger_id = @trigger_id AND @project_id::text IN ('', project_id) AND id >= @from_id AND id < @before_id
      AND data IS NOT NULL AND (@state::text = '' OR state = @state)
    LIMIT @max_rows
) r;

-- name: RunsRerun :execrows
INSERT INTO pending (id, trigger_id, due_at, ready_at, slot, kind, project_id, event_id, data)
SELECT given.id, given.trigger_id, r.scheduled_at, greatest(given.ready_at, now()), given.slot, @kind::smallint, r.project_id,
       coalesce(r.event_id, r.id::text), r.data
FROM (
    SELECT unnest(@source_ids::uuid[]) AS source_id, unnest(@ids::uuid[]) AS id, unnest(@trigger_ids::uuid[]) AS trigger_id,
           unnest(@ready_ats::timestamptz[]) AS ready_at, unnest(@slots::smallint[]) AS slot, unnest(@project_ids::text[]) AS project_id
) given
CROSS JOIN LATERAL (SELECT * FROM runs WHERE runs.project_id = given.project_id AND runs.id = given.source_id LIMIT 1) r;

-- name: RunsExtend :exec
SELECT extend_runs(@width::interval);

-- name: RunsTrim :exec
SELECT trim_runs(@retention::interval);

-- name: OldestSnapshot :one
SELECT coalesce(now() - min(xact_start), '0')::interval FROM pg_catalog.pg_stat_activity
WHERE datname = current_database() AND backend_xmin IS NOT NULL AND backend_type = 'client backend';
