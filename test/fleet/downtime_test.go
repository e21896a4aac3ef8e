package fleet

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
	"github.com/belfry/belfry/trigger"
)

func unix(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) }

// downtime is long enough for both planned and unplanned occurrences of a one-second schedule to be missed.
const downtime = trigger.PlanAhead + trigger.MinCatchUp + 3*time.Second

func TestAfterDowntimeAnAtRunsLateAndOldRunsAreMissed(t *testing.T) {
	for name, outage := range map[string]struct{ begin, end func(*fleet) }{
		"the fleet is killed": {
			func(f *fleet) {
				for _, node := range f.Nodes() {
					f.must(node.Kill())
				}
			},
			func(f *fleet) { f.must(f.StartFleet(f.ctx, 1, 2)) },
		},
		"Postgres is down": {
			func(f *fleet) { f.must(f.StopPostgres()) },
			func(f *fleet) { f.must(f.StartPostgres(f.ctx)) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, 1, 2, nil)
			tick := f.schedule("tick", "* * * * * *")
			first := f.logged(2, "state=succeeded")[1].ScheduledAt
			planned := f.schedule("planned", at(soon(3*time.Second)))
			unplanned := f.schedule("unplanned", at(soon(trigger.PlanAhead+time.Second)))

			outage.begin(f)
			time.Sleep(downtime) // The outage is the input.
			back := time.Now()
			outage.end(f)
			f.through(first, planned, unplanned)
			last := soon(0)
			arrivals := f.through(last, tick)

			for _, id := range []string{planned, unplanned} {
				if got := of(id, arrivals); len(got) != 1 || got[0].Lateness() < trigger.MinCatchUp {
					t.Errorf("an @at was delivered %d times, first %v late", len(got), got[0].Lateness())
				}
			}
			missed := f.runs("state=missed")
			if len(missed) != 1 || missed[0].TriggerID != tick || missed[0].Count <= int(trigger.PlanAhead/time.Second) {
				t.Fatalf("want one missed record for the gap, got %+v", missed)
			}

			// Every second is either in the gap or delivered, and in order.
			gapEnd := missed[0].ScheduledAt.Add(time.Duration(missed[0].Count) * time.Second)
			var want, got []int64
			for due := first; !due.After(last); due = due.Add(time.Second) {
				if due.Before(missed[0].ScheduledAt) || !due.Before(gapEnd) {
					want = append(want, due.Unix())
				}
			}
			for _, a := range of(tick, arrivals) {
				if due := a.Envelope.ScheduledAt; !due.Before(first) && !due.After(last) {
					got = append(got, due.Unix())
				}
			}
			if got = slices.Compact(got); !slices.Equal(got, want) {
				t.Errorf("delivered %v, want %v", got, want)
			}
			if gapEnd.Before(back.Add(-trigger.MinCatchUp)) || !gapEnd.Before(back) {
				t.Errorf("Belfry was back at %v and caught up from %v", back, gapEnd)
			}
		})
	}
}

func TestAnEditDuringDowntimeDoesNotSaveOldRuns(t *testing.T) {
	t.Parallel()
	f := start(t, 1, 1, nil)
	tick := f.schedule("tick", "* * * * * *")
	f.must(errors.Join(f.Node("worker-1").Kill(), f.Node("scheduler-1").Kill()))
	time.Sleep(2 * time.Second) // The outage is the input.
	f.call(http.MethodPatch, "/v1/triggers/"+tick, object{"schedule": "0-59 * * * * *"}, http.StatusOK)
	time.Sleep(trigger.MinCatchUp + 2*time.Second)

	back := time.Now()
	f.add(bed.Scheduler, "scheduler-2")
	f.add(bed.Worker, "worker-2")
	for _, a := range f.through(soon(0), tick) {
		if a.At.After(back) && back.Sub(a.Envelope.ScheduledAt) > trigger.MinCatchUp {
			t.Errorf("a run was started %v late", a.Lateness())
		}
	}
	f.logged(1, "state=missed")
}

func TestNodesStartInAnyOrderAndWait(t *testing.T) {
	t.Parallel()
	f := &fleet{Bed: bed.ForTest(t, bed.Config{}), t: t, ctx: t.Context()}
	f.must(f.StopPostgres())
	f.StopEtcd()
	for _, role := range []bed.Role{bed.Worker, bed.API, bed.Scheduler} {
		_, err := f.Launch(role, string(role))
		f.must(err)
	}
	f.unready("worker", "api", "scheduler")
	f.call(http.MethodGet, "/v1/fleet", nil, http.StatusServiceUnavailable)

	f.must(f.StartPostgres(f.ctx))
	f.must(f.Node("api").WaitReady(f.ctx))
	f.unready("worker", "scheduler")
	f.must(f.StartEtcd(f.ctx))
	f.balanced(1)
}

func TestTheLogIsDroppedAfterItsRetentionAndDeadLettersStay(t *testing.T) {
	t.Parallel()
	f := start(t, 1, 1, func(w http.ResponseWriter, _ *http.Request, _ bed.Arrival) { w.WriteHeader(http.StatusTeapot) }, "BELFRY_RETENTION=3s")
	due := soon(0)
	f.schedule("once", at(due.Add(time.Second)), object{"maxAttempts": 1})
	f.logged(1, "state=failed")

	f.must(bed.Eventually(f.ctx, func(context.Context) error {
		if len(f.runs("")) > 0 {
			return errors.New("the run is still in the log")
		}
		return nil
	}))
	if kept := time.Since(due.Add(time.Second)); kept < 3*time.Second {
		t.Errorf("the run was kept for only %v", kept)
	}
	letters, err := bed.List[object](f.ctx, f.Client(), "/v1/dead-letters")
	if f.must(err); len(letters) != 1 {
		t.Errorf("%d dead letters are left, want 1", len(letters))
	}
}
