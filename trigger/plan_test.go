package trigger

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/trigger/schedule"
)

var epoch = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

// spreadTo returns an id whose five-field runs are due at that second of the minute.
func spreadTo(t *testing.T, second int) uuid.UUID {
	t.Helper()
	for n := range 1 << 16 {
		id := uuid.UUID{14: byte(n >> 8), 15: byte(n)}
		if timeline(t, id, "* * * * *").due(epoch).Second() == second {
			return id
		}
	}
	panic("no id has that second")
}

func timeline(t *testing.T, id uuid.UUID, text string) Timeline {
	t.Helper()
	trigger := &Trigger{ID: id, Anchor: epoch, Settings: Settings{Active: true, WorkflowID: &id, Rules: Rules{Timing: schedule.Timing{Schedule: text}}}}
	tl, err := trigger.Timeline()
	if err != nil {
		t.Fatal(err)
	}
	return tl
}

// ledger does with plans what the database does.
type ledger struct {
	timeline Timeline
	cursor   Cursor
	runs     []Occurrence
	missed   []*Run
}

func newLedger(tl Timeline, now time.Time) *ledger {
	l := &ledger{timeline: tl}
	l.save(tl.Start(now))
	return l
}

func (l *ledger) save(plan Plan) {
	l.cursor, l.runs = plan.Cursor, append(l.runs, plan.Runs...)
	if plan.Missed != nil {
		l.missed = append(l.missed, plan.Missed)
	}
}

func (l *ledger) tick(resumed, now time.Time) {
	if !l.cursor.PlanAt.IsZero() && !l.cursor.PlanAt.After(now) {
		l.save(l.timeline.Advance(l.cursor, resumed, now))
	}
}

func (l *ledger) edit(tl Timeline, now time.Time) {
	takenBack := func(o Occurrence) bool { return o.Due.After(now.Add(EditGrace)) && o.At.After(l.cursor.Floor) }
	if i := slices.IndexFunc(l.runs, takenBack); i >= 0 {
		l.cursor.Next = l.runs[i].At
	}
	l.runs = slices.DeleteFunc(l.runs, takenBack)
	l.save(tl.Replace(l.timeline, l.cursor, now))
	l.timeline = tl
}

func (l *ledger) dues() (seconds []float64) {
	for _, run := range l.runs {
		seconds = append(seconds, run.Due.Sub(epoch).Seconds())
	}
	return seconds
}

func second(n float64) time.Time { return epoch.Add(time.Duration(n * float64(time.Second))) }

func TestRandomEditsNeverDoubleAnOccurrenceOrFireAPastTime(t *testing.T) {
	texts := []string{"* * * * * *", "*/7 * * * * *", "* * * * *", "0 * * * * *", "*/2 * * * *", "@every 1500ms", "@at 2027-03-01T12:01:30Z"}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		id := uuid.UUID{15: byte(seed)}
		pick := func() Timeline {
			tl := timeline(t, id, texts[random.IntN(len(texts))])
			tl.trigger.Paused = random.IntN(4) == 0
			return tl
		}
		l := newLedger(pick(), epoch)
		for now := epoch; now.Before(second(240)); now = now.Add(time.Duration(1+random.IntN(700)) * time.Millisecond) {
			if l.tick(epoch, now); random.IntN(15) > 0 {
				continue
			}
			before := slices.Clone(l.runs)
			l.edit(pick(), now)
			for _, run := range l.runs {
				if !slices.Contains(before, run) && !run.Due.After(now) {
					t.Fatalf("seed %d: an edit at %v planned %+v", seed, now, run)
				}
				if l.timeline.trigger.Paused && run.Due.After(now.Add(EditGrace)) {
					t.Fatalf("seed %d: a pause at %v left %+v", seed, now, run)
				}
			}
		}
		for i := 1; i < len(l.runs); i++ {
			if !l.runs[i].At.After(l.runs[i-1].At) {
				t.Fatalf("seed %d: %+v was planned after %+v", seed, l.runs[i], l.runs[i-1])
			}
		}
	}
}

func TestEditsThatKeepTheTimesLoseNoOccurrence(t *testing.T) {
	for _, text := range []string{"* * * * * *", "* * * * *", "@every 1500ms", "@at 2027-03-01T12:01:30Z"} {
		for seed := range uint64(20) {
			random := rand.New(rand.NewPCG(seed, 1))
			tl := timeline(t, uuid.UUID{15: byte(seed)}, text)
			calm, edited := newLedger(tl, epoch), newLedger(tl, epoch)
			for now := epoch; now.Before(second(200)); now = now.Add(time.Duration(1+random.IntN(700)) * time.Millisecond) {
				calm.tick(epoch, now)
				if edited.tick(epoch, now); random.IntN(3) == 0 {
					edited.edit(tl, now)
				}
			}
			if len(calm.runs) == 0 || !slices.Equal(calm.runs, edited.runs) {
				t.Fatalf("%s, seed %d: without edits %v, with them %v", text, seed, calm.dues(), edited.dues())
			}
		}
	}
}

func TestAnOccurrenceRunsOnceWhenAnEditGivesItASpread(t *testing.T) {
	id := spreadTo(t, 40)
	l := newLedger(timeline(t, id, "0 * * * * *"), second(-5))
	l.edit(timeline(t, id, "* * * * *"), second(10))
	l.edit(timeline(t, id, "0-59 * * * *"), second(20))
	l.tick(epoch, second(95))
	if got, want := l.dues(), []float64{0, 100}; !slices.Equal(got, want) {
		t.Errorf("runs are due at %v, want %v", got, want)
	}
}

func TestCatchUp(t *testing.T) {
	const year = 365 * 24 * 3600
	for _, c := range []struct {
		name, schedule string
		resumed, now   float64
		missed         int64
		firstRun       float64
	}{
		{"a failover loses nothing", "* * * * * *", 20, 20, 0, 11},
		{"a fast schedule goes back 10 s", "* * * * * *", 100, 100, 79, 90},
		{"a year is one record", "* * * * * *", year, year, year - 21, year - 10},
		{"a minutely one goes back a minute", "0 * * * * *", 330, 330, 4, 300},
		{"an hourly one goes back 300 s", "0 0 * * * *", 3900, 3900, 0, 3600},
		{"and no further", "0 0 * * * *", 3901, 7195, 1, 7200},
		{"load alone misses nothing", "* * * * * *", 0, 500, 0, 11},
		{"an @at runs however late", "@at 2027-03-01T12:01:00Z", year, year, 0, 60},
	} {
		l := newLedger(timeline(t, uuid.Max, c.schedule), epoch)
		l.runs = nil
		l.tick(second(c.resumed), second(c.now))
		var missed int64
		if len(l.missed) > 0 {
			missed = l.missed[0].Count
		}
		if missed != c.missed || l.dues()[0] != c.firstRun {
			t.Errorf("%s: %d missed and the next at %v, want %d and %v", c.name, missed, l.dues()[0], c.missed, c.firstRun)
		}
	}
}

func TestRetryDelaysDoubleAndIgnoreInterruptions(t *testing.T) {
	rules := Rules{MaxAttempts: 3, RetryDelayMs: 1000}
	failed, lost := Attempt{Error: "no"}, Attempt{Interrupted: true}
	for _, c := range []struct {
		attempts []Attempt
		last     Outcome
		delay    time.Duration
		again    bool
	}{
		{[]Attempt{failed}, Outcome{}, time.Second, true},
		{[]Attempt{failed, lost, lost, failed}, Outcome{}, 2 * time.Second, true},
		{[]Attempt{failed, failed, failed}, Outcome{}, 0, false},
		{[]Attempt{failed}, Outcome{Final: true}, 0, false},
		{[]Attempt{failed}, Outcome{RetryAfter: 9 * time.Hour}, time.Hour, true},
	} {
		if delay, again := rules.Retry(c.attempts, c.last); delay != c.delay || again != c.again {
			t.Errorf("after %+v and %+v: %v, %v; want %v, %v", c.attempts, c.last, delay, again, c.delay, c.again)
		}
	}
}
