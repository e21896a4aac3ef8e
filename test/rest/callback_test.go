package rest_test

import (
	"net/http"
	"testing"

	"github.com/belfry/belfry/test/bed"
)

// complete calls back for an attempt, once that has arrived.
func (d door) complete(status int, runID string, attempt int, body any) {
	d.Helper()
	d.as(d.token(runID, attempt)).expect(status, "POST /v1/runs/"+runID+"/complete", body)
}

// awaiting fires a run, and returns once its request has been answered.
func (d door) awaiting() string {
	d.Helper()
	id := d.fire(nil)
	d.token(id, 1)
	d.settle()
	return d.reaches(id, "running").ID
}

func TestACallbackCompletesARunOnce(t *testing.T) {
	d := begin(t).callbackDoor(nil, nil)
	id := d.awaiting()
	run, route := d.as(d.token(id, 1)), "POST /v1/runs/"+id+"/complete"
	run.badFields(route, object{"state": "succeeded", "error": "no", "usage": object{"n": -1}}, "error", "usage")
	body := `{"output": {"z": 1.10, "a": "\u0000"}, "usage": {"tokens": 5}}`
	d.equal("statuses", statuses(together(6, func(int) bed.Response { return run.send(route, body) })), map[int]int{200: 1, 409: 5})
	done := d.reaches(id, "succeeded")
	d.equal("the run", []any{string(done.Output), done.Usage, len(done.Attempts)}, []any{`{"z":1.10,"a":"\u0000"}`, object{"tokens": 5}, 1})
	d.complete(409, id, 1, object{"error": "too late"})
}

func TestACallbackMayComeBeforeTheReply(t *testing.T) {
	g := newGate()
	d := begin(t).callbackDoor(g.hold, nil)
	id := d.fire(nil)
	d.complete(200, id, 1, object{"output": "early"})
	g.open()
	d.equal("output", d.reaches(id, "succeeded").Output, "early")
}

func TestEachAttemptHasItsOwnToken(t *testing.T) {
	d := begin(t).callbackDoor(func(w http.ResponseWriter, r *http.Request, a bed.Arrival) {
		if a.Envelope.Attempt == 2 {
			failing(w, r, a)
		}
	}, object{"maxAttempts": 5, "retryDelayMs": 0})
	id := d.fire(nil)
	d.complete(200, id, 1, object{"error": "out of paper"})
	d.token(id, 3)
	d.complete(409, id, 1, nil)
	d.complete(409, id, 2, nil)
	d.complete(200, id, 3, object{"state": "failed", "retry": false})
	failed := d.reaches(id, "failed")
	d.equal("attempts and dead letters", []any{len(failed.Attempts), failed.Attempts[0].Error, len(d.letters(1))}, []any{3, "out of paper", 1})
}

func TestACallbackThatNeverComesTimesOut(t *testing.T) {
	d := begin(t).callbackDoor(nil, object{"maxAttempts": 2, "retryDelayMs": 0})
	d.badFields("PATCH /v1/workflows/"+d.workflowID, object{"timeoutMs": 7*86400_000 + 1}, "timeoutMs")
	d.editWorkflow(object{"timeoutMs": 1000})
	failed := d.reaches(d.fire(nil), "failed")
	d.mentions(failed.Error, "timeoutMs")
	d.equal("attempts", len(failed.Attempts), 2)
	d.complete(409, failed.ID, 2, nil)
}

func TestAnAwaitedRunHoldsItsPlace(t *testing.T) {
	p := begin(t)
	d := p.callbackDoor(nil, object{"concurrency": 1})
	first, second := d.awaiting(), d.fire(nil)
	timed := p.callbackDoor(nil, object{"type": "schedule", "schedule": "@every 1s", "overlapPolicy": "skip", "active": false})
	timed.edit(object{"active": true})
	awaited := runOf(timed.arrivals(1)[0])
	p.mentions(timed.runs("skipped", 2)[1].Error, awaited)
	p.equal("requests", []int{len(d.sink.Arrivals()), len(timed.sink.Arrivals())}, []int{1, 1})

	d.complete(200, first, 1, nil)
	d.complete(200, second, 1, nil)
	timed.complete(200, awaited, 1, nil)
	timed.arrivals(2)
	timed.remove()
}

func TestAnAwaitedRunEndsWhateverBecomesOfItsTrigger(t *testing.T) {
	p := begin(t)
	for _, change := range []func(door){func(d door) { d.do("pause") }, func(d door) { d.edit(object{"active": false}) }, door.remove} {
		d := p.callbackDoor(nil, nil)
		id := d.awaiting()
		change(d)
		d.complete(200, id, 1, nil)
		p.reaches(id, "succeeded")
	}
}

func TestAnAwaitedRunOutlivesItsWorker(t *testing.T) {
	p, own := onOwnFleet(t, 1, 1)
	d := p.callbackDoor(nil, object{"concurrency": 2})
	during, after, third := d.awaiting(), d.awaiting(), d.fire(nil)
	p.must(own.Node("worker-1").Term(t.Context()))
	p.reaches(after, "running")
	d.complete(200, during, 1, nil)
	fourth := d.fire(nil)
	_, err := own.Start(t.Context(), bed.Worker, "worker-1")
	p.must(err)
	p.reaches(during, "succeeded")
	d.token(third, 1)
	p.settle()
	p.reaches(fourth, "scheduled")
	d.complete(200, after, 1, nil)
	p.equal("attempts", len(p.reaches(after, "succeeded").Attempts), 1)
	p.equal("requests", each(d.arrivals(4), runOf), []string{during, after, third, fourth})
}
