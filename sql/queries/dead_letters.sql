-- name: DeadLetterList :many
SELECT * FROM dead_letters
WHERE id >= @from_id AND id < @before_id
  AND (@project_id::text = '' OR project_id = @project_id)
  AND (sqlc.narg(trigger_id)::uuid IS NULL OR trigger_id = sqlc.narg(trigger_id))
  AND (sqlc.narg(workflow_id)::uuid IS NULL OR workflow_id = sqlc.narg(workflow_id))
ORDER BY id DESC LIMIT @max_rows;
