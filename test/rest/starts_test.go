package rest_test

import (
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

const createStart = "POST /v1/scheduled-starts"

// startAt schedules a start, and returns its path.
func (d door) startAt(at time.Time, data any) string {
	d.Helper()
	return "/v1/scheduled-starts/" + d.expect(201, createStart, object{"triggerId": d.id, "startAt": at, "data": data}, keyed()...).text("id")
}

func TestAStartRunsAtItsTimeOrAtOnceIfThatHasPassed(t *testing.T) {
	d := begin(t).door(nil, nil)
	for i, at := range []time.Time{newYear, in(2 * time.Second)} {
		path := d.startAt(at, i)
		a := d.arrivals(i + 1)[i]
		if d.equal("time and data", []any{dueOf(a), eventOf(a).Data}, []any{at, i}); a.Lateness() < 0 {
			t.Errorf("it was %v early", -a.Lateness())
		}
		d.reaches(runOf(a), "succeeded")
		d.has(d.get(path), object{"state": "started", "runId": runOf(a), "version": 1})
		d.refused(409, "POST "+path+"/cancel", object{"expectedVersion": 1})
		d.refused(409, "POST "+path+"/reschedule", object{"expectedVersion": 1, "startAt": in(time.Hour)})
	}
}

func TestBadStartsAreRefused(t *testing.T) {
	d := begin(t).door(nil, nil)
	d.editWorkflow(needsN)
	good := object{"triggerId": d.id, "startAt": in(366*24*time.Hour - time.Minute), "data": object{"n": 1}}
	d.badFields(createStart, good, "Idempotency-Key")
	for field, bad := range map[string]object{
		"startAt": {"startAt": in(367 * 24 * time.Hour)}, "data.n": {"data": object{"n": "one"}}, "triggerId": {"triggerId": d.scheduleDoor(nil, nil).id},
	} {
		d.mentions(d.refused(400, createStart, good.with(bad), keyed()...).Detail, field)
	}
	d.equal("starts", d.column("/v1/scheduled-starts", "id"), []string{})
	made := d.expect(201, createStart, good, keyed()...)
	d.badFields("POST /v1/scheduled-starts/"+made.text("id")+"/reschedule", object{"startAt": in(367 * 24 * time.Hour)}, "startAt")
	d.badFields("POST /v1/scheduled-starts/"+made.text("id")+"/reschedule", object{}, "startAt")
}

func TestARepeatedStartIsTheFirstWhateverHappenedSince(t *testing.T) {
	d, key := begin(t).door(nil, nil), keyed()
	body := object{"triggerId": d.id, "startAt": in(time.Hour), "reference": "order 7", "data": "text"}
	d.equal("statuses", statuses(together(8, func(int) bed.Response { return d.send(createStart, body, key...) })), map[int]int{201: 8})
	d.startAt(in(time.Hour), nil)
	ids := d.column("/v1/scheduled-starts?state=scheduled&reference=order+7&triggerId="+d.id, "id")
	d.equal("starts", len(ids), 1)
	d.refused(409, createStart, body.with(object{"startAt": in(2 * time.Hour)}), key...)

	d.editWorkflow(needsN)
	d.has(d.expect(201, createStart, body, key...), object{"id": ids[0]})
	d.remove()
	d.has(d.expect(201, createStart, body, key...), object{"id": ids[0]})
	d.refused(404, createStart, body, keyed()...)
	newProject(t).refused(404, createStart, body, key...)
}

func TestVersionsGuardAStart(t *testing.T) {
	d := begin(t).door(nil, nil)
	moved, dropped := d.startAt(in(time.Hour), "moved"), d.startAt(in(8*time.Second), "dropped")
	for range 2 {
		d.has(d.expect(200, "POST "+dropped+"/cancel", object{"expectedVersion": 1}), object{"state": "cancelled", "version": 2})
	}
	d.refused(409, "POST "+dropped+"/reschedule", object{"expectedVersion": 2, "startAt": in(0)})

	move := object{"expectedVersion": 1, "startAt": in(9 * time.Second)}
	d.equal("statuses", statuses(together(6, func(int) bed.Response { return d.send("POST "+moved+"/reschedule", move) })), map[int]int{200: 1, 409: 5})
	d.refused(409, "POST "+moved+"/cancel", object{"expectedVersion": 1})
	d.has(d.expect(200, "POST "+moved+"/reschedule", object{"expectedVersion": 2, "startAt": newYear}), object{"version": 3, "startAt": newYear})
	d.runs("succeeded", 1)
	d.equal("data", each(d.sink.Arrivals(), dataOf), []string{`"moved"`})
	d.equal("runs still to come", len(d.runs("scheduled", 0)), 0)
}

func TestAStartWaitsOutAPauseAndCanBeCancelledMeanwhile(t *testing.T) {
	d := begin(t).door(nil, nil)
	d.do("pause")
	kept := d.startAt(in(0), "kept")
	for range 20 {
		d.has(d.expect(200, "POST "+d.startAt(in(0), "at once")+"/cancel", nil), object{"state": "cancelled"})
	}
	dropped := d.startAt(in(0), "dropped")
	d.settle()
	d.has(d.get(kept), object{"state": "scheduled"})
	d.expect(200, "POST "+dropped+"/cancel", object{"expectedVersion": 1})
	d.equal("requests while paused", len(d.sink.Arrivals()), 0)
	d.do("resume")
	d.runs("succeeded", 1)
	d.settle()
	d.equal("data", each(d.sink.Arrivals(), dataOf), []string{`"kept"`})
}

func TestAPausedStartCanBeCancelledAroundItsTime(t *testing.T) {
	d := begin(t).door(nil, nil)
	d.do("pause")
	at := in(1500 * time.Millisecond)
	var paths []string
	for range 12 {
		paths = append(paths, d.startAt(at, nil))
	}
	d.equal("statuses", statuses(together(len(paths), func(i int) bed.Response {
		time.Sleep(time.Until(at.Add(time.Duration(i-9) * 100 * time.Millisecond)))
		return d.send("POST "+paths[i]+"/cancel", nil)
	})), map[int]int{200: len(paths)})
}

func TestAStartThatCannotRunIsDeadLettered(t *testing.T) {
	p := begin(t)
	for cause, spoil := range map[string]func(door){
		"inactive":        func(d door) { d.edit(object{"active": false}) },
		"active workflow": func(d door) { d.editWorkflow(object{"active": false}) },
		"workflow":        func(d door) { d.edit(object{"workflowId": nil}) },
		"inputSchema":     func(d door) { d.editWorkflow(needsN) },
	} {
		d := p.door(nil, nil)
		path := d.startAt(in(time.Hour), "text")
		spoil(d)
		p.expect(200, "POST "+path+"/reschedule", object{"startAt": in(0)})
		dead := d.letters(1)[0]
		p.mentions(dead.Error, cause)
		p.equal("its data, and requests", []any{dead.Event.Data, len(d.sink.Arrivals())}, []any{"text", 0})
	}
}

func TestDeletingATriggerCancelsItsStarts(t *testing.T) {
	d := begin(t).door(nil, nil)
	d.do("pause")
	paths := []string{d.startAt(in(time.Hour), nil), d.startAt(in(8*time.Second), nil), d.startAt(in(0), nil)}
	d.settle()
	d.remove()
	for _, path := range paths {
		d.has(d.get(path), object{"state": "cancelled"})
		d.refused(409, "POST "+path+"/reschedule", object{"startAt": in(0)})
	}
}
