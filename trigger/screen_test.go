package trigger

import (
	"strings"
	"testing"
)

func TestAScreenFiltersAndThenKeys(t *testing.T) {
	screen, problems := (&Rules{Filter: "event.data.n > 0", OrderBy: "event.data.key"}).Screen()
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	judge := func(data string) Verdict { return screen.Judge(&Event{ID: "id", Data: []byte(data)}) }
	for data, want := range map[string]Verdict{
		`{"n":0}`: {State: Skipped, Reason: ReasonFiltered}, `{}`: {State: Failed, Reason: "filter"}, ``: {State: Failed, Reason: "filter"},
		`{"n":1}`: {State: Failed, Reason: "orderBy"},
	} {
		if got := judge(data); got.State != want.State || !strings.Contains(got.Reason, want.Reason) {
			t.Errorf("%s: got %+v, want %+v", data, got, want)
		}
	}
	a, again, b := judge(`{"n":1,"key":"a"}`), judge(`{"key":"a","n":2.5}`), judge(`{"n":1,"key":""}`)
	if a != again || a.Key == b.Key || a.Key == Unordered || b.Key == Unordered {
		t.Errorf("the verdicts are %+v, %+v and %+v", a, again, b)
	}
	if got := (Screen{}).Judge(&Event{}); got != (Verdict{}) {
		t.Errorf("an empty screen says %+v", got)
	}
}
