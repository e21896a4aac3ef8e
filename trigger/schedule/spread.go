package schedule

import (
	"math/rand/v2"
	"time"
)

// defaultSpreadSeconds spreads the forms that name no second over their minute.
const defaultSpreadSeconds = 60

// Due returns when an occurrence should start: the occurrence plus a number of
// whole seconds that the seed decides. A delay that would reach the next occurrence,
// pass endAt or leave the window wraps round within the room there is, so that
// triggers stay apart. A pinned form returns the occurrence.
func (s *Schedule) Due(occurrence time.Time, seed uint64) time.Time {
	if s.spreadSeconds == 0 {
		return occurrence
	}
	at, delay := occurrence.UnixMilli(), int64(mix(seed)%s.spreadSeconds)
	limit := min(at+delay*millisPerSecond+1, s.to)
	if s.window != nil {
		limit = s.window.closes(at, limit)
	}
	if next, ok := s.first(at+1, limit); ok {
		limit = next
	}
	room := max(1, ceilDiv(limit-at, millisPerSecond))
	return occurrence.Add(time.Duration(delay%room) * time.Second)
}

// Spread returns the most that [Schedule.Due] adds to an occurrence.
func (s *Schedule) Spread() time.Duration {
	if s.spreadSeconds == 0 {
		return 0
	}
	return time.Duration(s.spreadSeconds-1) * time.Second
}

// mix scatters seeds that follow a pattern. PCG is a fixed algorithm, so every
// node and every build gets the same answer.
func mix(seed uint64) uint32 { return uint32(rand.NewPCG(seed, seed).Uint64() >> 32) }
