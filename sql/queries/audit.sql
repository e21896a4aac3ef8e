-- name: AuditInsert :exec
INSERT INTO audit (id, key_id, project_id, user_name, action, subject_id, detail) VALUES ($1, $2, $3, $4, $5, $6, $7);

-- name: AuditList :many
SELECT * FROM audit
WHERE project_id = @project_id AND id >= @from_id AND id < @before_id AND (@subject_id::text = '' OR subject_id = @subject_id)
ORDER BY id DESC LIMIT @max_rows;
