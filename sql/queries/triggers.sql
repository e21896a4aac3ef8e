-- Arrays cannot carry NULL from Go here, so the zero time and the nil id stand for it.

-- Inserts triggers with their cursors, first runs and audit entries, leaving out those whose name is taken.
-- The rows go in by name, so that two batches with the same names cannot deadlock.
-- name: TriggerInsert :many
WITH given AS (
    SELECT unnest(@ids::uuid[]) AS id, unnest(@project_ids::text[]) AS project_id, unnest(@types::text[]) AS type,
           unnest(@names::text[]) AS name, unnest(@workflow_ids::uuid[]) AS workflow_id,
           unnest(@actives::boolean[]) AS active, unnest(@created_ats::timestamptz[]) AS created_at,
           unnest(@rules::text[]) AS rules, unnest(@descriptions::text[]) AS description,
           unnest(@payloads::bytea[]) AS payload, unnest(@slots::smallint[]) AS slot,
           unnest(@next_ats::timestamptz[]) AS next_at, unnest(@plan_ats::timestamptz[]) AS plan_at,
           unnest(@key_ids::uuid[]) AS key_id, unnest(@user_names::text[]) AS user_name
), made AS (
    INSERT INTO triggers (id, project_id, type, name, workflow_id, active, paused, version,
                          anchor, created_at, updated_at, rules, description, payload)
    SELECT id, project_id, type, name, nullif(workflow_id, '00000000-0000-0000-0000-000000000000'), active, false, 1,
           created_at, created_at, created_at, rules::json, description, payload
    FROM given ORDER BY name COLLATE "C", id
    ON CONFLICT DO NOTHING
    RETURNING id
), started AS (
    INSERT INTO cursors (trigger_id, version, floor_at, next_at, plan_at, slot)
    SELECT id, 0, created_at, nullif(next_at, '0001-01-01Z'), nullif(plan_at, '0001-01-01Z'), slot
    FROM given WHERE (id IN (SELECT id FROM made)) IS TRUE
), planned AS (
    INSERT INTO pending (id, trigger_id, occurrence, due_at, expires_at, ready_at, slot, project_id)
    SELECT r.id, r.trigger_id, r.occurrence, r.due_at, nullif(r.expires_at, '0001-01-01Z'),
           greatest(r.due_at, now()), r.slot, r.project_id
    FROM (
        SELECT unnest(@run_ids::uuid[]) AS id, unnest(@run_trigger_ids::uuid[]) AS trigger_id,
               unnest(@run_occurrences::timestamptz[]) AS occurrence, unnest(@run_due_ats::timestamptz[]) AS due_at,
               unnest(@run_expires_ats::timestamptz[]) AS expires_at,
               unnest(@run_slots::smallint[]) AS slot, unnest(@run_project_ids::text[]) AS project_id
    ) r
    WHERE (r.trigger_id IN (SELECT id FROM made)) IS TRUE
), audited AS (
    INSERT INTO audit (id, key_id, project_id, user_name, action, subject_id, detail)
    SELECT id, key_id, project_id, user_name, 'trigger.create', id::text, name
    FROM given WHERE (id IN (SELECT id FROM made)) IS TRUE
)
SELECT id FROM made;

-- name: TriggerLock :one
SELECT * FROM triggers WHERE id = @id FOR UPDATE;

-- name: TriggerUpdate :exec
UPDATE triggers
SET name = @name, workflow_id = @workflow_id, active = @active, paused = @paused, version = @version, anchor = @anchor,
    updated_at = @updated_at, rules = (@rules::text)::json, description = @description, payload = @payload
WHERE id = @id;

-- name: TriggerDelete :exec
DELETE FROM triggers WHERE id = @id;

-- name: TriggerList :many
SELECT sqlc.embed(t), c.floor_at, coalesce(w.active, false)::boolean AS workflow_active
FROM triggers t
JOIN cursors c ON c.trigger_id = t.id
LEFT JOIN workflows w ON w.id = t.workflow_id
WHERE t.id = ANY(ARRAY(
    SELECT f.id FROM triggers f
    WHERE f.id > @after
      AND (@project_id::text = '' OR f.project_id = @project_id)
      AND (sqlc.narg(ids)::uuid[] IS NULL OR f.id = ANY(sqlc.narg(ids)::uuid[]))
      AND (sqlc.narg(workflow_id)::uuid IS NULL OR f.workflow_id = sqlc.narg(workflow_id))
      AND (sqlc.narg(active)::boolean IS NULL OR f.active = sqlc.narg(active))
      AND (@type::text = '' OR f.type = @type)
      AND (@name::text = '' OR f.name COLLATE "C" = @name)
      AND (@search::text = '' OR strpos(lower(f.name), lower(@search)) > 0)
    ORDER BY f.id LIMIT @max_rows OFFSET @skip_rows::bigint
))
ORDER BY t.id;

-- A payload over the limit comes back empty, rather than NULL.
-- name: TriggerDefinitions :many
SELECT id, type, name, workflow_id, active, paused, rules,
       (CASE WHEN octet_length(payload) > @max_payload::integer THEN '' ELSE payload END)::bytea AS payload
FROM triggers WHERE id = ANY(@ids::uuid[]);

-- name: TriggerPayload :one
SELECT payload FROM triggers WHERE id = @id;
