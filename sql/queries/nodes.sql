-- name: NodeInsert :one
INSERT INTO nodes (name, role, version, ops_addresses, offered, sealing_key)
VALUES (@name, @role, @version, @ops_addresses, (@offered::text)::jsonb, @sealing_key) RETURNING id;

-- A heartbeat does not wait for the disk. Losing one in a crash only makes the node look
-- older, and nobody is removed until the remover has been steady for a while itself.
-- name: NodeBeat :one
UPDATE nodes
SET heartbeat_at = now(),
    steady_since = CASE WHEN heartbeat_at <= now() - @lapse::interval THEN now() ELSE steady_since END
WHERE id = @id AND set_config('synchronous_commit', 'off', true) = 'off'
RETURNING clock_timestamp()::timestamptz AS now,
          coalesce((SELECT l.term FROM leader l WHERE l.node_id = nodes.id), 0)::bigint AS term;

-- name: NodeList :many
SELECT n.id, n.name, n.role, n.version, n.ops_addresses, n.offered, n.started_at,
       (now() - n.heartbeat_at)::interval AS silence, (now() - n.steady_since)::interval AS steadiness,
       EXISTS (SELECT FROM leader l WHERE l.node_id = n.id) AS leads,
       ARRAY(SELECT s.slot FROM slots s WHERE s.node_id = n.id)::smallint[] AS slots
FROM nodes n ORDER BY n.name, n.id;

-- name: NodeRaiseEpoch :exec
UPDATE nodes SET epoch = @epoch WHERE id = @id AND epoch < @epoch;

-- A frozen process can hold locks for as long as Postgres waits to send it a reply.
-- name: NodeDisconnect :exec
SELECT pg_terminate_backend(a.pid) FROM pg_catalog.pg_stat_activity a JOIN nodes n ON n.backend = a.application_name
WHERE n.id = @id AND n.heartbeat_at <= now() - @silence::interval
  AND a.usename = current_user AND a.backend_xid IS NOT NULL AND a.pid <> pg_backend_pid();

-- name: NodeDelete :one
DELETE FROM nodes WHERE id = @id AND heartbeat_at <= clock_timestamp() - @silence::interval RETURNING name, heartbeat_at;

-- What a worker must learn before it may go on starting runs.
-- name: NodeNews :one
SELECT pg_current_snapshot()::text AS snapshot,
       changed_since(@since::text)::uuid[] AS changed,
       ARRAY(SELECT s.slot FROM slots s WHERE s.node_id = n.id)::smallint[] AS owned,
       ARRAY(SELECT s.slot FROM slots s WHERE s.node_id = n.id AND s.wanted_by <> n.id)::smallint[] AS wanted,
       EXISTS (SELECT FROM slots s WHERE s.node_id = n.id AND s.taken_at < n.steady_since) AS lapsed,
       EXISTS (SELECT FROM slots s WHERE s.node_id IS NULL AND s.wanted_by = n.id) AS offered,
       (
           SELECT coalesce(min(a.xact_start), now()) FROM pg_catalog.pg_stat_activity a
           WHERE a.datname = current_database() AND a.application_name LIKE 'belfry-%' AND a.backend_xid IS NOT NULL
       )::timestamptz AS writing_since
FROM nodes n WHERE n.id = @id;
