-- name: CursorsToPlan :many
SELECT c.trigger_id, c.version, c.floor_at, c.next_at, c.slot,
       t.project_id, t.workflow_id, t.active, t.paused, t.anchor, t.rules
FROM (
    SELECT * FROM cursors
    WHERE plan_at <= @now::timestamptz AND slot = ANY(@slots::smallint[])
    ORDER BY plan_at LIMIT @max_rows
) c
-- The LIMIT keeps this a look-up by key, whatever the table's statistics say.
CROSS JOIN LATERAL (SELECT * FROM triggers WHERE triggers.id = c.trigger_id LIMIT 1) t;

-- Moves cursors and stores the runs and missed records that the moves make. A cursor that
-- has moved since it was read, or that an edit holds, is left for the next pass. Term -1 is
-- an edit, which already holds its cursor.
-- name: CursorsMove :many
WITH fence AS (
    SELECT FROM leader l JOIN nodes n ON n.id = l.node_id WHERE l.term = @term FOR KEY SHARE OF n
), given AS (
    SELECT unnest(@trigger_ids::uuid[]) AS trigger_id, unnest(@versions::bigint[]) AS version,
           unnest(@floor_ats::timestamptz[]) AS floor_at, unnest(@next_ats::timestamptz[]) AS next_at,
           unnest(@plan_ats::timestamptz[]) AS plan_at
), held AS (
    SELECT given.* FROM given, LATERAL (
        SELECT FROM cursors c WHERE c.trigger_id = given.trigger_id AND c.version = given.version
        FOR NO KEY UPDATE SKIP LOCKED
    ) locked
    WHERE @term = -1 OR EXISTS (SELECT FROM fence)
), moved AS (
    UPDATE cursors
    SET version = cursors.version + 1, floor_at = held.floor_at,
        next_at = nullif(held.next_at, '0001-01-01Z'), plan_at = nullif(held.plan_at, '0001-01-01Z')
    FROM held WHERE cursors.trigger_id = held.trigger_id
    RETURNING cursors.trigger_id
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
    WHERE (r.trigger_id IN (SELECT trigger_id FROM moved)) IS TRUE
    ON CONFLICT DO NOTHING
), missed AS (
    INSERT INTO runs (id, trigger_id, workflow_id, scheduled_at, finished_at, count, project_id, state, error)
    SELECT m.id, m.trigger_id, m.workflow_id, m.scheduled_at, now(), m.count, m.project_id, 'missed', m.error
    FROM (
        SELECT unnest(@missed_ids::uuid[]) AS id, unnest(@missed_trigger_ids::uuid[]) AS trigger_id,
               unnest(@missed_workflow_ids::uuid[]) AS workflow_id,
               unnest(@missed_scheduled_ats::timestamptz[]) AS scheduled_at, unnest(@missed_counts::bigint[]) AS count,
               unnest(@missed_project_ids::text[]) AS project_id, unnest(@missed_errors::text[]) AS error
    ) m
    WHERE (m.trigger_id IN (SELECT trigger_id FROM moved)) IS TRUE
)
SELECT trigger_id FROM moved;

-- name: CursorLock :one
SELECT version, floor_at, next_at, clock_timestamp()::timestamptz AS now
FROM cursors WHERE trigger_id = @trigger_id FOR NO KEY UPDATE;

-- Locks the cursors of the triggers that have a run which downtime has made too late.
-- name: CursorsLockExpired :many
SELECT c.trigger_id FROM cursors c
WHERE c.trigger_id = ANY(ARRAY(
    SELECT p.trigger_id FROM pending p JOIN slots s ON s.slot = p.slot
    WHERE s.slot = ANY(@slots::smallint[]) AND p.due_at > s.served_until AND p.expires_at < now()
))
ORDER BY c.trigger_id FOR NO KEY UPDATE;

-- Takes back the planned runs of triggers whose cursors the caller holds, if they have not
-- begun and are due after the given time, or else after their slot was last served. Each
-- cursor goes back to the first of them.
-- name: CursorsRewind :many
WITH taken AS (
    DELETE FROM pending p USING cursors c, slots s
    WHERE p.trigger_id = ANY(@trigger_ids::uuid[]) AND c.trigger_id = p.trigger_id AND s.slot = c.slot
      AND p.node_id IS NULL AND p.attempts IS NULL AND p.occurrence > c.floor_at
      AND p.due_at > coalesce(sqlc.narg(due_after)::timestamptz, s.served_until)
    RETURNING p.trigger_id, p.occurrence
)
UPDATE cursors
SET version = cursors.version + 1, next_at = back.occurrence, plan_at = back.occurrence
FROM (SELECT trigger_id, min(occurrence) AS occurrence FROM taken GROUP BY trigger_id) back
WHERE cursors.trigger_id = back.trigger_id
RETURNING cursors.version, cursors.next_at;

-- name: CursorsLag :one
SELECT greatest(now() - min(plan_at), '0')::interval FROM cursors WHERE plan_at IS NOT NULL;
