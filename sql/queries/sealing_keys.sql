-- name: SealingKeyLock :exec
SELECT pg_advisory_xact_lock(hashtext('belfry sealing keys'));

-- name: SealingKeyList :many
SELECT fingerprint FROM sealing_keys;

-- name: SealingKeyInsert :exec
INSERT INTO sealing_keys (fingerprint) VALUES (@fingerprint) ON CONFLICT DO NOTHING;

-- A silent node counts until it is removed, since it may go on without joining anew.
-- name: SealingKeyState :one
SELECT (SELECT count(*) FROM sealing_keys) AS keys,
       ARRAY(SELECT k.fingerprint FROM sealing_keys k WHERE k.fingerprint <> @current::text)::text[] AS others,
       (NOT EXISTS (SELECT FROM nodes n WHERE n.sealing_key <> @current::text))::boolean AS agreed;

-- name: SealingKeyForget :many
DELETE FROM sealing_keys
WHERE fingerprint <> @current::text AND NOT EXISTS (SELECT FROM nodes n WHERE n.sealing_key <> @current::text)
RETURNING fingerprint;
