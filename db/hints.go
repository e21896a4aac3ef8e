package db

import (
	"context"
	"encoding/hex"

	"github.com/jackc/pgx/v5"

	"github.com/belfry/belfry/trigger"
)

// Hint tells workers what to look at now rather than at their next poll: a bit for each slot
// that has new runs, and one for the news. Polling is the guarantee; through PgBouncer in
// transaction mode no hint is heard.
type Hint [trigger.Slots/8 + 1]byte

const newsBit = trigger.Slots

// NewsHint is for edits, cancellations and slots that change hands.
var NewsHint = RunsHint(newsBit)

// RunsHint is for runs that are ready in a slot.
func RunsHint(slot trigger.Slot) (h Hint) {
	h[slot/8] = 1 << (slot % 8)
	return h
}

// With returns the two hints as one.
func (h Hint) With(other Hint) Hint {
	for i := range h {
		h[i] |= other[i]
	}
	return h
}

// HasRuns reports whether the hint is about runs in a slot.
func (h Hint) HasRuns(slot trigger.Slot) bool { return h[slot/8]&(1<<(slot%8)) != 0 }

// HasNews reports whether the hint is about the news.
func (h Hint) HasNews() bool { return h.HasRuns(newsBit) }

// SendHint is a statement of its own, because commits that notify take turns.
func (s *Store) SendHint(ctx context.Context, h Hint) error {
	return wrap("wake workers", s.q.PendingWake(ctx, hex.EncodeToString(h[:])))
}

// Listen calls hear with every hint, until the connection fails.
func (s *Store) Listen(ctx context.Context, hear func(Hint)) error {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return wrap("listen", err)
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, "LISTEN belfry_wake"); err != nil {
		return wrap("listen", err)
	}
	for {
		notice, err := conn.WaitForNotification(ctx)
		if err != nil {
			return wrap("listen", err)
		}
		if bits, _ := hex.DecodeString(notice.Payload); len(bits) == len(Hint{}) {
			hear(Hint(bits))
		}
	}
}
