-- name: ChangeInsert :exec
INSERT INTO changes (subject_id) VALUES (@subject_id);

-- name: ChangePrune :exec
DELETE FROM changes WHERE created_at < now() - @age::interval;
