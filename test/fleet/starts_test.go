package fleet

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/belfry/belfry/test/bed"
)

// api makes an active api trigger.
func (f *fleet) api(name string, more ...object) string {
	f.t.Helper()
	return f.trigger(object{"name": name, "type": "api"}, more...)
}

type scheduledStart struct {
	ID, State, RunID string
	StartAt          time.Time
	Version          int
}

func TestScheduledStartsHaveTheOutcomeThatTheAPIReported(t *testing.T) {
	const starts = 1000
	f := start(t, 1, 2, nil)
	other := f.ClientOf(f.add(bed.API, "api-2"))
	triggers := []string{f.api("one"), f.api("two"), f.api("three"), f.api("four")}

	// told has what the answers say of each start.
	told := make([]scheduledStart, starts)
	first := soon(12 * time.Second)
	inParallel(starts, 8, func(i int) {
		f.report(f.Client().Call(f.ctx, bed.Request{
			Method: http.MethodPost, Path: "/v1/scheduled-starts", Header: http.Header{"Idempotency-Key": {fmt.Sprint(i)}},
			Body: object{"triggerId": triggers[i%len(triggers)], "startAt": first.Add(time.Duration(i) * 10 * time.Millisecond), "data": i},
		}, http.StatusCreated, &told[i]))
	})

	// Two clients race on each start, from well before a worker claims it to after it has run.
	var mu sync.Mutex
	answers := map[string]int{}
	var racers sync.WaitGroup
	random := rand.New(rand.NewPCG(3, 4))
	for i, original := range told {
		around := original.StartAt.Add(time.Duration(random.IntN(2500)-2200) * time.Millisecond)
		for _, client := range []*bed.Client{f.Client(), other} {
			action, body := "cancel", object{"expectedVersion": 1}
			if random.IntN(3) > 0 {
				action, body["startAt"] = "reschedule", original.StartAt.Add(time.Duration(random.IntN(4000)-2000)*time.Millisecond)
			}
			racers.Go(func() {
				time.Sleep(time.Until(around))
				answer, err := client.Do(f.ctx, bed.Request{Method: http.MethodPost, Path: "/v1/scheduled-starts/" + original.ID + "/" + action, Body: body})
				mu.Lock()
				defer mu.Unlock()
				answers[fmt.Sprint(action, " ", answer.Status)]++
				if f.report(err); answer.Status == http.StatusConflict {
					return
				}
				earlier := told[i]
				if f.report(answer.Decode(&told[i])); answer.Status != http.StatusOK || earlier.Version > 1 && (earlier.State != "cancelled" || action != "cancel") {
					t.Errorf("start %d was %+v, and then %s answered %d: %s", i, earlier, action, answer.Status, answer.Body)
				}
			})
		}
	}
	racers.Wait()
	t.Log(answers)
	if len(answers) != 4 {
		t.Errorf("want both actions to win and to lose, got %v", answers)
	}

	// Once a later run of each trigger has come, nothing is outstanding.
	end := first.Add(starts*10*time.Millisecond + 3*time.Second)
	for _, id := range triggers {
		f.must(f.Client().Call(f.ctx, bed.Request{
			Method: http.MethodPost, Path: "/v1/scheduled-starts", Header: http.Header{"Idempotency-Key": {"end " + id}},
			Body: object{"triggerId": id, "startAt": end},
		}, http.StatusCreated, nil))
	}
	arrived := map[string][]bed.Arrival{}
	for _, a := range f.through(end, triggers...) {
		arrived[a.Envelope.Events[0].ID] = append(arrived[a.Envelope.Events[0].ID], a)
	}
	listed, err := bed.List[scheduledStart](f.ctx, f.Client(), "/v1/scheduled-starts?limit=1000")
	f.must(err)
	final := map[string]scheduledStart{}
	for _, s := range listed {
		final[s.ID] = s
	}
	for i, s := range told {
		runs, state := arrived[s.ID], final[s.ID]
		switch {
		case s.State == "cancelled" && len(runs) == 0 && state.State == "cancelled":
		case s.State != "cancelled" && len(runs) == 1 && runs[0].Envelope.ScheduledAt.Equal(s.StartAt) && runs[0].Lateness() >= 0 &&
			string(runs[0].Envelope.Events[0].Data) == fmt.Sprint(i) && state.State == "started" && state.RunID == runs[0].Envelope.RunID:
		default:
			t.Errorf("start %d was reported as %+v, is listed as %+v, and ran %d times", i, s, state, len(runs))
		}
	}
}

// report is must for other goroutines.
func (f *fleet) report(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Error(err)
	}
}

func inParallel(n, width int, do func(i int)) {
	var workers sync.WaitGroup
	for w := range width {
		workers.Go(func() {
			for i := w; i < n; i += width {
				do(i)
			}
		})
	}
	workers.Wait()
}
