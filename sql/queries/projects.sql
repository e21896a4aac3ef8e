-- name: ProjectInsert :one
INSERT INTO projects (id, name) VALUES (@id, @name) RETURNING *;

-- name: ProjectGet :one
SELECT * FROM projects WHERE id = @id;

-- name: ProjectList :many
SELECT * FROM projects
WHERE id > @after::text AND (@only_id::text = '' OR id = @only_id)
ORDER BY id LIMIT @max_rows;

-- name: ProjectRename :one
UPDATE projects SET name = @name WHERE id = @id RETURNING *;
