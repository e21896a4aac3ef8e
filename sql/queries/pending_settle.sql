-- How runs make progress and leave pending.

-- name: PendingMarkRunning :exec
WITH fence AS (SELECT FROM nodes n WHERE n.id = @node_id::bigint FOR KEY SHARE)
UPDATE pending
SET running_since = (@sinces::timestamptz[])[array_position(@ids::uuid[], id)],
    order_key = (@order_keys::bigint[])[array_position(@ids::uuid[], id)]
WHERE id = ANY(@ids::uuid[]) AND node_id = @node_id::bigint AND EXISTS (SELECT FROM fence);

-- Gives runs back until their next attempt or their completion, or at once if a request has
-- come meanwhile. The turn makes it safe to send twice, although a run may have been claimed
-- again in between.
-- name: PendingDefer :exec
WITH fence AS (SELECT FROM nodes n WHERE n.id = @node_id::bigint FOR KEY SHARE)
UPDATE pending p
SET node_id = NULL, running_since = NULL, turn = p.turn + 1,
    attempts = given.attempts::jsonb, awaiting = given.awaiting, order_key = given.order_key,
    completion = CASE WHEN given.awaiting THEN p.completion END,
    ready_at = CASE WHEN p.stop_reason IS NOT NULL OR given.awaiting AND p.completion IS NOT NULL THEN now()
                    ELSE greatest(given.ready_at, now()) END
FROM (
    SELECT unnest(@ids::uuid[]) AS id, unnest(@turns::integer[]) AS turn, unnest(@attempts::text[]) AS attempts,
           unnest(@ready_ats::timestamptz[]) AS ready_at, unnest(@awaitings::boolean[]) AS awaiting,
           unnest(@order_keys::bigint[]) AS order_key
) given
WHERE p.id = ANY(@ids::uuid[]) AND p.id = given.id AND p.turn = given.turn
  AND p.node_id = @node_id::bigint AND EXISTS (SELECT FROM fence);

-- Moves finished runs to the log, and the events of failed ones to the dead letters. Only a
-- run that is still pending is logged, so this too is safe to send twice.
-- name: PendingSettle :exec
WITH fence AS (
    SELECT FROM nodes n WHERE n.id = @node_id::bigint FOR KEY SHARE
), gone AS (
    DELETE FROM pending p
    WHERE p.id = ANY(@ids::uuid[]) AND p.node_id = @node_id::bigint AND EXISTS (SELECT FROM fence)
    RETURNING p.id
), logged AS (
    INSERT INTO runs (id, trigger_id, workflow_id, scheduled_at, finished_at, output_cut, project_id, state, error,
                      started_by, attempts, event_id, data, output)
    SELECT p.id, p.trigger_id, nullif(r.workflow_id, '00000000-0000-0000-0000-000000000000'), p.due_at, r.finished_at,
           r.output_cut, p.project_id, r.state, r.error, p.started_by, r.attempts, p.event_id,
           coalesce(p.data, r.payload, CASE WHEN r.state = 'failed' THEN
               coalesce((SELECT t.payload FROM triggers t WHERE t.id = p.trigger_id), 'null') END),
           r.output
    FROM (
        SELECT unnest(@ids::uuid[]) AS id, unnest(@workflow_ids::uuid[]) AS workflow_id,
               unnest(@finished_ats::timestamptz[]) AS finished_at, unnest(@output_cuts::boolean[]) AS output_cut,
               unnest(@states::text[]) AS state, unnest(@errors::text[]) AS error, unnest(@attempts::bytea[]) AS attempts,
               unnest(@payloads::bytea[]) AS payload, unnest(@outputs::bytea[]) AS output
    ) r
    CROSS JOIN LATERAL (SELECT * FROM pending WHERE pending.id = r.id LIMIT 1) p
    WHERE (r.id IN (SELECT id FROM gone)) IS TRUE
    RETURNING id, trigger_id, workflow_id, scheduled_at, finished_at, project_id, state, error, event_id,
              CASE WHEN state = 'failed' THEN data END AS data
)
INSERT INTO dead_letters (id, run_id, trigger_id, workflow_id, scheduled_at, created_at, project_id, error, event_id, data)
SELECT (@letter_ids::uuid[])[array_position(@failed_ids::uuid[], id)], id, trigger_id, workflow_id, scheduled_at, finished_at,
       project_id, error, coalesce(event_id, id::text), data
FROM logged WHERE state = 'failed';

-- Frees the claims of a node that is gone, and records the attempts that it had under way. One
-- that already has its completion is not made again. Any run that was ready may have started.
-- name: PendingOrphan :exec
UPDATE pending
SET node_id = NULL, running_since = NULL, awaiting = awaiting OR completion IS NOT NULL,
    turn = turn + (ready_at <= now())::integer,
    attempts = CASE WHEN awaiting OR running_since IS NULL AND completion IS NULL THEN attempts ELSE
        coalesce(attempts, '[]') || (
            jsonb_build_object(
                'worker', @worker::text,
                'startedAt', to_char(coalesce(running_since, ready_at) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')
            ) || CASE WHEN completion IS NULL THEN '{"interrupted": true, "error": "the worker stopped during the attempt"}' ELSE '{}' END::jsonb
        )
    END
WHERE node_id = @node_id::bigint;

-- Logs as missed the too-late runs that a rewind leaves, because an edit during the downtime
-- put them under their cursor's floor.
-- name: PendingExpire :exec
WITH gone AS (
    DELETE FROM pending p USING slots s
    WHERE p.trigger_id = ANY(@trigger_ids::uuid[]) AND s.slot = p.slot
      AND p.node_id IS NULL AND p.attempts IS NULL AND p.due_at > s.served_until AND p.expires_at < now()
    RETURNING p.id, p.trigger_id, p.project_id, p.due_at
)
INSERT INTO runs (id, trigger_id, workflow_id, scheduled_at, finished_at, count, project_id, state, error)
SELECT (array_agg(gone.id ORDER BY gone.id))[1], gone.trigger_id,
       (SELECT t.workflow_id FROM triggers t WHERE t.id = gone.trigger_id),
       min(gone.due_at), now(), count(*), gone.project_id, 'missed', @error::text
FROM gone GROUP BY gone.trigger_id, gone.project_id;

-- Cancels unclaimed runs of a trigger: one, or those that are not waiting for a completion.
-- An occurrence that had not come due leaves no record.
-- name: PendingCancel :execrows
WITH gone AS (
    DELETE FROM pending WHERE node_id IS NULL AND id = ANY(ARRAY(
        SELECT p.id FROM pending p
        WHERE p.trigger_id = @trigger_id AND p.node_id IS NULL
          AND (sqlc.narg(id)::uuid IS NULL AND NOT p.awaiting OR p.id = sqlc.narg(id))
        LIMIT @max_rows
    ))
    RETURNING *
)
INSERT INTO runs (id, trigger_id, workflow_id, scheduled_at, finished_at, project_id, state, error, started_by, attempts, event_id, data)
SELECT id, trigger_id, (SELECT t.workflow_id FROM triggers t WHERE t.id = @trigger_id), due_at, now(), project_id, 'cancelled',
       @error::text, started_by, convert_to(attempts::text, 'UTF8'), event_id, data
FROM gone WHERE due_at <= now() OR occurrence IS NULL;

-- name: PendingStop :one
UPDATE pending SET stop_reason = coalesce(stop_reason, @reason::text), stop_at_once = stop_at_once OR @at_once::boolean
WHERE id = @id RETURNING trigger_id;

-- Stores the completion of one attempt, while that is under way or awaited, unless it has one.
-- name: PendingComplete :execrows
WITH completed AS (
    UPDATE pending SET completion = @completion, ready_at = CASE WHEN awaiting THEN least(ready_at, now()) ELSE ready_at END
    WHERE pending.id = @id AND completion IS NULL AND stop_reason IS NULL
      AND coalesce(jsonb_array_length(attempts), 0) + (NOT awaiting)::integer = @attempt::integer
    RETURNING pending.id
)
INSERT INTO changes (subject_id) SELECT completed.id FROM completed;

-- Returns an attempt's completion, and stores the given one if none has come. So of a
-- completion and a time-out exactly one wins.
-- name: PendingResolve :one
UPDATE pending SET completion = coalesce(completion, @otherwise::bytea)
WHERE id = @id AND node_id = @node_id::bigint RETURNING completion;
