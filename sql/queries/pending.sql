-- The size of pending swings too fast for its statistics. So sets are matched with
-- "= ANY(ARRAY(...))" and "(x IN (...)) IS TRUE", which become look-ups by key and by hash
-- whatever the estimates, where a join could become quadratic.

-- name: PendingEarliest :many
SELECT ready_at FROM pending
WHERE node_id IS NULL AND parked_on IS NULL AND slot = ANY(@slots::smallint[])
  AND (ready_at, id) >= (@ready_from::timestamptz, @from_id::uuid) AND ready_at <= @ready_by
ORDER BY ready_at LIMIT 1;

-- name: PendingClaim :many
WITH fence AS (SELECT FROM nodes n WHERE n.id = @node_id::bigint AND n.epoch = @epoch FOR KEY SHARE)
UPDATE pending SET node_id = @node_id::bigint
WHERE id = ANY(ARRAY(
    SELECT p.id FROM pending p
    WHERE p.node_id IS NULL AND p.parked_on IS NULL AND p.slot = ANY(@slots::smallint[])
      AND (p.ready_at, p.id) >= (@ready_from::timestamptz, @from_id::uuid) AND p.ready_at <= @ready_by
      AND EXISTS (SELECT FROM fence)
    ORDER BY p.ready_at, p.id LIMIT @max_rows FOR UPDATE SKIP LOCKED
))
RETURNING id, trigger_id, project_id, due_at, ready_at, attempts;

-- name: PendingClaimParked :many
WITH fence AS (SELECT FROM nodes n WHERE n.id = @node_id::bigint AND n.epoch = @epoch FOR KEY SHARE)
UPDATE pending SET node_id = @node_id::bigint, parked_on = NULL
WHERE id = ANY(ARRAY(
    SELECT p.id FROM pending p
    WHERE p.parked_on = @parked_on::uuid AND p.slot = ANY(@slots::smallint[]) AND EXISTS (SELECT FROM fence)
    ORDER BY p.ready_at, p.id LIMIT @max_rows FOR UPDATE
))
RETURNING id, trigger_id, project_id, due_at, ready_at, attempts;

-- name: PendingPark :exec
WITH fence AS (SELECT FROM nodes n WHERE n.id = @node_id::bigint AND n.epoch = @epoch FOR KEY SHARE)
UPDATE pending SET node_id = NULL, parked_on = @parked_on::uuid
WHERE id = ANY(@ids::uuid[]) AND node_id = @node_id::bigint AND EXISTS (SELECT FROM fence);

-- For each run, its trigger's earlier runs that are not finished.
-- name: PendingAhead :many
SELECT p.id, ARRAY(SELECT q.id FROM pending q WHERE q.trigger_id = p.trigger_id AND q.id < p.id ORDER BY q.id LIMIT @max_rows)::uuid[] AS ahead
FROM pending p WHERE p.id = ANY(@ids::uuid[]);

-- name: PendingParkedOn :many
SELECT DISTINCT parked_on::uuid FROM pending WHERE parked_on IS NOT NULL AND slot = ANY(@slots::smallint[]);

-- The runs that a slot's new owner must count as in the way.
-- name: PendingBegun :many
SELECT id, trigger_id, coalesce((attempts -> 0 ->> 'startedAt')::timestamptz, running_since, now())::timestamptz AS since
FROM pending WHERE slot = ANY(@slots::smallint[]) AND (node_id IS NOT NULL OR attempts IS NOT NULL);

-- name: PendingWhereabouts :many
SELECT id, (node_id IS NOT NULL)::boolean AS claimed, ready_at FROM pending WHERE id = ANY(@ids::uuid[]);

-- name: PendingMarkRunning :exec
WITH fence AS (SELECT FROM nodes n WHERE n.id = @node_id::bigint FOR KEY SHARE)
UPDATE pending SET running_since = (@sinces::timestamptz[])[array_position(@ids::uuid[], id)]
WHERE id = ANY(@ids::uuid[]) AND node_id = @node_id::bigint AND EXISTS (SELECT FROM fence);

-- Gives runs back until their next attempt. The count of attempts makes it safe to send
-- twice, although the run may have been claimed again in between.
-- name: PendingDefer :exec
WITH fence AS (SELECT FROM nodes n WHERE n.id = @node_id::bigint FOR KEY SHARE)
UPDATE pending p
SET node_id = NULL, running_since = NULL, attempts = given.attempts::jsonb, ready_at = greatest(given.ready_at, now())
FROM (
    SELECT unnest(@ids::uuid[]) AS id, unnest(@attempts::text[]) AS attempts, unnest(@ready_ats::timestamptz[]) AS ready_at
) given
WHERE p.id = ANY(@ids::uuid[]) AND p.id = given.id AND p.node_id = @node_id::bigint AND EXISTS (SELECT FROM fence)
  AND coalesce(jsonb_array_length(p.attempts), 0) < jsonb_array_length(given.attempts::jsonb);

-- Moves finished runs to the log, and their failed events to the dead letters. Only a run
-- that is still pending is logged, so this too is safe to send twice.
-- name: PendingSettle :exec
WITH fence AS (
    SELECT FROM nodes n WHERE n.id = @node_id::bigint FOR KEY SHARE
), gone AS (
    DELETE FROM pending p
    WHERE p.id = ANY(@ids::uuid[]) AND p.node_id = @node_id::bigint AND EXISTS (SELECT FROM fence)
    RETURNING p.id
), dead AS (
    INSERT INTO dead_letters (id, run_id, trigger_id, workflow_id, created_at, project_id, error, event)
    SELECT d.id, d.run_id, d.trigger_id, nullif(d.workflow_id, '00000000-0000-0000-0000-000000000000'),
           d.created_at, d.project_id, d.error, d.event
    FROM (
        SELECT unnest(@dead_ids::uuid[]) AS id, unnest(@dead_run_ids::uuid[]) AS run_id,
               unnest(@dead_trigger_ids::uuid[]) AS trigger_id, unnest(@dead_workflow_ids::uuid[]) AS workflow_id,
               unnest(@dead_created_ats::timestamptz[]) AS created_at, unnest(@dead_project_ids::text[]) AS project_id,
               unnest(@dead_errors::text[]) AS error, unnest(@dead_events::bytea[]) AS event
    ) d
    WHERE (d.run_id IN (SELECT id FROM gone)) IS TRUE
)
INSERT INTO runs (id, trigger_id, workflow_id, scheduled_at, finished_at, output_cut, project_id, state, error, attempts, input, output)
SELECT r.id, r.trigger_id, nullif(r.workflow_id, '00000000-0000-0000-0000-000000000000'), r.scheduled_at, r.finished_at,
       r.output_cut, r.project_id, r.state, r.error, r.attempts, r.input, r.output
FROM (
    SELECT unnest(@ids::uuid[]) AS id, unnest(@trigger_ids::uuid[]) AS trigger_id, unnest(@workflow_ids::uuid[]) AS workflow_id,
           unnest(@scheduled_ats::timestamptz[]) AS scheduled_at, unnest(@finished_ats::timestamptz[]) AS finished_at,
           unnest(@output_cuts::boolean[]) AS output_cut, unnest(@project_ids::text[]) AS project_id,
           unnest(@states::text[]) AS state, unnest(@errors::text[]) AS error, unnest(@attempts::bytea[]) AS attempts,
           unnest(@inputs::bytea[]) AS input, unnest(@outputs::bytea[]) AS output
) r
WHERE (r.id IN (SELECT id FROM gone)) IS TRUE;

-- Frees the claims of a node that is gone, and records the attempts that it had under way.
-- name: PendingOrphan :exec
UPDATE pending
SET node_id = NULL, running_since = NULL,
    attempts = CASE WHEN running_since IS NULL THEN attempts ELSE coalesce(attempts, '[]') || jsonb_build_object(
        'worker', @worker::text, 'interrupted', true, 'error', 'the worker stopped during the attempt',
        'startedAt', to_char(running_since AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')
    ) END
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

-- Removes a deleted trigger's unclaimed runs, and logs those that had come due.
-- name: PendingCancel :exec
WITH gone AS (DELETE FROM pending p WHERE p.trigger_id = @trigger_id AND p.node_id IS NULL RETURNING p.*)
INSERT INTO runs (id, trigger_id, workflow_id, scheduled_at, finished_at, project_id, state, error, attempts)
SELECT id, trigger_id, sqlc.narg(workflow_id)::uuid, due_at, now(), project_id, 'cancelled', @error::text,
       convert_to(attempts::text, 'UTF8')
FROM gone WHERE due_at <= now();

-- name: PendingList :many
SELECT p.id, p.trigger_id, p.project_id, p.due_at, p.ready_at, p.running_since, p.attempts, t.workflow_id, n.name AS worker
FROM pending p
LEFT JOIN triggers t ON t.id = p.trigger_id
LEFT JOIN nodes n ON n.id = p.node_id
WHERE p.id >= @from_id AND p.id < @before_id
  AND (@project_id::text = '' OR p.project_id = @project_id)
  AND (sqlc.narg(trigger_id)::uuid IS NULL OR p.trigger_id = sqlc.narg(trigger_id))
  AND (sqlc.narg(workflow_id)::uuid IS NULL OR t.workflow_id = sqlc.narg(workflow_id))
  AND (@state::text = '' OR @state = CASE
      WHEN p.running_since IS NOT NULL THEN 'running' WHEN p.attempts IS NOT NULL THEN 'retrying' ELSE 'scheduled' END)
ORDER BY p.id DESC LIMIT @max_rows;

-- name: PendingBacklog :one
SELECT count(*) AS runs, coalesce(now() - min(ready_at), '0')::interval AS oldest
FROM pending WHERE ready_at <= now() AND running_since IS NULL;

-- name: PendingWake :exec
NOTIFY belfry_wake;
