package fleet

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
	"github.com/belfry/belfry/trigger"
)

// The tests in this file check lateness, so they do not run in parallel.

// pastThePlan is long enough for the runs that a lost leader planned to run out.
const pastThePlan = trigger.PlanAhead + time.Second

func TestSchedulesRunThroughKillsAndScaling(t *testing.T) {
	f := start(t, 2, 3, busyFor(400*time.Millisecond))
	ticks := f.everySecond(30)

	leader := f.balanced(3).Leader
	f.requireSmooth("the leader is killed", f.during(ticks, pastThePlan, func() { f.must(f.Node(leader).Kill()) }))
	if now := f.balanced(3).Leader; now == leader {
		t.Errorf("%s still leads", leader)
	}

	var killed time.Time
	f.during(ticks, 2*time.Second, func() {
		// The worker dies in the middle of attempts that Postgres knows of.
		f.must(bed.Eventually(f.ctx, func(context.Context) error {
			if !slices.ContainsFunc(f.runs("state=running"), func(r run) bool { return r.Attempts[0].Worker == "worker-1" }) {
				return errors.New("worker-1 is running nothing")
			}
			return nil
		}))
		f.must(f.Node("worker-1").Kill())
		killed = time.Now()
		f.balanced(2)
	})
	var longest time.Duration
	for _, tick := range ticks {
		arrivals := of(tick, f.sink.Arrivals())
		next := arrivals[slices.IndexFunc(arrivals, func(a bed.Arrival) bool { return a.At.After(killed) })]
		longest = max(longest, next.At.Sub(killed))
	}
	if t.Logf("every trigger ran again within %v of the kill", longest); longest > 5*time.Second {
		t.Errorf("a trigger of the killed worker took %v to run again", longest)
	}
	if !slices.ContainsFunc(f.runs("state=succeeded"), func(r run) bool { return r.Attempts[0].Interrupted && r.Attempts[0].Worker == "worker-1" }) {
		t.Error("the log shows no attempt that the kill cut short")
	}

	f.caughtUp(ticks)
	f.requireSmooth("a worker joins", f.during(ticks, time.Second, func() {
		f.add(bed.Worker, "worker-4")
		f.balanced(3)
	}))
	f.requireSmooth("a worker leaves", f.during(ticks, time.Second, func() {
		f.must(f.Node("worker-2").Term(f.ctx))
		f.balanced(2)
	}))
}

// caughtUp waits until every trigger's latest run was on time.
func (f *fleet) caughtUp(triggers []string) {
	f.t.Helper()
	_, err := f.sink.Wait(f.ctx, func(arrivals []bed.Arrival) bool {
		recent := arrivals[max(0, len(arrivals)-len(triggers)):]
		return !slices.ContainsFunc(recent, func(a bed.Arrival) bool { return a.Lateness() > onTime/5 })
	})
	f.must(err)
}

func TestFrozenNodesAreReplacedAndRejoin(t *testing.T) {
	f := start(t, 2, 2, nil)
	ticks := f.everySecond(20)

	leader := f.balanced(2).Leader
	f.requireSmooth("the leader is frozen", f.during(ticks, 2*time.Second, func() {
		f.must(f.Node(leader).Freeze())
		_, err := f.Client().WaitFleet(f.ctx, func(s bed.Fleet) bool { return s.Leader != "" && s.Leader != leader })
		f.must(errors.Join(err, f.Node(leader).Thaw()))
		_, err = f.Client().WaitFleet(f.ctx, func(s bed.Fleet) bool { return len(s.Schedulers) == 2 })
		f.must(err)
	}))

	var thawed time.Time
	frozen := f.during(ticks, 2*time.Second, func() {
		f.must(f.Node("worker-1").Freeze())
		f.balanced(1)
		f.through(soon(0), ticks...)
		thawed = time.Now()
		f.must(f.Node("worker-1").Thaw())
		f.balanced(2)
	})
	if frozen.latest > 5*time.Second {
		t.Errorf("a run of the frozen worker was %v late", frozen.latest)
	}
	for _, a := range f.sink.Arrivals() {
		// Only a request that the freeze caught on its way out can still arrive.
		if a.At.After(thawed) && a.Lateness() > onTime && a.Header.Get("Webhook-Timestamp") >= unix(thawed) {
			t.Errorf("the thawed worker started run %s, which was due at %v", a.Envelope.RunID, a.Envelope.ScheduledAt)
		}
	}
}

func TestEtcdOutageStopsNothing(t *testing.T) {
	f := start(t, 2, 2, nil)
	ticks := f.everySecond(20)

	f.requireSmooth("etcd is down", f.during(ticks, pastThePlan, func() { f.must(f.WipeEtcd()) }))
	f.requireSmooth("etcd is back, and empty", f.during(ticks, 2*time.Second, func() {
		f.must(f.StartEtcd(f.ctx))
		f.add(bed.Worker, "worker-3")
		f.balanced(3)
	}))
}

func TestWorkResumesAfterPostgresRestarts(t *testing.T) {
	f := start(t, 1, 2, busyFor(400*time.Millisecond))
	ticks := f.everySecond(10)

	var back time.Time
	restart := f.during(ticks, 2*time.Second, func() {
		f.must(f.StopPostgres())
		f.call(http.MethodGet, "/v1/triggers", nil, http.StatusServiceUnavailable)
		f.unready("worker-1", "worker-2", "scheduler-1", "api")
		f.must(f.StartPostgres(f.ctx))
		back = time.Now()
		f.through(back.Add(-time.Second), ticks...)
		if took := time.Since(back); took > 5*time.Second {
			t.Errorf("work resumed %v after Postgres was back", took)
		}
	})
	if restart.repeats > 0 {
		t.Errorf("%d attempts that ended during the outage were repeated", restart.repeats)
	}
}

// unready waits until the nodes say that they are not ready.
func (f *fleet) unready(names ...string) {
	f.t.Helper()
	for _, name := range names {
		f.must(bed.Eventually(f.ctx, func(ctx context.Context) error {
			return f.Node(name).Ops().Call(ctx, bed.Request{Method: http.MethodGet, Path: "/readyz"}, http.StatusServiceUnavailable, nil)
		}))
	}
}
