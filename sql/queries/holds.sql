-- name: HoldsPut :exec
INSERT INTO holds (node_id, target_down, rate_limited)
SELECT n.id, coalesce(@target_down::uuid[], '{}'), coalesce(@rate_limited::uuid[], '{}') FROM nodes n WHERE n.id = @node_id
ON CONFLICT (node_id) DO UPDATE SET target_down = excluded.target_down, rate_limited = excluded.rate_limited;

-- name: HoldsOf :one
SELECT coalesce(bool_or(@trigger_id::uuid = ANY(target_down)), false)::boolean AS target_down,
       coalesce(bool_or(@trigger_id::uuid = ANY(rate_limited)), false)::boolean AS rate_limited
FROM holds;
