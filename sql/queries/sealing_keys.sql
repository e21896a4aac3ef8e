-- name: SealingKeyLock :exec
SELECT pg_advisory_xact_lock(hashtext('belfry sealing keys'));

-- name: SealingKeyList :many
SELECT fingerprint FROM sealing_keys;

-- name: SealingKeyInsert :exec
INSERT INTO sealing_keys (fingerprint) VALUES (@fingerprint) ON CONFLICT DO NOTHING;
