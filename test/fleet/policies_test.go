package fleet

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

// moveAll moves every trigger from worker-1, which goes on with what it is running, to a new worker.
func (f *fleet) moveAll() {
	f.t.Helper()
	f.add(bed.Worker, "worker-2")
	f.must(f.Node("worker-1").Signal(syscall.SIGTERM))
	_, err := f.Client().WaitFleet(f.ctx, func(s bed.Fleet) bool {
		return slices.Contains(s.Workers, bed.FleetWorker{ID: "worker-2", Slots: s.Slots})
	})
	f.must(err)
}

func TestEachOverlapPolicyCoversALongRunOnAnotherWorker(t *testing.T) {
	t.Parallel()
	// Each trigger's first run lasts until it is released or hung up on. Later ones end at once.
	var hungUp sync.Map
	release := make(chan struct{})
	f := start(t, 1, 1, nil)
	first := soon(time.Second)
	f.sink.Handle(func(_ http.ResponseWriter, r *http.Request, a bed.Arrival) {
		if a.Envelope.ScheduledAt.Equal(first) {
			select {
			case <-release:
			case <-r.Context().Done():
				hungUp.Store(a.Envelope.Trigger.Name, true)
			}
		}
	})

	// One occurrence starts the long run on worker-1. Three more come due after the move.
	later := []time.Time{first.Add(7 * time.Second), first.Add(8 * time.Second), first.Add(9 * time.Second)}
	var expressions []string
	for _, due := range append(later, first) {
		expressions = append(expressions, due.UTC().Format("5 4 15 2 1 *"))
	}
	const yes, no = "succeeded", "skipped"
	want := map[string]struct {
		// whileLong counts the later runs that start before the long one is released.
		whileLong int
		states    []string
	}{
		"buffer_one":      {0, []string{yes, yes, no, no}},
		"buffer_all":      {0, []string{yes, yes, yes, yes}},
		"skip":            {0, []string{yes, no, no, no}},
		"cancel_other":    {3, []string{"cancelled", yes, yes, yes}},
		"terminate_other": {3, []string{"cancelled", yes, yes, yes}},
		"allow_all":       {3, []string{yes, yes, yes, yes}},
	}
	ids := map[string]string{}
	for policy := range want {
		ids[policy] = f.trigger(object{"name": policy, "overlapPolicy": policy, "spec": object{"kind": "cron", "expressions": expressions}})
	}
	f.logged(len(want), "state=running")
	if f.moveAll(); time.Now().After(later[0]) {
		t.Fatal("the move took so long that it shows nothing")
	}
	f.through(later[2], ids["allow_all"], ids["cancel_other"], ids["terminate_other"])
	f.logged(5, "state=skipped")
	before := f.sink.Arrivals()
	close(release)
	f.must(f.Node("worker-1").Wait(f.ctx))
	f.logged(len(want)*4-5-2, "state=succeeded")
	f.logged(2, "state=cancelled")

	for policy, want := range want {
		runs := f.runs("triggerId=" + ids[policy])
		slices.Reverse(runs)
		var states []string
		for i, r := range runs {
			states = append(states, r.State)
			if r.State == no && !strings.Contains(r.Error, runs[0].ID) {
				t.Errorf("%s: a skipped run does not name the one in the way: %q", policy, r.Error)
			}
			if worker := map[bool]string{true: "worker-1", false: "worker-2"}[i == 0]; r.State != no && (len(r.Attempts) != 1 || r.Attempts[0].Worker != worker) {
				t.Errorf("%s: run %d should have one attempt, on %s: %+v", policy, i, worker, r.Attempts)
			}
		}
		if started := len(of(ids[policy], before)) - 1; !slices.Equal(states, want.states) || started != want.whileLong {
			t.Errorf("%s: %v, of which %d started during the long run; want %+v", policy, states, started, want)
			continue
		}
		if _, cut := hungUp.Load(policy); cut != (states[0] == "cancelled") {
			t.Errorf("%s: the long request was hung up on: %v", policy, cut)
		}
		if !slices.IsSortedFunc(of(ids[policy], f.sink.Arrivals()), func(a, b bed.Arrival) int { return a.Envelope.ScheduledAt.Compare(b.Envelope.ScheduledAt) }) {
			t.Errorf("%s: the runs arrived out of order", policy)
		}
		if ended, next := runs[0].Attempts[0].FinishedAt, runs[1].Attempts; policy == "cancel_other" && next[0].StartedAt.Before(ended) {
			t.Errorf("cancel_other started the next run at %v, before the old one had stopped at %v", next[0].StartedAt, ended)
		}
	}
}
