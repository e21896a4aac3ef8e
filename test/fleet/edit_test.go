package fleet

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/trigger"
)

func TestEditsAroundTheDueTimeRunEachOccurrenceOnce(t *testing.T) {
	t.Parallel()
	f := start(t, 1, 1, nil)
	tick := f.schedule("tick", "* * * * * *")
	edited := f.during([]string{tick}, time.Second, func() {
		// Each spelling makes a new plan for the same times. The pauses walk round the second.
		for i := range 24 {
			f.call(http.MethodPatch, "/v1/triggers/"+tick, object{"schedule": []string{"0-59 * * * * *", "* * * * * *"}[i%2]}, http.StatusOK)
			time.Sleep(170 * time.Millisecond)
		}
	})
	if edited.repeats > 0 {
		t.Errorf("%d occurrences were repeated", edited.repeats)
	}
}

func TestPauseStopsRunsAndResumeFiresNoPastTime(t *testing.T) {
	t.Parallel()
	f := start(t, 1, 1, nil)
	tick, witness := f.schedule("tick", "* * * * * *"), f.schedule("witness", "* * * * * *")
	once := f.schedule("once", at(soon(3*time.Second)))

	f.call(http.MethodPost, "/v1/triggers/"+once+"/pause", nil, http.StatusOK)
	f.call(http.MethodPost, "/v1/triggers/"+tick+"/pause", nil, http.StatusOK)
	paused := time.Now()
	if missed := f.logged(1, "state=missed"); missed[0].TriggerID != once || missed[0].Count != 1 || !strings.Contains(missed[0].Error, "paused") {
		t.Errorf("the @at that passed while paused is recorded as %+v", missed)
	}
	f.through(soon(0), witness)

	resumed := time.Now()
	f.call(http.MethodPost, "/v1/triggers/"+once+"/resume", nil, http.StatusOK)
	f.call(http.MethodPost, "/v1/triggers/"+tick+"/resume", nil, http.StatusOK)
	arrivals := f.through(soon(time.Second), tick)
	for _, a := range of(tick, arrivals) {
		if due := a.Envelope.ScheduledAt; due.After(paused.Add(trigger.EditGrace)) && due.Before(resumed) {
			t.Errorf("the run due at %v started, although the trigger was paused from %v to %v", due, paused, resumed)
		}
	}
	if len(of(once, arrivals)) > 0 {
		t.Error("the resume fired an @at that had passed")
	}
}

func TestAnEditReachesRunsThatAreAlreadyPlanned(t *testing.T) {
	t.Parallel()
	f := start(t, 1, 1, nil)
	tick := f.schedule("tick", "* * * * * *", object{"payload": "old"})
	f.through(soon(0), tick)
	f.call(http.MethodPatch, "/v1/triggers/"+tick, object{"payload": "new"}, http.StatusOK)

	arrivals := f.through(soon(trigger.EditGrace), tick)
	if got := string(arrivals[len(arrivals)-1].Envelope.Payload); got != `"new"` {
		t.Errorf("a run more than a second after the edit has the payload %s", got)
	}
}

func TestEveryKeepsItsPhaseThroughEditsAndRestarts(t *testing.T) {
	t.Parallel()
	f := start(t, 1, 1, nil)
	every := f.schedule("every", "@every 1300ms")
	first := f.through(time.Time{}, every)[0].Envelope.ScheduledAt

	f.call(http.MethodPatch, "/v1/triggers/"+every, object{"timezone": "Asia/Tokyo", "description": "edited"}, http.StatusOK)
	for _, node := range f.Nodes() {
		f.must(node.Term(f.ctx))
	}
	f.must(f.StartFleet(f.ctx, 1, 1))
	for i, a := range f.through(soon(time.Second), every) {
		if want := first.Add(time.Duration(i) * 1300 * time.Millisecond); !a.Envelope.ScheduledAt.Equal(want) {
			t.Fatalf("run %d was due at %v, want %v", i, a.Envelope.ScheduledAt, want)
		}
	}
}

func TestAnInactiveWorkflowsRunsSayWhyTheyDidNotStart(t *testing.T) {
	t.Parallel()
	f := start(t, 1, 1, nil)
	f.call(http.MethodPatch, "/v1/workflows/"+f.workflow, object{"active": false}, http.StatusOK)
	tick := f.schedule("tick", "* * * * * *")
	if skipped := f.logged(1, "state=skipped"); !strings.Contains(skipped[0].Error, "inactive") || len(f.sink.Arrivals()) > 0 {
		t.Errorf("logged %+v, and delivered %d runs", skipped, len(f.sink.Arrivals()))
	}
	f.call(http.MethodPatch, "/v1/workflows/"+f.workflow, object{"active": true}, http.StatusOK)
	f.through(soon(0), tick)
}
