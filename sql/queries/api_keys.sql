-- name: KeyInsert :exec
INSERT INTO api_keys (id, project_id, user_name, role, trigger_ids, secret_hash, created_at)
VALUES ($1, $2, $3, $4, $5, $6, $7);

-- name: KeyGet :one
SELECT * FROM api_keys WHERE id = @id;

-- name: KeyFind :one
SELECT * FROM api_keys WHERE secret_hash = @secret_hash;

-- name: KeyList :many
SELECT * FROM api_keys WHERE project_id = @project_id AND id > @after ORDER BY id LIMIT @max_rows;

-- name: KeyDelete :exec
DELETE FROM api_keys WHERE id = @id;
