-- How workers read pending. Its size swings too fast for its statistics, so sets are matched
-- with "= ANY(ARRAY(...))", "(x IN (...)) IS TRUE" and LATERAL, which become look-ups by key
-- and by hash whatever the estimates, where a join could become quadratic.

-- name: PendingEarliest :many
SELECT ready_at FROM pending
WHERE node_id IS NULL AND parked_on IS NULL AND slot = ANY(@slots::smallint[])
  AND (ready_at, id) >= (@ready_from::timestamptz, @from_id::uuid) AND ready_at <= @ready_by
  AND (trigger_id <> ALL(@except_triggers::uuid[]) OR attempts IS NOT NULL)
ORDER BY ready_at LIMIT 1;

-- In the three claims, data over the limit comes back empty, rather than NULL.
-- name: PendingClaim :many
WITH fence AS (SELECT FROM nodes n WHERE n.id = @node_id::bigint AND n.epoch = @epoch FOR KEY SHARE)
UPDATE pending SET node_id = @node_id::bigint
WHERE id = ANY(ARRAY(
    SELECT p.id FROM pending p
    WHERE p.node_id IS NULL AND p.parked_on IS NULL AND p.slot = ANY(@slots::smallint[])
      AND (p.ready_at, p.id) >= (@ready_from::timestamptz, @from_id::uuid) AND p.ready_at <= @ready_by
      AND (p.trigger_id <> ALL(@except_triggers::uuid[]) OR p.attempts IS NOT NULL) AND EXISTS (SELECT FROM fence)
    ORDER BY p.ready_at, p.id LIMIT @max_rows FOR UPDATE SKIP LOCKED
))
RETURNING id, trigger_id, kind, turn, due_at, ready_at, awaiting, order_key, attempts, stop_reason, event_id,
          (CASE WHEN octet_length(data) > @max_data::integer THEN '' ELSE data END)::bytea AS data,
          (SELECT cardinality(changed_since(@snapshot::text)) > 0)::boolean AS after_news;

-- name: PendingClaimParked :many
WITH fence AS (SELECT FROM nodes n WHERE n.id = @node_id::bigint AND n.epoch = @epoch FOR KEY SHARE)
UPDATE pending SET node_id = @node_id::bigint, parked_on = NULL
WHERE id = ANY(ARRAY(
    SELECT p.id FROM pending p
    WHERE p.parked_on = @parked_on::uuid AND p.slot = ANY(@slots::smallint[]) AND EXISTS (SELECT FROM fence)
    ORDER BY p.ready_at, p.id LIMIT @max_rows FOR UPDATE
))
RETURNING id, trigger_id, kind, turn, due_at, ready_at, awaiting, order_key, attempts, stop_reason, event_id,
          (CASE WHEN octet_length(data) > @max_data::integer THEN '' ELSE data END)::bytea AS data,
          (SELECT cardinality(changed_since(@snapshot::text)) > 0)::boolean AS after_news;

-- name: PendingClaimBacklog :many
WITH fence AS (SELECT FROM nodes n WHERE n.id = @node_id::bigint AND n.epoch = @epoch FOR KEY SHARE)
UPDATE pending SET node_id = @node_id::bigint, parked_on = NULL
WHERE id = ANY(ARRAY(
    SELECT p.id FROM pending p
    WHERE p.trigger_id = @trigger_id AND p.id > @after_id AND p.id < @before_id AND p.ready_at <= @ready_by
      AND p.node_id IS NULL AND p.attempts IS NULL AND EXISTS (SELECT FROM fence)
    ORDER BY p.trigger_id, p.id LIMIT @max_rows FOR UPDATE SKIP LOCKED
))
RETURNING id, trigger_id, kind, turn, due_at, ready_at, awaiting, order_key, attempts, stop_reason, event_id,
          (CASE WHEN octet_length(data) > @max_data::integer THEN '' ELSE data END)::bytea AS data,
          (SELECT cardinality(changed_since(@snapshot::text)) > 0)::boolean AS after_news;

-- name: PendingUnclaim :exec
WITH fence AS (SELECT FROM nodes n WHERE n.id = @node_id::bigint AND n.epoch = @epoch FOR KEY SHARE)
UPDATE pending SET node_id = NULL, parked_on = sqlc.narg(parked_on)::uuid
WHERE id = ANY(@ids::uuid[]) AND node_id = @node_id::bigint AND EXISTS (SELECT FROM fence);

-- name: PendingData :one
SELECT data FROM pending WHERE id = @id;

-- For each run that has any, its trigger's earlier runs that are not finished.
-- name: PendingAhead :many
SELECT p.id, ahead.first::uuid, ahead.count
FROM pending p CROSS JOIN LATERAL (
    SELECT (array_agg(q.id))[1] AS first, count(*) AS count
    FROM (SELECT id FROM pending WHERE pending.trigger_id = p.trigger_id AND pending.id < p.id ORDER BY id LIMIT @max_rows) q
) ahead
WHERE p.id = ANY(@ids::uuid[]) AND ahead.count > 0;

-- name: PendingParkedOn :many
SELECT DISTINCT parked_on::uuid FROM pending WHERE parked_on IS NOT NULL AND slot = ANY(@slots::smallint[]);

-- The runs that a slot's new owner must count as in the way.
-- name: PendingBegun :many
SELECT id, trigger_id, order_key, (node_id IS NULL AND NOT awaiting)::boolean AS retrying,
       coalesce((attempts -> 0 ->> 'startedAt')::timestamptz, running_since, now())::timestamptz AS since
FROM pending WHERE slot = ANY(@slots::smallint[]) AND (node_id IS NOT NULL OR attempts IS NOT NULL);

-- name: PendingWhereabouts :many
SELECT id, (node_id IS NOT NULL)::boolean AS claimed, (attempts IS NOT NULL)::boolean AS attempted, awaiting,
       ready_at, order_key, stop_reason, stop_at_once
FROM pending WHERE id = ANY(@ids::uuid[]);

-- name: PendingWake :exec
SELECT pg_notify('belfry_wake', @hint::text);
