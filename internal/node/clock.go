package node

import (
	"sync/atomic"
	"time"
)

// Clock tells Postgres's time, which is the fleet's. It counts on from heartbeat replies with
// the monotonic clock, so a jump of this host's wall clock does not move it. It errs towards
// the past, by at most one round trip, so that nothing starts early.
type Clock struct {
	origin time.Time
	// offset is Postgres's time at origin, in Unix nanoseconds.
	offset atomic.Int64
	// recent holds the latest lower bounds on offset, newest last.
	recent []int64
}

// clockSamples is how many replies the estimate rests on: four seconds' worth, over which
// two clocks drift apart by far less than a millisecond.
const clockSamples = 16

// NewClock returns a clock that follows this host's until its first heartbeat.
func NewClock() *Clock {
	c := &Clock{origin: time.Now()}
	c.offset.Store(c.origin.UnixNano())
	return c
}

// Now returns the time in UTC.
func (c *Clock) Now() time.Time { return c.At(time.Now()) }

// At converts a reading of this host's clock.
func (c *Clock) At(local time.Time) time.Time {
	return time.Unix(0, c.offset.Load()+int64(local.Sub(c.origin))).UTC()
}

// observe takes a time that Postgres read between sent and received. It is for one goroutine.
func (c *Clock) observe(postgres, sent, received time.Time) {
	least := postgres.UnixNano() - int64(received.Sub(c.origin))
	most := postgres.UnixNano() - int64(sent.Sub(c.origin))
	c.recent = append(c.recent[max(0, len(c.recent)+1-clockSamples):], least)
	best := least
	for _, bound := range c.recent {
		// A bound that this reply contradicts is from before Postgres's clock was set back.
		if bound <= most {
			best = max(best, bound)
		}
	}
	c.offset.Store(best)
}
