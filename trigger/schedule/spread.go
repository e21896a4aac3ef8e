package schedule

import (
	"math/rand/v2"
	"time"
)

// defaultSpreadSeconds spreads the forms that name no second over their minute.
const defaultSpreadSeconds = 60

// Due returns when an occurrence should start: the occurrence plus a number of
// whole seconds that the seed decides, cut short where it would reach the next
// occurrence. A pinned form returns the occurrence.
func (s *Schedule) Due(occurrence time.Time, seed uint64) time.Time {
	if s.spreadSeconds == 0 {
		return occurrence
	}
	delay := time.Duration(mix(seed)%s.spreadSeconds) * time.Second
	if next, ok := s.series.first(milliAfter(occurrence), milliAfter(occurrence.Add(delay))); ok {
		delay = (time.UnixMilli(next).Sub(occurrence) - 1).Truncate(time.Second)
	}
	return occurrence.Add(delay)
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
