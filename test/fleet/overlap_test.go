package fleet

import (
	"net/http"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

func TestARetryFollowsItsTriggerAndStaysInTheWay(t *testing.T) {
	t.Parallel()
	f := start(t, 1, 1, func(w http.ResponseWriter, _ *http.Request, a bed.Arrival) {
		if a.Envelope.Attempt == 1 {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	f.schedule("tick", "* * * * * *", object{"retryDelayMs": 6000})
	retrying := f.logged(1, "state=retrying")[0]
	f.must(f.Node("worker-1").Term(f.ctx))
	f.add(bed.Worker, "worker-2")

	done := f.logged(1, "state=succeeded")[0]
	if done.ID != retrying.ID || len(done.Attempts) != 2 || done.Attempts[1].Worker != "worker-2" {
		t.Errorf("want run %s to succeed on worker-2, got %+v", retrying.ID, done)
	}
	arrivals := f.sink.Arrivals()
	if gap := arrivals[1].At.Sub(arrivals[0].At); arrivals[1].Envelope.RunID != retrying.ID || gap < 6*time.Second {
		t.Errorf("%v after the failure came run %s", gap, arrivals[1].Envelope.RunID)
	}
}

func TestAnAttemptThatTheDrainCutsShortIsNotAFailure(t *testing.T) {
	t.Parallel()
	f := start(t, 1, 1, heldUntil(nil), "BELFRY_DRAIN_TIMEOUT=1s")
	f.schedule("once", at(soon(time.Second)), object{"maxAttempts": 1})
	f.logged(1, "state=running")
	f.sink.Handle(nil)
	f.add(bed.Worker, "worker-2")
	f.must(f.Node("worker-1").Term(f.ctx))

	if done := f.logged(1, "state=succeeded")[0]; len(done.Attempts) != 2 || !done.Attempts[0].Interrupted {
		t.Errorf("the run ended as %+v", done)
	}
}

func TestDeletingATriggerCancelsWhatWaits(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	f := start(t, 1, 1, heldUntil(release))
	tick := f.schedule("tick", "* * * * * *")
	long := f.logged(1, "state=running")[0]
	f.logged(1, "state=skipped")

	f.call(http.MethodDelete, "/v1/triggers/"+tick, nil, http.StatusNoContent)
	cancelled := f.logged(1, "state=cancelled")
	if oldest := cancelled[len(cancelled)-1]; !oldest.ScheduledAt.Equal(long.ScheduledAt.Add(time.Second)) {
		t.Errorf("want the waiting run cancelled, got %+v", cancelled)
	}
	close(release)
	if done := f.logged(1, "state=succeeded"); done[0].ID != long.ID || len(f.sink.Arrivals()) != 1 || len(f.runs("state=scheduled")) != 0 {
		t.Errorf("after the delete: %+v succeeded, %d were delivered, %+v wait", done, len(f.sink.Arrivals()), f.runs("state=scheduled"))
	}
}

func TestASlowWorkflowHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	f := start(t, 1, 1, nil)
	slow := bed.SinkForTest(t, heldUntil(nil))
	slowFlow := f.create("/v1/workflows", object{"name": "slow", "maxConcurrency": 2, "target": object{"type": "http", "url": slow.URL}})
	for _, name := range []string{"s1", "s2", "s3", "s4"} {
		f.schedule(name, "* * * * * *", object{"workflowId": slowFlow})
	}
	tick := f.schedule("tick", "* * * * * *")
	f.during([]string{tick}, 2*time.Second, func() {})
	if n := len(slow.Arrivals()); n != 2 {
		t.Errorf("the workflow with maxConcurrency 2 has %d runs at once", n)
	}
}
