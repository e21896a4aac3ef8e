package rest_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

// door is an active trigger with a workflow and a sink of its own.
type door struct {
	project
	id, workflowID string
	sink           *bed.Sink
}

// door makes an api trigger.
func (p project) door(handler bed.Handler, settings object) door {
	p.Helper()
	sink := bed.SinkForTest(p, handler)
	workflowID := p.workflow(sink.URL, nil).text("id")
	body := object{"name": unique("door"), "type": "api", "active": true, "workflowId": workflowID}
	return door{p, p.create("/v1/triggers", body.with(settings)).text("id"), workflowID, sink}
}

// scheduleDoor makes a schedule, by default one that does not come due.
func (p project) scheduleDoor(handler bed.Handler, settings object) door {
	p.Helper()
	return p.door(handler, object{"type": "schedule", "schedule": "@every 1000h"}.with(settings))
}

func (p project) callbackDoor(handler bed.Handler, settings object) door {
	p.Helper()
	d := p.door(handler, settings)
	d.editWorkflow(object{"target": object{"completion": "callback"}})
	return d
}

// onOwnFleet starts a parallel test that has an installation to itself.
func onOwnFleet(t *testing.T, schedulers, workers int, env ...string) (project, *bed.Bed) {
	t.Parallel()
	own := bed.ForTest(t, bed.Config{Env: env})
	if err := own.StartFleet(t.Context(), schedulers, workers); err != nil {
		t.Fatal(err)
	}
	return project{t, "default", own.Client()}, own
}

// keyed is a new Idempotency-Key header.
func keyed() []string { return []string{"Idempotency-Key", unique("key")} }

func in(d time.Duration) time.Time { return time.Now().Add(d).UTC().Truncate(time.Millisecond) }

func (d door) route(action string) string { return "POST /v1/triggers/" + d.id + "/" + action }

func (d door) do(action string) { d.Helper(); d.expect(200, d.route(action), nil) }

func (d door) edit(fields object) { d.Helper(); d.expect(200, "PATCH /v1/triggers/"+d.id, fields) }

func (d door) editWorkflow(fields object) object {
	d.Helper()
	return d.expect(200, "PATCH /v1/workflows/"+d.workflowID, fields)
}

func (d door) remove() { d.Helper(); d.expect(204, "DELETE /v1/triggers/"+d.id, nil) }

// fire returns the id of the run.
func (d door) fire(data any) string {
	d.Helper()
	return d.expect(202, d.route("fire"), object{"data": data}, keyed()...).text("runId")
}

// fireEach fires the numbers from 0 to n-1 in turn.
func (d door) fireEach(n int) (runIDs []string) {
	d.Helper()
	for i := range n {
		runIDs = append(runIDs, d.fire(i))
	}
	return runIDs
}

func (d door) arrivals(n int) []bed.Arrival {
	d.Helper()
	arrivals, err := d.sink.WaitCount(d.Context(), n)
	d.must(err)
	return arrivals
}

// token waits for an attempt, and returns its run token.
func (d door) token(runID string, attempt int) string {
	d.Helper()
	wanted := func(a bed.Arrival) bool { return a.Envelope.RunID == runID && a.Envelope.Attempt == attempt }
	arrivals, err := d.sink.Wait(d.Context(), func(all []bed.Arrival) bool { return slices.ContainsFunc(all, wanted) })
	d.must(err)
	return arrivals[slices.IndexFunc(arrivals, wanted)].Header.Get("Belfry-Run-Token")
}

// runs waits until the trigger has at least n runs in a state, and returns them oldest first.
func (d door) runs(state string, n int) []run {
	d.Helper()
	return atLeast[run](d.project, n, "/v1/runs?state="+state+"&triggerId="+d.id)
}

type letter struct {
	ID, RunID, Error string
	Event            bed.Event
	CreatedAt        time.Time
}

// letters waits until the trigger has at least n dead letters, and returns them oldest first.
func (d door) letters(n int) []letter {
	d.Helper()
	return atLeast[letter](d.project, n, "/v1/dead-letters?triggerId="+d.id)
}

func atLeast[T any](p project, n int, path string) (items []T) {
	p.Helper()
	p.must(bed.Eventually(p.Context(), func(context.Context) error {
		if items = list[T](p, path); len(items) < n {
			return fmt.Errorf("%s has %d items, want %d", path, len(items), n)
		}
		return nil
	}))
	slices.Reverse(items)
	return items
}

// reaches waits until a run is in a state.
func (p project) reaches(runID, state string) (found run) {
	p.Helper()
	p.must(bed.Eventually(p.Context(), func(ctx context.Context) error {
		found = run{}
		if p.must(p.client.Get(ctx, "/v1/runs/"+runID, &found)); found.State != state && found.FinishedAt.IsZero() {
			return fmt.Errorf("the run is %s, want %s", found.State, state)
		}
		return nil
	}))
	if found.State != state {
		p.Fatalf("the run is %s (%s), want %s", found.State, found.Error, state)
	}
	return found
}

// settle lets a run of another trigger go through, which gives a run that must not start the
// chance to.
func (p project) settle() {
	p.Helper()
	p.reaches(p.door(nil, nil).fire(nil), "succeeded")
}

func failing(w http.ResponseWriter, _ *http.Request, _ bed.Arrival) {
	http.Error(w, "broken", http.StatusInternalServerError)
}

// gate holds requests until it is opened, and counts the most that it had at once.
type gate struct {
	opened     chan struct{}
	mu         sync.Mutex
	held, most int
}

func newGate() *gate { return &gate{opened: make(chan struct{})} }

func (g *gate) open() { close(g.opened) }

func (g *gate) add(n int) (most int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held += n
	g.most = max(g.most, g.held)
	return g.most
}

func (g *gate) peak() int { return g.add(0) }

func (g *gate) hold(_ http.ResponseWriter, r *http.Request, _ bed.Arrival) {
	g.add(1)
	defer g.add(-1)
	select {
	case <-g.opened:
	case <-r.Context().Done():
	}
}

func each[T, V any](items []T, field func(T) V) []V {
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = field(item)
	}
	return values
}

func dataOf(a bed.Arrival) string { return string(a.Envelope.Events[0].Data) }

func eventOf(a bed.Arrival) bed.Event { return a.Envelope.Events[0] }

func runOf(a bed.Arrival) string { return a.Envelope.RunID }

func dueOf(a bed.Arrival) time.Time { return a.Envelope.ScheduledAt }

// accepts repeats a request until it gets a status.
func (p project) accepts(status int, route string, body any) {
	p.Helper()
	p.must(bed.Eventually(p.Context(), func(ctx context.Context) error {
		method, path, _ := strings.Cut(route, " ")
		return p.client.Call(ctx, bed.Request{Method: method, Path: path, Body: body}, status, nil)
	}))
}
