package rest_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

func TestRunNowIgnoresOverlapAndLeavesTheScheduleAlone(t *testing.T) {
	g, key := newGate(), keyed()
	d := begin(t).scheduleDoor(g.hold, object{"overlapPolicy": "skip", "payload": 7})
	next := d.get("/v1/triggers/" + d.id)["nextRunAt"]
	d.badFields(d.route("fire"), nil, "Idempotency-Key")
	first := d.expect(202, d.route("fire"), nil, key...)
	d.equal("a repeat", d.expect(200, d.route("fire"), nil, key...), first.with(object{"duplicate": true}))
	d.arrivals(1)
	d.expect(202, d.route("fire"), nil, keyed()...)
	d.equal("data", each(d.arrivals(2), dataOf), []string{"7", "7"})
	g.open()
	d.equal("runs", len(d.runs("succeeded", 2)), 2)
	d.has(d.get("/v1/triggers/"+d.id), object{"nextRunAt": next})
	d.do("pause")
	d.mentions(d.refused(409, d.route("fire"), nil, keyed()...).Detail, "paused")
}

var newYear = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func years(from, to int) object {
	return object{"from": newYear.AddDate(from, 0, 0), "to": newYear.AddDate(to, 0, 0)}
}

func TestBackfillRunsEachOccurrenceOnceAndInOrder(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"buffer_one", "skip", "terminate_other", "allow_all"} {
		t.Run(policy, func(t *testing.T) {
			d := begin(t).scheduleDoor(func(w http.ResponseWriter, r *http.Request, a bed.Arrival) {
				if dueOf(a).Equal(newYear) && a.Envelope.Attempt == 1 {
					failing(w, r, a)
				}
			}, object{"schedule": "0 */5 * 1 1 *", "endAt": newYear.AddDate(1, 0, -1), "overlapPolicy": policy, "retryDelayMs": 200, "backfill": object{"enabled": true}})
			hour := object{"from": newYear, "to": newYear.Add(time.Hour)}
			d.equal("statuses", statuses(together(3, func(int) bed.Response { return d.send(d.route("backfill"), hour) })), map[int]int{202: 3})
			d.has(d.expect(202, d.route("backfill"), hour.with(object{"to": newYear.Add(70 * time.Minute)})), object{"count": 2, "duplicates": 13})
			var want []time.Time
			for i := range 15 {
				want = append(want, newYear.Add(time.Duration(i)*5*time.Minute))
			}
			d.equal("the log", each(d.runs("succeeded", 15), func(r run) time.Time { return r.ScheduledAt }), want)
			if d.equal("requests", len(d.sink.Arrivals()), 16); policy != "allow_all" {
				d.equal("arrivals", each(d.sink.Arrivals(), dueOf), append([]time.Time{newYear}, want...))
			}
		})
	}
}

func TestBackfillPastItsLimitsMakesNoRun(t *testing.T) {
	p := begin(t)
	d := p.scheduleDoor(nil, object{"schedule": "* * * * * *", "endAt": newYear.AddDate(2, 0, 0)})
	route, ten := d.route("backfill"), object{"from": newYear, "to": newYear.Add(9 * time.Second)}
	p.mentions(p.refused(409, route, ten).Detail, "enabled")
	p.refused(409, p.door(nil, nil).route("backfill"), ten)
	d.edit(object{"backfill": object{"enabled": true}})
	p.mentions(p.refused(400, route, years(0, 1)).Detail, "maxWindowSeconds", "86400")
	d.edit(object{"backfill": object{"maxWindowSeconds": 366 * 86400, "maxActions": 10}})
	p.mentions(p.refused(400, route, years(0, 1)).Detail, "maxActions", "31622401")
	p.badFields(route, ten.with(object{"to": newYear.Add(10 * time.Second)}), "from")
	p.badFields(route, years(1, 0), "to")
	p.badFields(route, object{"from": in(0), "to": in(time.Hour)}, "to")
	p.badFields(route, object{}, "from", "to")
	d.do("pause")
	p.mentions(p.refused(409, route, ten).Detail, "paused")
	d.do("resume")
	p.equal("runs", p.column("/v1/runs", "id"), []string{})
	p.has(p.expect(202, route, ten), object{"count": 10})
}
