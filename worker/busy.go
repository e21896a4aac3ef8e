package worker

import (
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/trigger"
)

// begun is a run that is in the way of later ones: queued in the pool, running here or on an
// earlier owner, or waiting in Postgres for its completion or its retry.
type begun struct {
	id       uuid.UUID
	since    time.Time
	key      trigger.OrderKey
	retrying bool
	// keyUnknown is set on an inherited run until its worker has written its key.
	keyUnknown bool
}

// busy is a lane's begun runs, with counts of those that are retrying and whose key is unknown.
type busy struct {
	runs                 map[uuid.UUID]begun
	retrying, keyUnknown int
}

func (s *busy) put(b begun) {
	if s.remove(b.id); s.runs == nil {
		s.runs = map[uuid.UUID]begun{}
	}
	s.runs[b.id] = b
	s.count(b, 1)
}

func (s *busy) remove(id uuid.UUID) {
	s.count(s.runs[id], -1)
	delete(s.runs, id)
}

func (s *busy) count(b begun, step int) {
	if b.retrying {
		s.retrying += step
	}
	if b.keyUnknown {
		s.keyUnknown += step
	}
}

func (s *busy) oldest() (first begun, found bool) {
	for _, b := range s.runs {
		if !found || b.since.Before(first.since) {
			first, found = b, true
		}
	}
	return first, found
}
