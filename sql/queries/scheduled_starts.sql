-- The update changes nothing; it makes a repeat wait for the first request and read its row.
-- name: StartInsert :one
INSERT INTO scheduled_starts (id, trigger_id, run_id, started_by, version, start_at, created_at, slot, stage,
                              project_id, reference, key_hash, request_hash, data)
VALUES ($1, $2, $3, $4, 1, $5, $6, $7, 'waiting', $8, $9, $10, $11, $12)
ON CONFLICT ON CONSTRAINT one_start_for_a_key DO UPDATE SET version = scheduled_starts.version
RETURNING id, request_hash;

-- name: StartLock :exec
SELECT FROM scheduled_starts WHERE id = @id FOR UPDATE;

-- name: StartList :many
SELECT * FROM starts
WHERE id >= @from_id AND id < @before_id
  AND (@project_id::text = '' OR project_id = @project_id)
  AND (sqlc.narg(trigger_id)::uuid IS NULL OR trigger_id = sqlc.narg(trigger_id))
  AND (sqlc.narg(started_by)::uuid IS NULL OR started_by = sqlc.narg(started_by))
  AND (@reference::text = '' OR reference = @reference)
  AND (@state::text = '' OR state = @state)
ORDER BY id DESC LIMIT @max_rows;

-- Changes a locked start, unless its run has begun. Deleting the run is what settles the race
-- with a worker's claim.
-- name: StartChange :execrows
WITH unqueued AS (
    DELETE FROM pending p
    WHERE p.id = (SELECT s.run_id FROM scheduled_starts s WHERE s.id = @id) AND p.node_id IS NULL AND p.turn = 0
    RETURNING p.id
)
UPDATE scheduled_starts SET version = version + 1, stage = @stage, start_at = @start_at, run_id = @run_id
WHERE scheduled_starts.id = @id AND (stage = 'waiting' OR EXISTS (SELECT FROM unqueued));

-- Moves the starts that are due by a time into pending: all of them, or one.
-- name: StartsQueue :many
WITH queued AS (
    UPDATE scheduled_starts SET stage = 'queued'
    WHERE id = ANY(ARRAY(
        SELECT s.id FROM scheduled_starts s
        WHERE s.stage = 'waiting' AND s.start_at <= @due_by AND (sqlc.narg(id)::uuid IS NULL OR s.id = sqlc.narg(id))
        ORDER BY s.start_at LIMIT @max_rows FOR UPDATE SKIP LOCKED
    ))
    RETURNING *
)
INSERT INTO pending (id, trigger_id, due_at, ready_at, slot, kind, project_id, event_id, data, started_by)
SELECT run_id, trigger_id, start_at, greatest(start_at, now()), slot, @kind::smallint, project_id, id::text, data, started_by FROM queued
RETURNING slot, ready_at;

-- name: StartsCancel :exec
UPDATE scheduled_starts SET version = version + 1, stage = 'cancelled'
WHERE id IN (SELECT s.id FROM starts s WHERE s.trigger_id = @trigger_id AND s.state = 'scheduled') AND stage <> 'cancelled';

-- name: StartsPrune :execrows
DELETE FROM scheduled_starts WHERE id = ANY(ARRAY(
    SELECT s.id FROM scheduled_starts s
    WHERE s.stage <> 'waiting' AND s.start_at < now() - @age::interval AND s.created_at < now() - @age::interval
      AND NOT EXISTS (SELECT FROM pending p WHERE p.id = s.run_id)
      AND NOT EXISTS (SELECT FROM runs r WHERE r.trigger_id = s.trigger_id AND r.id = s.run_id AND r.logged_at > now() - @age::interval)
    LIMIT @max_rows
));
