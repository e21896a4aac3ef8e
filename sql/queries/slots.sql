-- Every statement that changes several slots locks them in order, so none can deadlock.

-- Makes the node's wishes match what etcd gave it. It goes on wanting a slot that it owns until
-- another node does, so an etcd that forgets everything takes nothing away.
-- name: SlotsWant :execrows
WITH fence AS (SELECT FROM nodes WHERE id = @node_id::bigint FOR KEY SHARE)
UPDATE slots SET wanted_by = CASE WHEN slot = ANY(@slots::smallint[]) THEN @node_id::bigint END
WHERE slot = ANY(ARRAY(
    SELECT s.slot FROM slots s
    WHERE CASE WHEN s.slot = ANY(@slots::smallint[]) THEN s.wanted_by IS DISTINCT FROM @node_id::bigint
               ELSE s.wanted_by = @node_id::bigint AND s.node_id IS DISTINCT FROM @node_id::bigint END
      AND EXISTS (SELECT FROM fence)
    ORDER BY s.slot FOR UPDATE
));

-- A handover that takes under a second is not downtime.
-- name: SlotsTake :many
WITH fence AS (SELECT FROM nodes WHERE id = @node_id::bigint FOR KEY SHARE)
UPDATE slots
SET node_id = @node_id::bigint, taken_at = now(),
    resumed_at = CASE WHEN served_until < now() - interval '1 second' THEN now() ELSE resumed_at END
WHERE slot = ANY(ARRAY(
    SELECT s.slot FROM slots s
    WHERE s.node_id IS NULL AND s.wanted_by = @node_id::bigint AND EXISTS (SELECT FROM fence)
    ORDER BY s.slot LIMIT @max_rows FOR UPDATE
))
RETURNING slot, served_until, resumed_at;

-- Gives up slots, and the claims in them except those to keep.
-- name: SlotsRelease :exec
WITH fence AS (
    SELECT FROM nodes n WHERE n.id = @node_id::bigint AND n.epoch = @epoch FOR KEY SHARE
), unclaimed AS (
    UPDATE pending p SET node_id = NULL
    WHERE p.node_id = @node_id::bigint AND p.slot = ANY(@slots::smallint[]) AND EXISTS (SELECT FROM fence)
      AND (p.id, p.turn) NOT IN (SELECT unnest(@keep_ids::uuid[]), unnest(@keep_turns::integer[]))
)
UPDATE slots SET node_id = NULL, served_until = @served_until
WHERE slot = ANY(ARRAY(
    SELECT s.slot FROM slots s
    WHERE s.node_id = @node_id::bigint AND s.slot = ANY(@slots::smallint[]) AND EXISTS (SELECT FROM fence)
    ORDER BY s.slot FOR UPDATE
));

-- name: SlotsVacate :exec
UPDATE slots
SET served_until = CASE WHEN node_id = @node_id::bigint THEN @served_until ELSE served_until END,
    node_id = nullif(node_id, @node_id::bigint), wanted_by = nullif(wanted_by, @node_id::bigint)
WHERE slot = ANY(ARRAY(
    SELECT s.slot FROM slots s WHERE @node_id::bigint IN (s.node_id, s.wanted_by) ORDER BY s.slot FOR UPDATE
));

-- The slots to plan for, each with the end of the last downtime: its own or the leader's.
-- name: SlotsServed :many
SELECT v.slot, greatest(v.resumed_at, l.taken_at, n.steady_since)::timestamptz AS resumed_at
FROM served_slots v, leader l JOIN nodes n ON n.id = l.node_id
WHERE l.term = @term;
