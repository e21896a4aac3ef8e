package schedule_test

import (
	"testing"
	"time"
)

func TestSpreadIsEvenWhateverThePatternOfSeeds(t *testing.T) {
	const perSecond = 200
	s := mustParse(t, "* * * * *", "")
	at := utc(t, "2026-05-01")
	for _, stride := range []uint64{1, 60, 1 << 32, 1 << 48} {
		var counts [60]float64
		for i := range uint64(60 * perSecond) {
			delay := s.Due(at, i*stride).Sub(at)
			if delay < 0 || delay > s.Spread() || delay%time.Second != 0 {
				t.Fatalf("seed %d: delay %v", i*stride, delay)
			}
			counts[delay/time.Second]++
		}
		var chiSquared float64
		for _, n := range counts {
			chiSquared += (n - perSecond) * (n - perSecond) / perSecond
		}
		// A fair draw with 59 degrees of freedom passes 99 once in a thousand times.
		if chiSquared > 99 {
			t.Errorf("stride %d: chi-squared %.0f for %v", stride, chiSquared, counts)
		}
	}
}

// Nodes of different builds must agree, so the seconds themselves are pinned.
func TestSpreadIsTheSameForEveryRun(t *testing.T) {
	for _, text := range []string{"0 0 * * *", "@daily"} {
		s := mustParse(t, text, "")
		for seed, want := range map[uint64]time.Duration{1: 55 * time.Second, 2: 28 * time.Second, 1 << 63: 43 * time.Second} {
			for _, at := range []time.Time{utc(t, "2026-05-01"), utc(t, "2031-11-17")} {
				if got := s.Due(at, seed).Sub(at); got != want {
					t.Errorf("%q, seed %d: delay %v, want %v", text, seed, got, want)
				}
			}
		}
	}
}

func TestPinnedFormsHaveNoSpread(t *testing.T) {
	for _, text := range []string{"0 0 0 * * *", "@every 1h", "@at 2027-03-01T02:00:00Z"} {
		s := mustParse(t, text, "")
		at, _ := s.Next(saved)
		if due := s.Due(at, 1); !due.Equal(at) || s.Spread() != 0 {
			t.Errorf("%q: Due = %v for %v, Spread = %v", text, due, at, s.Spread())
		}
	}
}

func TestSpreadStopsShortOfTheNextOccurrence(t *testing.T) {
	// Liberia's clocks went from 00:00:00 to 00:44:30, so two runs were 30 s apart.
	s := mustParse(t, "0,45 0 * * *", "Africa/Monrovia")
	at := utc(t, "1972-01-07T00:44:30")
	var longest time.Duration
	for seed := range uint64(200) {
		longest = max(longest, s.Due(at, seed).Sub(at))
	}
	if longest != 29*time.Second {
		t.Errorf("longest delay %v, want 29s", longest)
	}
}
