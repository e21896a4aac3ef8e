// Package fleet tests the real binaries, Postgres and etcd through failures, scaling and edits.
package fleet

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

// onTime is the lateness that the guarantees allow while workers come and go.
const onTime = 500 * time.Millisecond

// fleet is a running installation with one workflow, whose runs go to sink.
type fleet struct {
	*bed.Bed
	t        *testing.T
	ctx      context.Context
	sink     *bed.Sink
	workflow string
}

type object = map[string]any

// run is a record of the run log.
type run struct {
	ID, TriggerID, State, Error string
	ScheduledAt                 time.Time
	Count                       int
	Attempts                    []struct {
		Worker                string
		Interrupted           bool
		StartedAt, FinishedAt time.Time
	}
}

func start(t *testing.T, schedulers, workers int, handler bed.Handler, env ...string) *fleet {
	t.Helper()
	f := &fleet{Bed: bed.ForTest(t, bed.Config{Env: env}), t: t, ctx: t.Context(), sink: bed.SinkForTest(t, handler)}
	f.must(f.StartFleet(f.ctx, schedulers, workers))
	f.workflow = f.create("/v1/workflows", object{"name": "work", "target": object{"type": "http", "url": f.sink.URL}})
	return f
}

func (f *fleet) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fleet) create(path string, body object) string {
	f.t.Helper()
	var created struct{ ID string }
	f.must(f.Client().Create(f.ctx, path, body, &created))
	return created.ID
}

func (f *fleet) call(method, path string, body any, status int) {
	f.t.Helper()
	f.must(f.Client().Call(f.ctx, bed.Request{Method: method, Path: path, Body: body}, status, nil))
}

// schedule makes an active trigger. more overrides its settings.
func (f *fleet) schedule(name, schedule string, more ...object) string {
	f.t.Helper()
	return f.trigger(object{"name": name, "schedule": schedule}, more...)
}

func (f *fleet) trigger(body object, more ...object) string {
	f.t.Helper()
	body["workflowId"], body["active"] = f.workflow, true
	for _, settings := range more {
		maps.Copy(body, settings)
	}
	return f.create("/v1/triggers", body)
}

func at(due time.Time) string { return "@at " + due.Format(time.RFC3339Nano) }

// soon returns a whole second that is at least d away.
func soon(d time.Duration) time.Time { return time.Now().Add(d + time.Second).Truncate(time.Second) }

func (f *fleet) everySecond(triggers int) (ids []string) {
	for i := range triggers {
		ids = append(ids, f.schedule(fmt.Sprint("tick-", i), "* * * * * *"))
	}
	return ids
}

func (f *fleet) add(role bed.Role, name string, env ...string) *bed.Node {
	f.t.Helper()
	node, err := f.Start(f.ctx, role, name, env...)
	f.must(err)
	return node
}

func (f *fleet) balanced(workers int) bed.Fleet {
	f.t.Helper()
	state, err := f.Client().WaitBalanced(f.ctx, workers)
	f.must(err)
	return state
}

func (f *fleet) runs(query string) []run {
	f.t.Helper()
	runs, err := bed.List[run](f.ctx, f.Client(), "/v1/runs?limit=1000&"+query)
	f.must(err)
	return runs
}

// logged waits until the log has at least n runs that match a query.
func (f *fleet) logged(n int, query string) (runs []run) {
	f.t.Helper()
	f.must(bed.Eventually(f.ctx, func(context.Context) error {
		if runs = f.runs(query); len(runs) < n {
			return fmt.Errorf("the log has %d runs with %s, not %d", len(runs), query, n)
		}
		return nil
	}))
	return runs
}

// through waits until each of the triggers has delivered a run that was due at or after a time.
func (f *fleet) through(due time.Time, triggers ...string) []bed.Arrival {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.ctx, max(time.Until(due), 0)+bed.Patience)
	defer cancel()
	arrivals, err := f.sink.Wait(ctx, func(arrivals []bed.Arrival) bool {
		done := map[string]bool{}
		for _, a := range slices.Backward(arrivals) {
			if id := a.Envelope.Trigger.ID; !a.Envelope.ScheduledAt.Before(due) && slices.Contains(triggers, id) {
				done[id] = true
			}
		}
		return len(done) == len(triggers)
	})
	f.must(err)
	return arrivals
}

func of(trigger string, arrivals []bed.Arrival) []bed.Arrival {
	return slices.DeleteFunc(slices.Clone(arrivals), func(a bed.Arrival) bool { return a.Envelope.Trigger.ID != trigger })
}

// record is how one-second schedules fared.
type record struct {
	latest  time.Duration
	repeats int
}

// during runs a step, and goes on for some seconds after it. It requires that every second of
// that time was delivered for every trigger, under one run id, not early, and logged once as a success.
func (f *fleet) during(triggers []string, after time.Duration, step func()) (r record) {
	f.t.Helper()
	from := soon(0)
	f.through(from, triggers...)
	step()
	to := soon(after)
	arrivals := f.through(to, triggers...)

	type occurrence struct {
		trigger string
		due     int64
	}
	runIDs := map[occurrence]string{}
	for _, a := range arrivals {
		e := a.Envelope
		if e.ScheduledAt.Before(from) || !e.ScheduledAt.Before(to) || !slices.Contains(triggers, e.Trigger.ID) {
			continue
		}
		if a.Lateness() < 0 {
			f.t.Errorf("run %s came %v early", e.RunID, -a.Lateness())
		}
		key := occurrence{e.Trigger.ID, e.ScheduledAt.UnixMilli()}
		switch first, seen := runIDs[key]; {
		case !seen:
			runIDs[key], r.latest = e.RunID, max(r.latest, a.Lateness())
		case first != e.RunID:
			f.t.Errorf("%s at %v has the run ids %s and %s", e.Trigger.Name, e.ScheduledAt, first, e.RunID)
		default:
			r.repeats++
		}
	}
	want := len(triggers) * int(to.Sub(from)/time.Second)
	if len(runIDs) != want {
		f.t.Fatalf("%d occurrences were delivered, want %d; skipped: %+v; missed: %+v", len(runIDs), want, f.runs("state=skipped"), f.runs("state=missed"))
	}
	log := f.logged(want, "state=succeeded&since="+from.UTC().Format(time.RFC3339)+"&until="+to.UTC().Format(time.RFC3339))
	for _, entry := range log {
		if delivered := runIDs[occurrence{entry.TriggerID, entry.ScheduledAt.UnixMilli()}]; delivered != entry.ID || len(log) != want {
			f.t.Fatalf("the log has %d of %d runs, and %+v where %q was delivered", len(log), want, entry, delivered)
		}
	}
	f.t.Logf("%d occurrences, the latest by %v, %d repeats", want, r.latest.Round(time.Millisecond), r.repeats)
	return r
}

func (f *fleet) requireSmooth(what string, r record) {
	f.t.Helper()
	if r.latest > onTime || r.repeats > 0 {
		f.t.Errorf("%s: a run was %v late, and %d were repeated", what, r.latest, r.repeats)
	}
}

// busyFor answers after a while, so that a fault finds attempts under way.
func busyFor(d time.Duration) bed.Handler {
	return func(_ http.ResponseWriter, r *http.Request, _ bed.Arrival) {
		select {
		case <-time.After(d):
		case <-r.Context().Done():
		}
	}
}

// heldUntil answers once release is closed.
func heldUntil(release <-chan struct{}) bed.Handler {
	return func(_ http.ResponseWriter, r *http.Request, _ bed.Arrival) {
		select {
		case <-release:
		case <-r.Context().Done():
		}
	}
}
