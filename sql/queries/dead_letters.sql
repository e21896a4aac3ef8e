-- name: DeadLetterList :many
SELECT * FROM dead_letters
WHERE id >= @from_id AND id < @before_id
  AND (@project_id::text = '' OR project_id = @project_id)
  AND (sqlc.narg(trigger_id)::uuid IS NULL OR trigger_id = sqlc.narg(trigger_id))
  AND (sqlc.narg(workflow_id)::uuid IS NULL OR workflow_id = sqlc.narg(workflow_id))
ORDER BY id DESC LIMIT @max_rows;

-- Locks the letters, so that each goes to one caller.
-- name: DeadLettersTake :many
SELECT id, trigger_id, project_id FROM dead_letters
WHERE (@project_id::text = '' OR project_id = @project_id) AND id >= @from_id AND id < @before_id
  AND (sqlc.narg(ids)::uuid[] IS NULL OR id = ANY(sqlc.narg(ids)::uuid[]))
  AND (sqlc.narg(trigger_id)::uuid IS NULL OR trigger_id = sqlc.narg(trigger_id))
ORDER BY id LIMIT @max_rows FOR UPDATE;

-- name: DeadLettersDelete :exec
DELETE FROM dead_letters WHERE id = ANY(@ids::uuid[]);

-- name: DeadLettersReplay :execrows
WITH gone AS (DELETE FROM dead_letters WHERE id = ANY(@source_ids::uuid[]))
INSERT INTO pending (id, trigger_id, due_at, ready_at, slot, kind, project_id, event_id, data)
SELECT given.id, given.trigger_id, d.scheduled_at, greatest(given.ready_at, now()), given.slot, @kind::smallint, d.project_id,
       d.event_id, coalesce(d.data, 'null')
FROM (
    SELECT unnest(@source_ids::uuid[]) AS source_id, unnest(@ids::uuid[]) AS id, unnest(@trigger_ids::uuid[]) AS trigger_id,
           unnest(@ready_ats::timestamptz[]) AS ready_at, unnest(@slots::smallint[]) AS slot, unnest(@project_ids::text[]) AS project_id
) given
CROSS JOIN LATERAL (SELECT * FROM dead_letters l WHERE l.project_id = given.project_id AND l.id = given.source_id LIMIT 1) d;
