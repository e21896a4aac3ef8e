package trigger

import (
	"slices"
	"strings"
	"testing"
)

func TestPastIncludesBothEndsAndIsNeverDueAfterNow(t *testing.T) {
	tl := timeline(t, spreadTo(t, 40), "* * * * *")
	tl.trigger.Backfill = &Backfill{MaxWindowSeconds: 120, MaxActions: 3}
	past, err := tl.Past(epoch, second(120), second(130))
	want := []Occurrence{{At: epoch, Due: tl.due(epoch)}, {At: second(60), Due: tl.due(second(60))}, {At: second(120), Due: second(130)}}
	if err != nil || !slices.Equal(past, want) {
		t.Errorf("got %v, %v; want %v", past, err, want)
	}

	tl.trigger.Backfill.MaxActions = 2
	for cause, times := range map[string][2]float64{"before from": {1, 0}, "future": {100, 131}, "maxWindowSeconds": {1, 122}, "maxActions": {0, 120}} {
		if _, err := tl.Past(second(times[0]), second(times[1]), second(130)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%v: got %v, want %q", times, err, cause)
		}
	}
}
