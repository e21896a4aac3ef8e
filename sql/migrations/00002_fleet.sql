-- Who may act. docs/architecture.md has the protocol.

-- +goose Up

-- One row for each life of a process. Deleting the row fences that life for good.
CREATE TABLE nodes (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name          text NOT NULL,
    role          text NOT NULL,
    version       text NOT NULL,
    ops_addresses text[] NOT NULL,
    -- The application_name of the process's connections.
    backend       text NOT NULL DEFAULT current_setting('application_name'),
    -- A worker raises it to void its own claims that may still be on their way.
    epoch         bigint NOT NULL DEFAULT 0,
    started_at    timestamptz NOT NULL DEFAULT now(),
    heartbeat_at  timestamptz NOT NULL DEFAULT now(),
    -- The start of the present run of heartbeats without a lapse.
    steady_since  timestamptz NOT NULL DEFAULT now(),
    -- This makes epoch a key column, so that raising it waits for FOR KEY SHARE.
    CONSTRAINT epoch_is_a_key UNIQUE (id, epoch)
) WITH (fillfactor = 20);

CREATE TABLE leader (
    one      boolean PRIMARY KEY DEFAULT true CONSTRAINT one_leader CHECK (one),
    term     bigint NOT NULL,
    node_id  bigint REFERENCES nodes ON DELETE SET NULL,
    taken_at timestamptz NOT NULL
);
INSERT INTO leader (term, taken_at) VALUES (0, now());

CREATE TABLE slots (
    slot         smallint PRIMARY KEY,
    node_id      bigint,
    -- The worker that etcd gave the slot to, while it waits for the owner to let go.
    wanted_by    bigint,
    taken_at     timestamptz NOT NULL DEFAULT now(),
    -- Until when the last owner was able to start runs.
    served_until timestamptz NOT NULL DEFAULT now(),
    -- When the slot's last downtime ended.
    resumed_at   timestamptz NOT NULL DEFAULT now()
);
INSERT INTO slots (slot) SELECT generate_series(0, 255);

-- The slots whose owner is alive, and has not lapsed since it took them.
CREATE VIEW served_slots AS
SELECT s.slot, s.resumed_at
FROM slots s JOIN nodes n ON n.id = s.node_id
WHERE s.taken_at >= n.steady_since AND n.heartbeat_at > now() - interval '2 seconds';

-- The triggers whose runs a worker is holding back, for explain.
CREATE TABLE holds (
    node_id      bigint PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    target_down  uuid[] NOT NULL,
    rate_limited uuid[] NOT NULL
);
