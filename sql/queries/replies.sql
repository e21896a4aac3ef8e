-- The update changes nothing; it makes a second request wait for the first and read its row.
-- name: ReplyReserve :one
INSERT INTO replies (key_hash, request_hash) VALUES (@key_hash, @request_hash)
ON CONFLICT (key_hash) DO UPDATE SET created_at = replies.created_at
RETURNING request_hash, sealed_reply;

-- name: ReplyStore :exec
UPDATE replies SET sealed_reply = @sealed_reply WHERE key_hash = @key_hash;

-- name: ReplyPrune :execrows
DELETE FROM replies WHERE key_hash = ANY(ARRAY(
    SELECT r.key_hash FROM replies r WHERE r.created_at < now() - @age::interval LIMIT @max_rows
));
