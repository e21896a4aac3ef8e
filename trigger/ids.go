package trigger

import (
	"encoding/binary"
	"time"

	"github.com/google/uuid"
)

// IDAt returns the UUIDv7 that has the time at and the other bits of from, so that runs and
// dead letters sort by time. With uuid.Nil it is the least id of that millisecond.
func IDAt(at time.Time, from uuid.UUID) uuid.UUID {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:], uint64(min(max(at.UnixMilli(), 0), 1<<48-1))<<16)
	copy(id[6:], from[6:])
	return id
}

// TimeOf returns the time in an id.
func TimeOf(id uuid.UUID) time.Time {
	return time.UnixMilli(int64(binary.BigEndian.Uint64(id[:]) >> 16)).UTC()
}

// OccurrenceID is the id of the run that a trigger has due at a time. An occurrence has this
// one id however often it is planned.
func OccurrenceID(triggerID uuid.UUID, due time.Time) uuid.UUID { return IDAt(due, triggerID) }

// Sequence makes ids that sort in the order in which they were made, also within a millisecond.
type Sequence struct {
	milli int64
	count uint16
}

// Next returns an id for a time, with the last 64 bits of random.
func (s *Sequence) Next(at time.Time, random uuid.UUID) uuid.UUID {
	const perMilli = 1 << 12
	if s.count++; at.UnixMilli() > s.milli || s.count == perMilli {
		s.milli, s.count = max(at.UnixMilli(), s.milli+1), 0
	}
	id := IDAt(time.UnixMilli(s.milli), random)
	binary.BigEndian.PutUint16(id[6:], 0x7000|s.count)
	return id
}
