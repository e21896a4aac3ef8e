package schedule_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/belfry/belfry/trigger/schedule"
)

type wallTest func(wall time.Time) bool

// drawWindow often puts an edge close to the middle of the timeline.
func drawWindow(r *rand.Rand, middle time.Time) (*schedule.Window, wallTest) {
	if r.IntN(4) == 0 {
		return nil, anything.matches
	}
	secondOfDay := func(t time.Time) int { return t.Hour()*3600 + t.Minute()*60 + t.Second() }
	edge := func() time.Time {
		return middle.Add(time.Duration(r.IntN(241)-120) * []time.Duration{time.Second, time.Minute, 6 * time.Minute}[r.IntN(3)])
	}
	from, to := edge(), edge()
	length := (secondOfDay(to) - secondOfDay(from) + 86400) % 86400
	if length == 0 {
		return nil, anything.matches
	}
	w := &schedule.Window{From: from.Format(time.TimeOnly), To: to.Format(time.TimeOnly)}
	for _, day := range r.Perm(7)[:r.IntN(8)] {
		w.Days = append(w.Days, time.Weekday(day).String()[:3])
	}
	return w, func(wall time.Time) bool {
		since := (secondOfDay(wall) - secondOfDay(from) + 86400) % 86400
		opened := wall.Add(-time.Duration(since) * time.Second)
		return since < length && (w.Days == nil || slices.Contains(w.Days, opened.Weekday().String()[:3]))
	}
}

// drawRanges also reports whether a range spans the field.
func drawRanges(r *rand.Rand, low, high int, read func(time.Time) int) (ranges []schedule.Range, matches wallTest, spans bool) {
	for range 1 + r.IntN(2) {
		a, b := low+r.IntN(high-low+1), low+r.IntN(high-low+1)
		if r.IntN(4) == 0 {
			a, b = low, high
		}
		spans = spans || min(a, b) == low && max(a, b) == high
		ranges = append(ranges, schedule.Range{Start: min(a, b), End: new(max(a, b)), Step: new(1 + r.IntN(2))})
	}
	return ranges, func(wall time.Time) bool {
		return slices.ContainsFunc(ranges, func(g schedule.Range) bool {
			n := read(wall)
			return g.Start <= n && n <= *g.End && (n-g.Start)%*g.Step == 0
		})
	}, spans
}

// drawForm fills in a schedule that matches nothing between ticks, and returns its runs in the window.
func drawForm(r *rand.Rand, timing *schedule.Timing, ticks []tick, open wallTest) (runs []time.Time) {
	step := ticks[1].at.Sub(ticks[0].at)
	switch r.IntN(4) {
	case 0:
		every := (1 + r.IntN(1+r.IntN(100))) * int(step.Seconds())
		offset := r.IntN(every/int(step.Seconds())) * int(step.Seconds())
		timing.Spec = &schedule.Spec{Kind: "interval", EverySeconds: &every, OffsetSeconds: &offset}
		for _, now := range ticks {
			if (now.at.Unix()-int64(offset))%int64(every) == 0 && open(now.wall) {
				runs = append(runs, now.at)
			}
		}
		return runs
	case 1:
		spec := &schedule.Spec{Kind: "calendar"}
		tests, followsClock := []wallTest{open}, false
		draw := func(list *[]schedule.Range, low, high int, read func(time.Time) int) bool {
			ranges, matches, spans := drawRanges(r, low, high, read)
			*list, tests = ranges, append(tests, matches)
			return spans
		}
		if step == time.Second {
			draw(&spec.Second, 0, 59, time.Time.Second)
		}
		if step < time.Hour {
			followsClock = draw(&spec.Minute, 0, 59, time.Time.Minute)
			followsClock = draw(&spec.Hour, 0, 23, time.Time.Hour) || followsClock
		} else {
			draw(&spec.DayOfMonth, 1, 31, time.Time.Day)
			draw(&spec.Month, 1, 12, monthOf)
			draw(&spec.DayOfWeek, 0, 6, weekdayOf)
			draw(&spec.Year, ticks[0].at.Year(), ticks[0].at.Year()+3, time.Time.Year)
		}
		timing.Spec = spec
		return watch(ticks, followsClock, func(wall time.Time) bool {
			return !slices.ContainsFunc(tests, func(test wallTest) bool { return !test(wall) })
		})
	}
	timing.Spec = &schedule.Spec{Kind: "cron"}
	for range 1 + r.IntN(4) {
		m := model{exactly(0, time.Time.Second), exactly(0, time.Time.Minute), exactly(0, time.Time.Hour), anything, anything, anything}
		if step == time.Second {
			m.second = drawTerm(r, 0, 59, time.Time.Second)
		}
		if step < time.Hour {
			m.minute = drawTerm(r, 0, 59, time.Time.Minute)
			m.hour = listOf(drawTerm(r, 0, 23, time.Time.Hour), exactly((ticks[len(ticks)/2-1].wall.Hour()+r.IntN(2))%24, time.Time.Hour))
		} else if r.IntN(2) == 0 {
			m.date = listOf(drawDate(r), exactly(1+r.IntN(28), time.Time.Day))
		} else {
			m.month, m.weekday = drawTerm(r, 1, 12, monthOf), drawWeekday(r)
		}
		timing.Spec.Expressions = append(timing.Spec.Expressions, m.text())
		runs = append(runs, watch(ticks, m.minute.starred() || m.hour.starred(), func(wall time.Time) bool { return m.matches(wall) && open(wall) })...)
	}
	slices.SortFunc(runs, time.Time.Compare)
	return slices.CompactFunc(runs, time.Time.Equal)
}

// compareTiming draws a whole timing, and checks it against a walk of the timeline. With
// steady, the zone has no shifts, and MinGap is checked too.
func compareTiming(t *testing.T, r *rand.Rand, zone string, ticks []tick, steady bool) {
	t.Helper()
	timing := schedule.Timing{Timezone: zone, SpreadSeconds: new(r.IntN(3601))}
	window, open := drawWindow(r, ticks[len(ticks)/2].wall)
	timing.Window = window
	runs := drawForm(r, &timing, ticks, open)
	if steady || r.IntN(3) == 0 {
		timing.StartAt, timing.EndAt = &ticks[1+r.IntN(len(ticks)/2)].at, &ticks[len(ticks)-1-r.IntN(len(ticks)/2-1)].at
		runs = slices.DeleteFunc(runs, func(at time.Time) bool { return at.Before(*timing.StartAt) || at.After(*timing.EndAt) })
	}
	name, _ := json.Marshal(timing)
	s, err := timing.Compile(ticks[0].at.Add(-time.Second))
	if err != nil {
		if len(runs) > 0 {
			t.Fatalf("%s has %d runs, but: %v", name, len(runs), err)
		}
		return
	}
	if timing.EndAt != nil && len(runs) == 0 {
		t.Fatalf("%s never runs, but compiles", name)
	}
	checkAgainst(t, r, s, string(name), runs, ticks)

	var least time.Duration
	for i, at := range runs {
		if i > 0 && (least == 0 || at.Sub(runs[i-1]) < least) {
			least = at.Sub(runs[i-1])
		}
		if r.IntN(len(runs)) > 20 {
			continue
		}
		due := s.Due(at, r.Uint64())
		if due.Before(at) || due.Sub(at) > s.Spread() || i+1 < len(runs) && !due.Before(runs[i+1]) ||
			timing.EndAt != nil && due.After(*timing.EndAt) || due.After(at) && !open(timeline(s.Location(), due, due, time.Second)[0].wall) {
			t.Fatalf("%s: the run of %v is due at %v", name, at, due)
		}
	}
	if gap, ok := s.MinGap(ticks[0].at); steady && (gap != least || ok != (len(runs) > 1)) {
		t.Fatalf("%s: MinGap = %v, %v, want %v", name, gap, ok, least)
	}
}

func TestTimingsAgainstAWalk(t *testing.T) {
	start := time.Date(2027, 12, 30, 0, 0, 0, 0, time.UTC)
	for _, step := range []time.Duration{time.Second, time.Minute, 24 * time.Hour} {
		t.Run(fmt.Sprint(step), func(t *testing.T) {
			r := rand.New(rand.NewPCG(3, uint64(step)))
			ticks := timeline(time.UTC, start, start.Add(min(5000*step, 1500*24*time.Hour)), step)
			for range 200 {
				compareTiming(t, r, "UTC", ticks, true)
			}
		})
	}
}
