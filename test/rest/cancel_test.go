package rest_test

import (
	"net/http"
	"testing"

	"github.com/belfry/belfry/test/bed"
)

// cancel requires that a run ends as cancelled, without a dead letter, and that asking twice is fine.
func (d door) cancel(runID string) {
	d.Helper()
	d.expect(200, "POST /v1/runs/"+runID+"/cancel", nil)
	d.mentions(d.reaches(runID, "cancelled").Error, "owner")
	d.has(d.expect(200, "POST /v1/runs/"+runID+"/cancel", nil), object{"state": "cancelled"})
	d.equal("dead letters", len(d.letters(0)), 0)
}

func TestCancelAWaitingAndARunningRun(t *testing.T) {
	hungUp := make(chan string, 4)
	d := begin(t).door(func(_ http.ResponseWriter, r *http.Request, a bed.Arrival) {
		if dataOf(a) == "0" {
			<-r.Context().Done()
			hungUp <- runOf(a)
		}
	}, object{"concurrency": 1, "retryDelayMs": 0})
	ids := d.fireEach(4)
	d.arrivals(1)
	d.cancel(ids[1])
	d.do("pause")
	d.cancel(ids[2])
	d.cancel(ids[0])
	d.equal("the request that was cut off", <-hungUp, ids[0])
	d.do("resume")
	d.reaches(ids[3], "succeeded")
	d.equal("data", each(d.sink.Arrivals(), dataOf), []string{"0", "3"})
	d.mentions(d.refused(409, "POST /v1/runs/"+ids[3]+"/cancel", nil).Detail, "succeeded")
}

func TestCancelARetryingRunFreesItsThread(t *testing.T) {
	d := begin(t).door(failing, object{"threadStrategy": "reuse", "retryDelayMs": 300000})
	id := d.reaches(d.fire(0), "retrying").ID
	d.sink.Handle(nil)
	next := d.fire(1)
	d.cancel(id)
	d.equal("attempts", len(d.reaches(id, "cancelled").Attempts), 1)
	d.reaches(next, "succeeded")
}

func TestCancelAnAwaitedRunFreesItsPlace(t *testing.T) {
	d := begin(t).callbackDoor(nil, object{"concurrency": 1})
	id, next := d.awaiting(), d.fire(nil)
	d.cancel(id)
	d.complete(409, id, 1, nil)
	d.complete(200, next, 1, nil)
}

func TestDeletingATriggerRecordsWaitingEventsAsCancelled(t *testing.T) {
	g := newGate()
	d := begin(t).door(g.hold, object{"concurrency": 1})
	ids := d.fireEach(5)
	d.arrivals(1)
	d.remove()
	d.equal("their data", each(d.runs("cancelled", 4), func(r run) string { return string(r.Input[0].Data) }), []string{"1", "2", "3", "4"})
	g.open()
	d.reaches(ids[0], "succeeded")
}
