package fleet

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

// explains waits until explain gives exactly these reasons.
func (f *fleet) explains(trigger string, codes ...string) {
	f.t.Helper()
	f.must(bed.Eventually(f.ctx, func(context.Context) error {
		e := f.explain(trigger)
		var got []string
		for _, reason := range e.Reasons {
			if got = append(got, reason.Code); reason.Message == "" {
				return fmt.Errorf("%s has no message", reason.Code)
			}
		}
		if !slices.Equal(got, codes) || e.WillRun != (len(codes) == 0) || (e.Worker == "") != slices.Contains(codes, "no_worker") {
			return fmt.Errorf("want the reasons %v, got %+v", codes, e)
		}
		return nil
	}))
}

func TestExplainGivesEveryReasonAndDropsItOnceItIsMended(t *testing.T) {
	t.Parallel()
	f := start(t, 1, 1, nil)
	var shown []string
	// show requires a reason, and none once mend has run.
	show := func(code, trigger string, mend func()) {
		t.Helper()
		f.explains(trigger, code)
		mend()
		f.explains(trigger)
		shown = append(shown, code)
	}
	patch := func(path string, body object) func() {
		return func() { f.call(http.MethodPatch, path, body, http.StatusOK) }
	}
	workflow := func(name string, settings object) (id, path string) {
		settings["name"] = name
		id = f.create("/v1/workflows", settings)
		return id, "/v1/workflows/" + id
	}
	sink := object{"type": "http", "url": f.sink.URL}

	daily := f.schedule("daily", "@daily", object{"active": false})
	path := "/v1/triggers/" + daily
	show("inactive", daily, patch(path, object{"active": true}))
	f.call(http.MethodPost, path+"/pause", nil, http.StatusOK)
	show("paused", daily, func() { f.call(http.MethodPost, path+"/resume", nil, http.StatusOK) })
	patch(path, object{"workflowId": nil})()
	show("no_workflow", daily, patch(path, object{"workflowId": f.workflow}))
	patch(path, object{"endAt": time.Now()})()
	show("ended", daily, patch(path, object{"endAt": nil}))

	off, offPath := workflow("off", object{"active": false, "target": sink})
	show("workflow_inactive", f.api("to off", object{"workflowId": off}), patch(offPath, object{"active": true}))

	var pinned struct{ Digest string }
	f.must(f.Client().Get(f.ctx, offPath, &pinned))
	id := f.api("pinned", object{"workflowId": off, "definitionDigest": pinned.Digest})
	patch(offPath, object{"timeoutMs": 1})()
	show("definition_changed", id, patch(offPath, object{"timeoutMs": nil}))

	absent, absentPath := workflow("absent", object{"target": object{"type": "command", "name": "absent"}})
	show("target_missing", f.api("to absent", object{"workflowId": absent}), patch(absentPath, object{"target": sink}))

	failing := bed.SinkForTest(t, func(w http.ResponseWriter, _ *http.Request, _ bed.Arrival) { w.WriteHeader(http.StatusBadGateway) })
	down, downPath := workflow("down", object{"target": object{"type": "http", "url": failing.URL}})
	id = f.api("to down", object{"workflowId": down})
	for i := range 20 {
		f.fire(id, i)
	}
	show("target_down", id, patch(downPath, object{"target": sink}))

	release := make(chan struct{})
	slow, _ := workflow("slow", object{"target": object{"type": "http", "url": bed.SinkForTest(t, heldUntil(release)).URL}})
	show("overlap", f.schedule("tick", "* * * * * *", object{"workflowId": slow, "overlapPolicy": "skip"}), func() { close(release) })

	id = f.api("limited", object{"rateLimit": object{"runs": 1, "perSeconds": 3600}})
	f.fire(id, 1)
	f.fire(id, 2)
	show("rate_limit", id, patch("/v1/triggers/"+id, object{"rateLimit": nil}))

	f.must(f.Node("scheduler-1").Kill())
	show("no_leader", daily, func() { f.add(bed.Scheduler, "scheduler-2") })
	f.must(f.Node("worker-1").Kill())
	show("no_worker", daily, func() { f.add(bed.Worker, "worker-2") })

	patch(path, object{"active": false, "workflowId": nil})()
	f.explains(daily, "inactive", "no_workflow")

	var document struct {
		Components struct {
			Schemas struct {
				Reason struct {
					Properties struct{ Code struct{ Enum []string } }
				}
			}
		}
	}
	f.must(f.Client().Get(f.ctx, "/openapi.json", &document))
	slices.Sort(shown)
	if all := slices.Sorted(slices.Values(document.Components.Schemas.Reason.Properties.Code.Enum)); !slices.Equal(shown, all) {
		t.Errorf("the reasons are %v, and this test shows %v", all, shown)
	}
}
