package rest_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

func TestConcurrencyAndThreadsBoundTheRunsAtOnce(t *testing.T) {
	p := begin(t)
	for _, c := range []struct {
		settings      object
		most, threads int
	}{{nil, 64, 70}, {object{"concurrency": 3}, 3, 70}, {object{"concurrency": 3, "threadStrategy": "reuse"}, 1, 1}} {
		g := newGate()
		d := p.door(g.hold, c.settings)
		fired := d.fireEach(70)
		d.arrivals(c.most)
		p.settle()
		g.open()
		d.runs("succeeded", 70)
		threads := each(d.sink.Arrivals(), func(a bed.Arrival) string { return a.Envelope.ThreadID })
		slices.Sort(threads)
		p.equal("runs at once, and threads", []int{g.peak(), len(slices.Compact(threads))}, []int{c.most, c.threads})
		if c.most == 1 {
			p.equal("the order", each(d.sink.Arrivals(), runOf), fired)
		}
	}
}

func TestRaisingConcurrencyStartsWaitingRuns(t *testing.T) {
	d := begin(t).door(newGate().hold, object{"concurrency": 1})
	d.fireEach(4)
	d.arrivals(1)
	d.edit(object{"concurrency": 4})
	d.equal("running", len(d.runs("running", 4)), 4)
}

func TestAReusedThreadHoldsEvenARunByHand(t *testing.T) {
	g := newGate()
	d := begin(t).scheduleDoor(g.hold, object{"threadStrategy": "reuse", "overlapPolicy": "allow_all"})
	d.fireEach(3)
	d.arrivals(1)
	d.settle()
	g.open()
	d.runs("succeeded", 3)
	d.equal("runs at once", g.peak(), 1)
}

func TestUsageIsSummedOverAttempts(t *testing.T) {
	d := begin(t).door(func(w http.ResponseWriter, r *http.Request, a bed.Arrival) {
		if w.Header().Set("Belfry-Usage", `{"inputTokens": 12}`); a.Envelope.Attempt == 1 {
			failing(w, r, a)
		}
	}, object{"retryDelayMs": 0})
	d.equal("usage", d.reaches(d.fire(1), "succeeded").Usage, object{"inputTokens": 24})
	d.sink.Handle(func(w http.ResponseWriter, _ *http.Request, _ bed.Arrival) { w.Header().Set("Belfry-Usage", "lots") })
	d.equal("unreadable usage", len(d.reaches(d.fire(1), "succeeded").Usage), 0)
}

func TestDefinitionDigestPinsTheWorkflow(t *testing.T) {
	d := begin(t).door(nil, nil)
	d.badFields("PATCH /v1/triggers/"+d.id, object{"definitionDigest": "sha256:00"}, "definitionDigest")
	d.badFields("POST /v1/triggers", triggerBody().with(object{"workflowId": d.workflowID, "definitionDigest": "sha256:00"}), "definitionDigest")
	d.edit(object{"definitionDigest": d.get("/v1/workflows/" + d.workflowID)["digest"]})
	d.reaches(d.fire(1), "succeeded")

	changed := d.editWorkflow(object{"target": object{"url": d.sink.URL + "/v2"}})
	d.reaches(d.fire(2), "failed")
	d.mentions(d.letters(1)[0].Error, "definitionDigest")
	d.edit(object{"description": "other edits still work"})
	d.edit(object{"definitionDigest": changed["digest"]})
	d.replay(nil, 1)
	d.equal("requests", each(d.arrivals(2), func(a bed.Arrival) string { return a.Path + dataOf(a) }), []string{"/1", "/v22"})
}

func TestFilterDropsWhatDoesNotMatchAndDeadLettersWhatBreaksIt(t *testing.T) {
	d := begin(t).door(nil, object{"filter": "event.data.n > 1"})
	d.mentions(d.reaches(d.fire(object{"n": 1}), "skipped").Error, "filter")
	broken := d.reaches(d.fire(object{"m": 1}), "failed")
	d.mentions(broken.Error, "filter")
	d.reaches(d.fire(object{"n": 2}), "succeeded")
	d.equal("dead letters", each(d.letters(1), func(l letter) string { return l.RunID }), []string{broken.ID})
	d.equal("data", each(d.sink.Arrivals(), dataOf), []string{`{"n":2}`})
	for _, bad := range []string{"event.data.n >", "other.n == 1", "1 + 1"} {
		d.badFields("PATCH /v1/triggers/"+d.id, object{"filter": bad}, "filter")
	}
	d.badFields("PATCH /v1/triggers/"+d.id, object{"orderBy": "event."}, "orderBy")
	d.edit(object{"filter": nil})
	d.reaches(d.fire(object{"n": 1}), "succeeded")
}

func TestAnEventFiredAfterAnEditRunsUnderIt(t *testing.T) {
	t.Parallel()
	// Several at once, so that the worker is reading runs while an edit is made.
	for range 4 {
		t.Run("", func(t *testing.T) {
			d := begin(t).door(nil, nil)
			for i := range 15 {
				path := fmt.Sprint("/", i)
				d.editWorkflow(object{"target": object{"url": d.sink.URL + path}})
				d.fire(i)
				d.equal("the path", d.arrivals(i + 1)[i].Path, path)
			}
		})
	}
}

func TestRateLimitDelaysRunsAndDropsNone(t *testing.T) {
	d := begin(t).door(nil, object{"rateLimit": object{"runs": 3, "perSeconds": 1}})
	began := time.Now()
	d.fireEach(10)
	for i, a := range d.arrivals(10) {
		if after, least := a.At.Sub(began), time.Duration(i/3)*time.Second; after < least {
			t.Errorf("run %d came after %v, want at least %v", i, after, least)
		}
	}
	d.badFields("POST /v1/triggers", triggerBody().with(object{"rateLimit": object{"runs": 0}}), "rateLimit.runs", "rateLimit.perSeconds")

	d.edit(object{"rateLimit": object{"runs": 1, "perSeconds": 3600}})
	last := d.fireEach(2)[1]
	d.settle()
	d.reaches(last, "scheduled")
	d.edit(object{"rateLimit": nil})
	d.reaches(last, "succeeded")
}
