package rest_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

func TestFieldsOfTheOtherTypeAreRefusedByName(t *testing.T) {
	p := begin(t)
	timed := object{
		"schedule": "@daily", "spec": object{"kind": "interval", "everySeconds": 5}, "timezone": "UTC", "startAt": in(0), "endAt": in(time.Hour),
		"window": object{"days": []string{"mon"}}, "spreadSeconds": 0, "overlapPolicy": "skip", "catchUpWindowSeconds": 0, "backfill": object{"enabled": false},
	}
	fields := slices.Collect(maps.Keys(timed))
	p.badFields("POST /v1/triggers", timed.with(object{"name": "fired", "type": "api"}), fields...)
	p.badFields("PATCH /v1/triggers/"+p.door(nil, nil).id, timed, fields...)
	p.badFields("POST /v1/triggers", triggerBody().with(object{"concurrency": 2}), "concurrency")
	p.badFields("POST /v1/triggers", triggerBody().with(object{"spec": timed["spec"]}), "spec")
}

func TestPreviewAndTriggerAgreeOnTheNextTimes(t *testing.T) {
	p := begin(t)
	limits := object{"startAt": "2090-01-02T01:00:00+01:00", "spreadSeconds": 0} // A Monday.
	for _, c := range []struct {
		timing object
		want   []string
	}{
		{object{"spec": object{"kind": "cron", "expressions": []string{"0 9 * * *", "0 9,17 * * *"}}}, []string{"02T09:00", "02T17:00", "03T09:00"}},
		{object{"spec": object{"kind": "interval", "everySeconds": 3600, "offsetSeconds": 300}}, []string{"02T00:05", "02T01:05", "02T02:05"}},
		{
			object{"timezone": "Asia/Tokyo", "spec": object{"kind": "calendar", "hour": []object{{"start": 10, "end": 12, "step": 2}}}},
			[]string{"02T01:00", "02T03:00", "03T01:00"},
		},
		{object{"schedule": "@hourly", "endAt": "2090-01-02T01:00:00Z"}, []string{"02T00:00", "02T01:00"}},
		{object{"schedule": "@hourly", "window": object{"days": []string{"tue"}, "from": "23:00", "to": "01:00"}}, []string{"03T23:00", "04T00:00", "10T23:00"}},
	} {
		timing, want := c.timing.with(limits), each(c.want, func(at string) string { return "2090-01-" + at + ":00Z" })
		p.equal("the preview", p.expect(200, "POST /v1/schedules/preview", timing.with(object{"count": 3}))["next"], want)
		d := p.door(nil, timing.with(object{"type": "schedule"}))
		p.has(p.get("/v1/triggers/"+d.id), object{"nextRunAt": want[0], "startAt": "2090-01-02T00:00:00Z"})
	}
	p.badFields("POST /v1/triggers", triggerBody().with(limits).with(object{"endAt": in(0)}), "endAt")
}

func TestSpreadMovesTriggersApartButNotThePreview(t *testing.T) {
	p := begin(t)
	first := time.Date(2090, 1, 2, 0, 0, 0, 0, time.UTC)
	timing, seen := object{"schedule": "@daily", "startAt": first, "spreadSeconds": 3600}, map[time.Duration]bool{}
	p.equal("the preview", p.expect(200, "POST /v1/schedules/preview", timing.with(object{"count": 1}))["next"], []time.Time{first})
	for range 8 {
		var made struct{ NextRunAt time.Time }
		p.must(p.client.Get(t.Context(), "/v1/triggers/"+p.scheduleDoor(nil, timing).id, &made))
		delay := made.NextRunAt.Sub(first)
		if seen[delay.Truncate(time.Minute)] = true; delay < 0 || delay >= time.Hour {
			t.Errorf("the run is moved by %v", delay)
		}
	}
	if len(seen) < 2 {
		t.Errorf("all runs are in one minute: %v", seen)
	}
}

func TestAScheduleRunsOnlyFromStartAtToEndAt(t *testing.T) {
	p := begin(t)
	first := in(6 * time.Second).Truncate(time.Second)
	want := []time.Time{first, first.Add(time.Second), first.Add(2 * time.Second)}
	d := p.scheduleDoor(nil, object{"schedule": "* * * * * *", "startAt": want[0], "endAt": want[2], "overlapPolicy": "buffer_all"})
	d.runs("succeeded", 3)
	p.equal("runs", each(d.sink.Arrivals(), dueOf), want)
	p.equal("what is to come", []any{p.get("/v1/triggers/" + d.id)["nextRunAt"], len(d.runs("scheduled", 0))}, []any{nil, 0})
}

func TestMinIntervalAppliesToActiveSchedules(t *testing.T) {
	p := begin(t)
	older := p.scheduleDoor(nil, object{"schedule": "@every 10m"})
	p.expect(200, "PATCH /v1/projects/"+p.id, object{"minIntervalSeconds": 3600})
	uneven := triggerBody().with(object{"schedule": "0,30 9 * * *", "active": true})
	p.badFields("POST /v1/triggers", uneven, "schedule")
	p.badFields("POST /v1/triggers/batch", object{"items": []object{uneven}}, "items[0].schedule")
	p.badFields("POST /v1/triggers", object{"name": "spec", "active": true, "spec": object{"kind": "interval", "everySeconds": 3599}}, "spec")
	edit := "PATCH /v1/triggers/" + p.create("/v1/triggers", uneven.with(object{"active": false})).text("id")
	p.badFields(edit, object{"active": true}, "schedule")
	p.expect(200, edit, object{"active": true, "schedule": "@hourly"})
	p.badFields(edit, object{"schedule": "@every 59m"}, "schedule")
	older.do("pause")
	older.edit(object{"active": false})
}

func TestCatchUpWindowDecidesWhatRunsAfterDowntime(t *testing.T) {
	p, own := onOwnFleet(t, 1, 1)
	secondly := object{"schedule": "* * * * * *"}
	none, all := p.scheduleDoor(nil, secondly.with(object{"catchUpWindowSeconds": 0})), p.scheduleDoor(nil, secondly.with(object{"catchUpWindowSeconds": 3600}))
	none.runs("succeeded", 2)
	p.must(own.Node("scheduler-1").Term(t.Context()))
	p.must(own.Node("worker-1").Term(t.Context()))
	down := time.Now()
	time.Sleep(13 * time.Second) // Longer than both the default window and what was planned.
	up := time.Now()
	for name, role := range map[string]bed.Role{"scheduler-1": bed.Scheduler, "worker-1": bed.Worker} {
		_, err := own.Launch(role, name)
		p.must(err)
	}

	during := func(d door) (dues []time.Time) {
		arrivals, err := d.sink.Wait(t.Context(), func(got []bed.Arrival) bool { return len(got) > 0 && dueOf(got[len(got)-1]).After(up) })
		p.must(err)
		return slices.DeleteFunc(each(arrivals, dueOf), func(due time.Time) bool { return due.Before(down) || due.After(up) })
	}
	var want []time.Time
	for at := down.UTC().Truncate(time.Second).Add(time.Second); at.Before(up); at = at.Add(time.Second) {
		want = append(want, at)
	}
	p.equal("with a large window", during(all), want)
	p.equal("missed with a large window", len(all.runs("missed", 0)), 0)
	p.equal("with no window", during(none), []time.Time{})
	if missed := none.runs("missed", 1); len(missed) != 1 || missed[0].Count < len(want) {
		t.Errorf("missed: %+v, want one record of at least %d", missed, len(want))
	}
}
