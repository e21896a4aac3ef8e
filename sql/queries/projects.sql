-- name: ProjectInsert :one
INSERT INTO projects (id, name, min_interval_seconds) VALUES (@id, @name, @min_interval_seconds) RETURNING *;

-- name: ProjectGet :one
SELECT * FROM projects WHERE id = @id;

-- name: ProjectList :many
SELECT * FROM projects
WHERE id > @after::text AND (@only_id::text = '' OR id = @only_id)
ORDER BY id LIMIT @max_rows;

-- name: ProjectUpdate :one
UPDATE projects SET name = @name, min_interval_seconds = @min_interval_seconds WHERE id = @id RETURNING *;

-- name: ProjectIntervals :many
SELECT id, min_interval_seconds FROM projects WHERE id = ANY(@ids::text[]);
