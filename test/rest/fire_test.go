package rest_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

var needsN = object{"inputSchema": object{"type": "object", "required": []string{"n"}, "properties": object{"n": object{"type": "integer"}}}}

func TestFiredDataArrivesUntouched(t *testing.T) {
	d := begin(t).door(nil, object{"payload": object{"static": true}})
	const exact, static = `{"z":12345678901234567890123,"a":[1.10,1e400,-0],"nul":"\u0000","html":"<é&>"}`, `{"static":true}`
	largest := `"` + strings.Repeat("x", 1<<20-len(`{"data":""}`)) + `"`
	for i, c := range []struct{ body, want string }{
		{`{"data": ` + exact + "}\n", exact}, {`{"data":` + largest + `}`, largest}, {`{"data":false}`, "false"}, {`{"data":""}`, `""`},
		{`{}`, static}, {"", static},
	} {
		answer := d.expect(202, d.route("fire"), c.body)
		d.equal("the answer", answer, object{"runId": answer["runId"], "duplicate": false})
		logged, e := d.reaches(answer.text("runId"), "succeeded"), d.arrivals(i + 1)[i].Envelope
		d.equal("sent and logged", []string{string(e.Events[0].Data), string(logged.Input[0].Data)}, []string{c.want, c.want})
		d.equal("the envelope", []any{e.RunID, e.Trigger.Type, e.Payload, e.ScheduledAt.IsZero(), e.Events[0].ID},
			[]any{logged.ID, "api", object{"static": true}, true, logged.Input[0].ID})
	}
	d.refused(413, d.route("fire"), `{"data": `+largest+`}`)
	d.badFields(d.route("fire"), object{"n": 1}, "n")
}

func TestOneKeyMakesOneRunOnAnyReplica(t *testing.T) {
	p := begin(t)
	d, caller, key := p.door(nil, nil), p.key("caller").text("secret"), keyed()
	replicas := []project{p.as(caller), p.onReplica(caller)}
	responses := together(20, func(i int) bed.Response { return replicas[i%2].send(d.route("fire"), object{"data": []int{1}}, key...) })
	p.equal("statuses", statuses(responses), map[int]int{200: 19, 202: 1})
	runID := d.runs("succeeded", 1)[0].ID
	for _, response := range responses {
		var answer object
		p.must(response.Decode(&answer))
		p.equal("the answer", answer, object{"runId": runID, "duplicate": response.Status == 200})
	}
	p.mentions(p.refused(409, d.route("fire"), object{"data": 2}, key...).Detail, "Idempotency-Key")

	d.do("pause")
	d.editWorkflow(needsN)
	p.has(p.expect(200, d.route("fire"), `{"data": [ 1 ]}`, key...), object{"runId": runID, "duplicate": true})
	p.equal("runs", p.column("/v1/runs", "id"), []string{runID})
	p.expect(202, p.door(nil, nil).route("fire"), object{"data": 2}, key...)
}

func TestFiredDataMustFitTheSchemaAsItIsNow(t *testing.T) {
	d := begin(t).door(nil, nil)
	d.fire("anything")
	d.editWorkflow(needsN)
	key := keyed()
	d.badFields(d.route("fire"), object{"data": object{"n": "one"}}, "data.n")
	d.refused(400, d.route("fire"), nil, key...)
	d.expect(202, d.route("fire"), object{"data": object{"n": 1}}, key...)
	d.editWorkflow(object{"inputSchema": nil})
	d.fire("anything")
	d.equal("runs", len(d.column("/v1/runs", "id")), 3)
}

func TestEveryReplicaAtOnceRefusesATriggerThatCannotRun(t *testing.T) {
	p := begin(t)
	d, other := p.door(nil, nil), p.onReplica(p.key("caller").text("secret"))
	for reason, set := range map[string]func(on bool){
		"paused":      func(on bool) { d.do(map[bool]string{true: "resume", false: "pause"}[on]) },
		"active":      func(on bool) { d.edit(object{"active": on}) },
		"workflow":    func(on bool) { d.editWorkflow(object{"active": on}) },
		"no workflow": func(on bool) { d.edit(object{"workflowId": map[bool]any{true: d.workflowID}[on]}) },
	} {
		p.reaches(other.expect(202, d.route("fire"), nil).text("runId"), "succeeded")
		set(false)
		p.mentions(other.refused(409, d.route("fire"), nil).Detail, reason)
		set(true)
	}
	other.expect(202, d.route("fire"), nil)
	d.remove()
	other.refused(404, d.route("fire"), nil)
	p.equal("runs", len(p.column("/v1/runs", "id")), 5)
}

func TestWaitAnswersWithTheFinishedRun(t *testing.T) {
	g, key := newGate(), keyed()
	d := begin(t).door(func(w http.ResponseWriter, r *http.Request, a bed.Arrival) {
		g.hold(w, r, a)
		_, _ = w.Write([]byte(`{"sum":3}`))
	}, object{"maxAttempts": 1})
	caller := d.as(d.key("caller").text("secret"))
	early := caller.expect(202, d.route("fire?wait=50ms"), nil, key...)
	g.open()
	done := object{"state": "succeeded", "output": object{"sum": 3}}
	d.has(caller.expect(200, d.route("fire?wait=50s"), nil, key...), done.with(object{"runId": early["runId"], "duplicate": true}))
	d.has(caller.expect(200, d.route("fire?wait=50s"), nil), done.with(object{"duplicate": false}))
	d.sink.Handle(failing)
	d.has(caller.expect(200, d.route("fire?wait=50s"), nil), object{"state": "failed"})
	for _, wait := range []string{"soon", "-1s", "6m"} {
		d.badFields(d.route("fire?wait="+wait), nil, "wait")
	}
}

func TestACallerHasOnlyItsOwnTriggersRunsAndStarts(t *testing.T) {
	p := begin(t)
	allowed, barred := p.door(nil, nil), p.door(nil, nil)
	limited := p.as(p.create("/v1/keys", object{"user": "u", "role": "caller", "triggerIds": []string{allowed.id}}).text("secret"))
	free := p.as(p.key("caller").text("secret"))
	later, key := object{"triggerId": allowed.id, "startAt": in(time.Hour)}, keyed()
	limited.refused(403, barred.route("fire"), nil)
	limited.refused(403, "POST /v1/scheduled-starts", later.with(object{"triggerId": barred.id}), key...)
	free.refused(403, p.scheduleDoor(nil, nil).route("fire"), nil, key...)

	allowed.do("pause")
	waiting := limited.expect(201, "POST /v1/scheduled-starts", later, key...).text("id")
	others := free.expect(201, "POST /v1/scheduled-starts", later, key...).text("id")
	p.equal("its starts", limited.column("/v1/scheduled-starts", "id"), []string{waiting})
	limited.refused(404, "GET /v1/scheduled-starts/"+others, nil)
	limited.refused(404, "POST /v1/scheduled-starts/"+others+"/cancel", nil)
	limited.refused(404, "POST /v1/scheduled-starts/"+others+"/reschedule", object{"startAt": in(0)})
	allowed.do("resume")

	g := newGate()
	allowed.sink.Handle(g.hold)
	own, foreign := limited.expect(202, allowed.route("fire"), nil).text("runId"), free.expect(202, allowed.route("fire"), nil).text("runId")
	check := func(state string) {
		limited.reaches(own, state)
		free.reaches(foreign, state)
		limited.refused(404, "GET /v1/runs/"+foreign, nil)
		p.equal("its runs", limited.column("/v1/runs?triggerId="+allowed.id, "id"), []string{own})
	}
	check("running")
	g.open()
	check("succeeded")
}

func TestAFullBacklogIsRefusedUntilItDrains(t *testing.T) {
	p, own := onOwnFleet(t, 1, 0, "BELFRY_MAX_BACKLOG=5")
	d, key := p.door(nil, nil), keyed()
	p.expect(202, d.route("fire"), nil, key...)
	d.fireEach(4)
	p.mentions(p.refused(429, d.route("fire"), nil).Detail, "BELFRY_MAX_BACKLOG")
	if p.send(d.route("fire"), nil).Header.Get("Retry-After") == "" {
		t.Error("a 429 has no Retry-After")
	}
	p.expect(200, d.route("fire"), nil, key...)
	p.door(nil, nil).fire(1)

	_, err := own.Start(t.Context(), bed.Worker, "worker-1")
	p.must(err)
	p.equal("runs", len(d.runs("succeeded", 5)), 5)
	p.accepts(202, d.route("fire"), nil)
}
