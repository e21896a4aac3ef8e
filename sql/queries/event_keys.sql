-- name: EventKeyGet :one
SELECT run_id, data_hash FROM event_keys WHERE trigger_id = @trigger_id AND key_hash = @key_hash;

-- name: EventKeyPrune :execrows
DELETE FROM event_keys WHERE (trigger_id, key_hash) IN (
    SELECT k.trigger_id, k.key_hash FROM event_keys k WHERE k.created_at < now() - @age::interval LIMIT @max_rows
);
