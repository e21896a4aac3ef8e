-- name: LeaderTake :execrows
UPDATE leader SET term = term + 1, node_id = @node_id::bigint, taken_at = now()
WHERE node_id IS DISTINCT FROM @node_id::bigint;
