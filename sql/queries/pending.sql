-- How the API adds to pending, and reads it.

-- Queues runs whose trigger and workflow still have the versions that they were checked
-- against, and whose key, if any, is new. It returns the others, and which of the two was amiss.
-- Keys go in in order, so that two statements cannot deadlock.
-- name: PendingInsert :many
WITH given AS (
    SELECT g.*, ((g.trigger_id, g.trigger_version, g.workflow_version) IN (
        SELECT t.id, t.version, (SELECT w.version FROM workflows w WHERE w.id = t.workflow_id)
        FROM triggers t WHERE t.id = ANY(@trigger_ids::uuid[])
    )) IS TRUE AS current
    FROM (
        SELECT unnest(@ids::uuid[]) AS id, unnest(@trigger_ids::uuid[]) AS trigger_id,
               unnest(@trigger_versions::bigint[]) AS trigger_version, unnest(@workflow_versions::bigint[]) AS workflow_version,
               unnest(@due_ats::timestamptz[]) AS due_at, unnest(@slots::smallint[]) AS slot, unnest(@kinds::smallint[]) AS kind,
               unnest(@project_ids::text[]) AS project_id, unnest(@datas::bytea[]) AS data, unnest(@started_bys::uuid[]) AS started_by,
               unnest(@key_hashes::bytea[]) AS key_hash, unnest(@data_hashes::bytea[]) AS data_hash
    ) g
), keyed AS (
    INSERT INTO event_keys (trigger_id, run_id, key_hash, data_hash)
    SELECT trigger_id, id, key_hash, data_hash FROM given WHERE current AND key_hash IS NOT NULL
    ORDER BY trigger_id, key_hash, id
    ON CONFLICT DO NOTHING
    RETURNING run_id
), queued AS (
    INSERT INTO pending (id, trigger_id, due_at, ready_at, slot, kind, project_id, data, started_by)
    SELECT id, trigger_id, due_at, now(), slot, kind, project_id, data, started_by
    FROM given WHERE current AND (key_hash IS NULL OR id IN (SELECT run_id FROM keyed))
)
SELECT id::uuid, current::boolean FROM given WHERE NOT (current AND (key_hash IS NULL OR id IN (SELECT run_id FROM keyed)));

-- name: PendingList :many
SELECT p.id, p.trigger_id, p.project_id, p.due_at, p.ready_at, p.running_since, p.awaiting, p.attempts, p.started_by,
       p.event_id, p.data, t.workflow_id, n.name AS worker
FROM pending p
LEFT JOIN triggers t ON t.id = p.trigger_id
LEFT JOIN nodes n ON n.id = p.node_id
WHERE p.id = ANY(ARRAY(
    SELECT f.id FROM pending f
    WHERE f.id >= @from_id AND f.id < @before_id
      AND (@project_id::text = '' OR f.project_id = @project_id)
      AND (sqlc.narg(trigger_id)::uuid IS NULL OR f.trigger_id = sqlc.narg(trigger_id))
      AND (sqlc.narg(workflow_id)::uuid IS NULL OR sqlc.narg(workflow_id) = (SELECT o.workflow_id FROM triggers o WHERE o.id = f.trigger_id))
      AND (sqlc.narg(started_by)::uuid IS NULL OR f.started_by = sqlc.narg(started_by))
      AND (@state::text = '' OR @state = CASE
          WHEN f.running_since IS NOT NULL OR f.awaiting THEN 'running' WHEN f.attempts IS NOT NULL THEN 'retrying' ELSE 'scheduled' END)
    ORDER BY f.id DESC LIMIT @max_rows
))
ORDER BY p.id DESC;

-- Counts a trigger's first unfinished runs, and names the oldest that has begun.
-- name: PendingOfTrigger :one
SELECT count(*) FILTER (WHERE NOT running) AS waiting, count(*) FILTER (WHERE running) AS running,
       coalesce(min(id::text) FILTER (WHERE running OR attempts IS NOT NULL), '')::text AS begun
FROM (
    SELECT id, attempts, running_since IS NOT NULL OR awaiting AS running FROM pending
    WHERE trigger_id = @trigger_id AND due_at <= now() ORDER BY id LIMIT @max_rows
) p;

-- name: PendingBacklog :one
SELECT count(*) AS runs, coalesce(now() - min(ready_at), '0')::interval AS oldest
FROM pending WHERE ready_at <= now() AND running_since IS NULL;
