package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// term is the text of a cron field, and a plain statement of what it matches.
type term struct {
	text    string
	matches func(wall time.Time) bool
}

var anything = term{"*", func(time.Time) bool { return true }}

func (t term) starred() bool { return strings.HasPrefix(t.text, "*") }

func weekdayOf(wall time.Time) int { return int(wall.Weekday()) }

func monthOf(wall time.Time) int { return int(wall.Month()) }

func exactly(n int, read func(time.Time) int) term {
	return term{fmt.Sprint(n), func(wall time.Time) bool { return read(wall) == n }}
}

func listOf(items ...term) term {
	var texts []string
	for _, item := range items {
		texts = append(texts, item.text)
	}
	return term{strings.Join(texts, ","), func(wall time.Time) bool {
		return slices.ContainsFunc(items, func(item term) bool { return item.matches(wall) })
	}}
}

// drawTerm draws from what every field accepts.
func drawTerm(r *rand.Rand, low, high int, read func(time.Time) int) term {
	size := high - low + 1
	a, b, step := low+r.IntN(size), low+r.IntN(size), 1+r.IntN(1+r.IntN(size))
	every := func(text string, from, to int) term {
		return term{fmt.Sprintf("%s/%d", text, step), func(wall time.Time) bool {
			n := read(wall)
			return from <= n && n <= to && (n-from)%step == 0
		}}
	}
	switch r.IntN(7) {
	case 0:
		return anything
	case 1:
		return every("*", low, high)
	case 2:
		return every(fmt.Sprint(a), a, high)
	case 3:
		return every(fmt.Sprintf("%d-%d", min(a, b), max(a, b)), min(a, b), max(a, b))
	case 4:
		return term{fmt.Sprintf("%d-%d", a, b), func(wall time.Time) bool { return (read(wall)-a+size)%size <= (b-a+size)%size }}
	case 5:
		return listOf(drawTerm(r, low, high, read), exactly(a, read))
	default:
		return exactly(a, read)
	}
}

// workdayNearest tries each date of wall's month in turn.
func workdayNearest(wall time.Time, target int) int {
	best := -100
	for day := wall.AddDate(0, 0, 1-wall.Day()); day.Month() == wall.Month(); day = day.Add(24 * time.Hour) {
		if weekdayOf(day)%6 != 0 && max(day.Day()-target, target-day.Day()) < max(best-target, target-best) {
			best = day.Day()
		}
	}
	return best
}

func lastDate(wall time.Time) int { return wall.AddDate(0, 1, -wall.Day()).Day() }

func drawDate(r *rand.Rand) term {
	n := []int{1, 28, 29, 30, 31, 1 + r.IntN(31)}[r.IntN(6)]
	switch r.IntN(7) {
	case 0:
		return term{fmt.Sprintf("L-%d", n-1), func(wall time.Time) bool { return wall.Day()+n-1 == lastDate(wall) }}
	case 1:
		return term{"LW", func(wall time.Time) bool { return wall.Day() == workdayNearest(wall, lastDate(wall)) }}
	case 2:
		return term{fmt.Sprintf("%dW", n), func(wall time.Time) bool { return n <= lastDate(wall) && wall.Day() == workdayNearest(wall, n) }}
	case 3:
		return listOf(drawDate(r), drawDate(r))
	case 4:
		return anything
	default:
		return drawTerm(r, 1, 31, time.Time.Day)
	}
}

func drawWeekday(r *rand.Rand) term {
	n, week := r.IntN(8), 1+r.IntN(5)
	switch r.IntN(6) {
	case 0:
		return term{fmt.Sprintf("%dL", n), func(wall time.Time) bool {
			return weekdayOf(wall) == n%7 && wall.AddDate(0, 0, 7).Month() != wall.Month()
		}}
	case 1:
		return term{fmt.Sprintf("%d#%d", n, week), func(wall time.Time) bool { return weekdayOf(wall) == n%7 && (wall.Day()+6)/7 == week }}
	case 2:
		return listOf(drawWeekday(r), drawWeekday(r))
	case 3:
		return anything
	default:
		return drawTerm(r, 0, 6, weekdayOf)
	}
}

// model is a six-field cron that finds its runs by brute force.
type model struct{ second, minute, hour, date, month, weekday term }

func (m model) text() string {
	return strings.Join([]string{m.second.text, m.minute.text, m.hour.text, m.date.text, m.month.text, m.weekday.text}, " ")
}

func (m model) matches(wall time.Time) bool {
	if !m.hour.matches(wall) || !m.minute.matches(wall) || !m.second.matches(wall) || !m.month.matches(wall) {
		return false
	}
	if m.date.starred() || m.weekday.starred() {
		return m.weekday.matches(wall) && m.date.matches(wall)
	}
	return m.weekday.matches(wall) || m.date.matches(wall)
}

// tick is an instant, and what the zone's clock reads then, as a time in UTC.
type tick struct{ at, wall time.Time }

func timeline(zone *time.Location, from, to time.Time, step time.Duration) []tick {
	var ticks []tick
	for at := from; !at.After(to); at = at.Add(step) {
		_, offset := at.In(zone).Zone()
		ticks = append(ticks, tick{at, at.Add(time.Duration(offset) * time.Second)})
	}
	return ticks
}

// runs watches the clock at every tick. The model must match nothing between ticks.
func (m model) runs(ticks []tick) []time.Time {
	return watch(ticks, m.minute.starred() || m.hour.starred(), m.matches)
}

func watch(ticks []tick, followsClock bool, matches func(wall time.Time) bool) []time.Time {
	var runs []time.Time
	step, unread := ticks[1].at.Sub(ticks[0].at), ticks[0].wall
	for _, now := range ticks {
		run := false
		if followsClock {
			run = matches(now.wall)
		} else {
			for ; !unread.After(now.wall); unread = unread.Add(step) {
				run = run || matches(unread)
			}
		}
		if run {
			runs = append(runs, now.at)
		}
	}
	return runs
}
