package rest_test

import (
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

const replay = "POST /v1/dead-letters/replay"

// withLetters makes a trigger whose workflow has failed n events in turn, and works now.
func (p project) withLetters(n int) (door, []letter) {
	p.Helper()
	d := p.door(failing, object{"maxAttempts": 1, "concurrency": 1})
	d.fireEach(n)
	letters := d.letters(n)
	d.sink.Handle(nil)
	return d, letters
}

func (d door) handle(route string, choice object, count int) {
	d.Helper()
	d.has(d.expect(200, route, object{"triggerId": d.id}.with(choice)), object{"count": count})
}

func (d door) replay(choice object, count int) { d.Helper(); d.handle(replay, choice, count) }

func TestReplayRunsEachLetterOnceOldestFirst(t *testing.T) {
	d, _ := begin(t).withLetters(15)
	d.replay(object{"dryRun": true}, 15)
	total := 0
	for _, response := range together(6, func(int) bed.Response { return d.send(replay, object{"triggerId": d.id}) }) {
		var answer struct{ Count int }
		d.must(response.Decode(&answer))
		total += answer.Count
	}
	d.runs("succeeded", 15)
	events := each(d.sink.Arrivals(), eventOf)
	d.equal("events", events[15:], events[:15])
	d.equal("replayed, left and failed", []int{total, len(d.letters(0)), len(d.runs("failed", 0))}, []int{15, 0, 15})
}

func TestAnEventKeepsItsIDThroughReplaysAndReruns(t *testing.T) {
	d, first := begin(t).withLetters(1)
	d.sink.Handle(failing)
	d.replay(nil, 1)
	d.equal("the second letter's event", d.letters(1)[0].Event, first[0].Event)
	d.sink.Handle(nil)
	d.replay(nil, 1)
	d.runs("succeeded", 1)
	d.handle("POST /v1/runs/rerun", nil, 1)
	d.equal("the event", eventOf(d.arrivals(4)[3]), first[0].Event)
}

func TestReplayKeepsToPerSecond(t *testing.T) {
	d, _ := begin(t).withLetters(6)
	began := time.Now()
	d.replay(object{"perSecond": 4}, 6)
	for i, a := range d.arrivals(12)[6:] {
		if after, least := a.At.Sub(began), time.Duration(i)*250*time.Millisecond-5*time.Millisecond; after < least {
			t.Errorf("run %d came after %v, want at least %v", i, after, least)
		}
	}
}

func TestLettersAreChosenByIDsOrByTime(t *testing.T) {
	const discard = "POST /v1/dead-letters/discard"
	d := begin(t).door(failing, object{"maxAttempts": 1})
	var before []time.Time
	for i := range 4 {
		time.Sleep(2 * time.Millisecond) // Times count in milliseconds.
		before = append(before, time.Now())
		d.reaches(d.fire(i), "failed")
	}
	letters := d.letters(4)
	d.sink.Handle(nil)
	for _, route := range []string{replay, discard, "POST /v1/runs/rerun"} {
		d.badFields(route, object{}, "triggerId")
		d.badFields(route, object{"ids": []string{}}, "ids")
		d.handle(route, object{"dryRun": true, "since": before[1]}, 3)
	}
	d.replay(object{"since": before[1], "until": before[2]}, 1)
	d.equal("the replayed event", eventOf(d.arrivals(5)[4]), letters[1].Event)
	for _, count := range []int{1, 0} {
		d.has(d.expect(200, discard, object{"ids": []string{letters[2].ID, letters[2].ID}}), object{"count": count})
	}
	d.equal("letters", d.letters(0), []letter{letters[0], letters[3]})
	d.handle(discard, nil, 2)
	d.equal("letters and runs", []int{len(d.letters(0)), len(d.column("/v1/runs", "id"))}, []int{0, 5})
}

func TestLettersOfADeletedTriggerGoToAnother(t *testing.T) {
	d, letters := begin(t).withLetters(2)
	d.remove()
	d.mentions(d.refused(409, replay, object{"triggerId": d.id}).Detail, "toTriggerId")
	heir := d.door(nil, object{"concurrency": 1})
	d.replay(object{"toTriggerId": heir.id}, 2)
	d.equal("events", each(heir.arrivals(2), eventOf), []bed.Event{letters[0].Event, letters[1].Event})
}

func TestAReplayWaitsForATriggerThatIsOff(t *testing.T) {
	d, _ := begin(t).withLetters(2)
	d.edit(object{"active": false})
	d.replay(nil, 2)
	d.settle()
	d.equal("requests while it is off", len(d.sink.Arrivals()), 2)
	d.edit(object{"active": true})
	d.runs("succeeded", 2)
}

func TestRerunRepeatsFinishedRuns(t *testing.T) {
	const rerun = "POST /v1/runs/rerun"
	d, _ := begin(t).withLetters(1)
	ids := d.fireEach(3)
	d.runs("succeeded", 3)
	d.handle(rerun, object{"state": "succeeded"}, 3)
	events := each(d.arrivals(7), eventOf)
	d.equal("events", events[4:], events[1:4])
	d.has(d.expect(200, rerun, object{"ids": ids[1:2]}), object{"count": 1})
	d.equal("the event", eventOf(d.arrivals(8)[7]), events[2])
}

func TestATimedRunKeepsItsTimeAndDataWhenItRunsAgain(t *testing.T) {
	p := begin(t)
	for _, payload := range []any{nil, "old"} {
		sink := p.answering(200, "")
		made := p.startOnce(p.workflow(sink.URL, nil), object{"payload": payload})
		d := door{project: p, id: made.text("id"), sink: sink}
		p.await(made, "succeeded")
		d.edit(object{"payload": "new"})
		d.handle("POST /v1/runs/rerun", nil, 1)
		both := d.arrivals(2)
		p.equal("event and time", []any{eventOf(both[1]), dueOf(both[1])}, []any{eventOf(both[0]), dueOf(both[0])})
	}
}
