package trigger

import (
	"testing"
	"time"

	"github.com/google/uuid"
)

func TestALongCatchUpAccountsForEveryOccurrenceOnce(t *testing.T) {
	const down, end = 5000, 5100
	for _, window := range []int{3500, 86400} {
		// The edit comes after that many plans. The last comes when the catch-up is over.
		for _, plans := range []int{0, 1, 2, 3, 10} {
			secondly := func(window int) Timeline {
				tl := timeline(t, uuid.UUID{15: 1}, "* * * * * *")
				tl.trigger.CatchUpWindowSeconds = &window
				return tl
			}
			l, back := newLedger(secondly(window), epoch), second(down+0.5)
			for range plans {
				before := len(l.runs)
				if l.tick(back, back); len(l.runs)-before > maxPlanned+20 {
					t.Fatalf("one plan has %d runs", len(l.runs)-before)
				}
			}
			l.edit(secondly(window+1), back)
			for now := back; now.Before(second(end)); now = now.Add(time.Second) {
				l.tick(back, now)
			}

			var missed int64
			for _, record := range l.missed {
				missed += record.Count
			}
			dues := l.dues()
			for i := 1; i < len(dues); i++ {
				if dues[i] <= dues[i-1] {
					t.Fatalf("window %d, %d plans: second %v follows %v", window, plans, dues[i], dues[i-1])
				}
			}
			if last := int64(dues[len(dues)-1]); last < end || int64(len(dues))+missed != last || plans == 10 && window > down && missed > 0 {
				t.Errorf("window %d, %d plans: %d runs and %d missed, up to second %d", window, plans, len(dues), missed, last)
			}
		}
	}
}
