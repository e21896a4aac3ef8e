package trigger

import (
	"bytes"
	"testing"
	"time"

	"github.com/google/uuid"
)

func TestASequenceRisesWithinAMillisecondAndWhenTheClockStepsBack(t *testing.T) {
	var s Sequence
	var last uuid.UUID
	for i := range 10_000 {
		id := s.Next(epoch.Add(-time.Duration(i/5000)*time.Hour), uuid.New())
		if ahead := TimeOf(id).Sub(epoch); bytes.Compare(id[:], last[:]) <= 0 || id.Version() != 7 || ahead < 0 || ahead > 2*time.Millisecond {
			t.Fatalf("id %d is %v, after %v", i, id, last)
		}
		last = id
	}
	if at := TimeOf(s.Next(second(1), uuid.New())); !at.Equal(second(1)) {
		t.Errorf("a later id has the time %v", at)
	}
}
