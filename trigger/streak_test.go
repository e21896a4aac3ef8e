package trigger

import "testing"

var failure = &Outcome{Error: "500"}

func failedTimes(n int) (s Streak) {
	for range n {
		s = s.After(failure, false, epoch)
	}
	return s
}

func TestAStreakHoldsAfterTwentyFailuresAndProbesEverSlower(t *testing.T) {
	if failedTimes(19).Holding() || !failedTimes(20).Holding() {
		t.Fatal("the hold does not begin with the 20th failure")
	}
	// Attempts that were already under way do not slow the probes.
	s, now := failedTimes(60), epoch
	for _, seconds := range []float64{1, 2, 4, 8, 16, 30, 30} {
		if gap := s.NextProbe.Sub(now); gap.Seconds() != seconds {
			t.Fatalf("the gap is %v, want %v s", gap, seconds)
		}
		now = s.NextProbe
		s = s.After(failure, true, now)
	}
}

func TestAnySignOfLifeEndsAStreak(t *testing.T) {
	for _, o := range []*Outcome{{}, {Error: "no", Final: true}, {Error: "207", Partial: true}} {
		if s := failedTimes(25).After(o, true, epoch); s != (Streak{}) {
			t.Errorf("after %+v the streak is %+v", o, s)
		}
	}
}
