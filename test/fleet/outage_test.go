package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

func (f *fleet) fire(trigger string, data any) {
	f.t.Helper()
	f.report(f.Client().Call(f.ctx, bed.Request{Method: http.MethodPost, Path: "/v1/triggers/" + trigger + "/fire", Body: object{"data": data}}, http.StatusAccepted, nil))
}

type explanation struct {
	WillRun          bool
	Reasons          []struct{ Code, Message string }
	Worker           string
	Backlog, Running int
}

func (f *fleet) explain(trigger string) (e explanation) {
	f.t.Helper()
	f.must(f.Client().Get(f.ctx, "/v1/triggers/"+trigger+"/explain", &e))
	return e
}

// drained waits until a trigger has no unfinished run.
func (f *fleet) drained(trigger string) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.ctx, 2*bed.Patience)
	defer cancel()
	f.must(bed.Eventually(ctx, func(context.Context) error {
		if e := f.explain(trigger); e.Backlog+e.Running > 0 {
			time.Sleep(200 * time.Millisecond) // Counting a backlog is not free.
			return fmt.Errorf("still %+v", e)
		}
		return nil
	}))
}

func TestAWorkflowsOutageDoesNotEmptyItsBacklogIntoDeadLetters(t *testing.T) {
	const events, outage = 10_000, time.Minute
	f := start(t, 1, 1, nil)
	var up atomic.Bool
	var done sync.Map
	flaky := bed.SinkForTest(t, func(w http.ResponseWriter, _ *http.Request, a bed.Arrival) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if _, twice := done.Swap(a.Envelope.Events[0].ID, true); twice {
			t.Errorf("the event %s succeeded twice", a.Envelope.Events[0].ID)
		}
	})
	workflow := f.create("/v1/workflows", object{"name": "flaky", "target": object{"type": "http", "url": flaky.URL}})
	// With one attempt, every failure is a dead letter.
	triggers := []string{f.api("retried", object{"workflowId": workflow}), f.api("once", object{"workflowId": workflow, "maxAttempts": 1})}
	f.must(f.Node("worker-1").Term(f.ctx))
	inParallel(2*events, 32, func(i int) { f.fire(triggers[i%2], i) })
	f.add(bed.Worker, "worker-2")
	f.balanced(1)

	f.requireSmooth("a neighbour's workflow is down", f.during(f.everySecond(10), outage, func() {}))
	for _, id := range triggers {
		if e := f.explain(id); e.WillRun || e.Reasons[0].Code != "target_down" || e.Backlog < events*99/100 {
			t.Errorf("during the outage, explain says %+v", e)
		}
	}
	t.Logf("the workflow got %d requests during its outage", len(flaky.Arrivals()))
	up.Store(true)

	for _, id := range triggers {
		f.drained(id)
		letters, err := bed.List[object](f.ctx, f.Client(), "/v1/dead-letters?limit=1000&triggerId="+id)
		f.must(err)
		var replayed struct{ Count int }
		f.must(f.Client().Call(f.ctx, bed.Request{Method: http.MethodPost, Path: "/v1/dead-letters/replay", Body: object{"triggerId": id}}, http.StatusOK, &replayed))
		if t.Logf("%d of %d became dead letters", len(letters), events); len(letters) >= events/100 || replayed.Count != len(letters) {
			t.Errorf("%d dead letters, of which %d were replayed", len(letters), replayed.Count)
		}
		f.drained(id)
	}
	succeeded := 0
	for range done.Range {
		succeeded++
	}
	if succeeded != 2*events {
		t.Errorf("%d of %d events succeeded", succeeded, 2*events)
	}
}

func TestOrderHoldsForEachKeyThroughRetriesAndAMove(t *testing.T) {
	t.Parallel()
	const keys, each = 8, 25
	var mu sync.Mutex
	next, inFlight, most := map[int]int{}, map[int]bool{}, 0
	f := start(t, 1, 1, func(w http.ResponseWriter, _ *http.Request, a bed.Arrival) {
		var event struct{ Key, N int }
		_ = json.Unmarshal(a.Envelope.Events[0].Data, &event)
		mu.Lock()
		if event.N != next[event.Key] || inFlight[event.Key] {
			t.Errorf("key %d: got %d, want %d; another is under way: %v", event.Key, event.N, next[event.Key], inFlight[event.Key])
		}
		inFlight[event.Key], most = true, max(most, len(inFlight)+1)
		mu.Unlock()
		time.Sleep(150 * time.Millisecond) // The work.
		mu.Lock()
		defer mu.Unlock()
		if delete(inFlight, event.Key); (event.N+event.Key)%5 == 0 && a.Envelope.Attempt == 1 {
			w.WriteHeader(http.StatusInternalServerError)
		} else {
			next[event.Key]++
		}
	})
	id := f.api("ordered", object{"orderBy": "event.data.key", "retryDelayMs": 300})
	inParallel(keys, keys, func(key int) {
		for n := range each {
			f.fire(id, object{"key": key, "n": n})
		}
	})
	f.moveAll()
	f.must(f.Node("worker-1").Wait(f.ctx))

	runs := f.logged(keys*each, "state=succeeded")
	mu.Lock()
	defer mu.Unlock()
	if last := runs[0].Attempts; most < 2 || last[len(last)-1].Worker != "worker-2" {
		t.Errorf("at most %d ran at once, and the last on %+v", most, last)
	}
}

func TestDeletingATriggerCancelsRunsThatWaitForTheirKey(t *testing.T) {
	t.Parallel()
	f := start(t, 1, 1, func(w http.ResponseWriter, _ *http.Request, _ bed.Arrival) { w.WriteHeader(http.StatusBadGateway) })
	id := f.api("ordered", object{"orderBy": "event.data", "retryDelayMs": 300_000})
	for _, key := range []string{"a", "a", "a", "b"} {
		f.fire(id, key)
	}
	f.logged(2, "state=retrying")
	f.call(http.MethodDelete, "/v1/triggers/"+id, nil, http.StatusNoContent)
	f.logged(4, "state=cancelled")
}

func TestTheHoldAlsoCoversRunsThatAreAcceptedAndNeverCompleted(t *testing.T) {
	t.Parallel()
	f := start(t, 1, 1, nil)
	f.call(http.MethodPatch, "/v1/workflows/"+f.workflow, object{"timeoutMs": 300, "target": object{"completion": "callback"}}, http.StatusOK)
	id := f.api("forgotten", object{"concurrency": 5, "maxAttempts": 1})
	for i := range 60 {
		f.fire(id, i)
	}
	f.explains(id, "target_down")
	if e := f.explain(id); e.Backlog < 20 {
		t.Errorf("only %d of 60 runs were held", e.Backlog)
	}
}
