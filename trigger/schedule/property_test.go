package schedule_test

import (
	"math/rand/v2"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/trigger/schedule"
)

// compare checks Next and Count against the model, from instants anywhere on the
// timeline and from instants close to its middle.
func compare(t *testing.T, r *rand.Rand, m model, zone string, ticks []tick) {
	t.Helper()
	runs := m.runs(ticks)
	s, err := schedule.Parse(m.text(), zone, saved)
	if err != nil {
		if len(runs) > 0 || !strings.Contains(err.Error(), "never comes") {
			t.Fatalf("%q has %d runs, but: %v", m.text(), len(runs), err)
		}
		return
	}
	checkAgainst(t, r, s, m.text(), runs, ticks)
}

// checkAgainst takes all the runs on the timeline.
func checkAgainst(t *testing.T, r *rand.Rand, s *schedule.Schedule, name string, runs []time.Time, ticks []tick) {
	t.Helper()
	runsThrough := func(at time.Time) int { return sort.Search(len(runs), func(i int) bool { return runs[i].After(at) }) }
	draw := func() time.Time {
		i := 1 + r.IntN(len(ticks)-2)
		if r.IntN(2) == 0 {
			i = len(ticks)/2 + (r.IntN(3)-1)*r.IntN(1+r.IntN(120))
		}
		at := ticks[i].at
		if next := runsThrough(at); next < len(runs)-1 && r.IntN(3) == 0 {
			at = runs[next]
		}
		return at.Add([]time.Duration{0, 0, -1, 1, -time.Second, 500 * time.Millisecond}[r.IntN(6)])
	}
	for range 30 {
		after, through := draw(), draw()
		i := runsThrough(after)
		got, ok := s.Next(after)
		if i < len(runs) && (!ok || !got.Equal(runs[i])) {
			t.Fatalf("%s: Next(%v) = %v, %v, want %v", name, after, got, ok, runs[i])
		}
		if i == len(runs) && ok && !got.After(ticks[len(ticks)-1].at) {
			t.Fatalf("%s: Next(%v) = %v, which is no run", name, after, got)
		}
		if got, want := s.Count(after, through), max(0, runsThrough(through)-i); got != int64(want) {
			t.Fatalf("%s: Count(%v, %v) = %d, want %d", name, after, through, got, want)
		}
	}
}

// shifts finds the changes of offset in a year, without asking the zone for them.
func shifts(zone *time.Location, year int) []time.Time {
	offset := func(at time.Time) int { _, east := at.In(zone).Zone(); return east }
	var found []time.Time
	for day := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() == year; day = day.AddDate(0, 0, 1) {
		if offset(day) != offset(day.AddDate(0, 0, 1)) {
			n := sort.Search(86400, func(n int) bool { return offset(day.Add(time.Duration(n)*time.Second)) != offset(day) })
			found = append(found, day.Add(time.Duration(n)*time.Second))
		}
	}
	return found
}

func TestAgainstAWalkRoundZoneShifts(t *testing.T) {
	for name, years := range map[string][]int{
		"America/New_York":      {2025, 2037, 2038, 9998},
		"Australia/Lord_Howe":   {2026, 2044},
		"Pacific/Apia":          {2011}, // Lost 30 December.
		"Pacific/Kwajalein":     {1969}, // Went back 23 hours.
		"America/Havana":        {2026}, // Shifts at midnight.
		"America/Santiago":      {2040}, // Goes back into the day before.
		"Antarctica/Troll":      {2027}, // Shifts by two hours.
		"Europe/Dublin":         {2096}, // Saves daylight in winter.
		"Africa/Casablanca":     {2026},
		"Asia/Kathmandu":        {1985},
		"America/Ciudad_Juarez": {2022}, // Changed its rule in mid-winter.
	} {
		t.Run(name, func(t *testing.T) {
			zone, err := time.LoadLocation(name)
			if err != nil {
				t.Fatal(err)
			}
			for _, year := range years {
				r := rand.New(rand.NewPCG(1, uint64(year)))
				found := shifts(zone, year)
				if len(found) == 0 {
					t.Fatalf("no shift in %d", year)
				}
				for _, shift := range found {
					walkRound(t, r, zone, shift)
				}
				if year%4 == 0 {
					walkRound(t, r, zone, time.Date(year, 12, 31, 0, 0, 0, 0, time.UTC))
				}
			}
		})
	}
}

func walkRound(t *testing.T, r *rand.Rand, zone *time.Location, shift time.Time) {
	t.Helper()
	minutes := timeline(zone, shift.Add(-26*time.Hour), shift.Add(26*time.Hour), time.Minute)
	seconds := timeline(zone, shift.Add(-3*time.Minute), shift.Add(3*time.Minute), time.Second)
	for range 12 {
		compareTiming(t, r, zone.String(), minutes, false)
		compareTiming(t, r, zone.String(), seconds, false)
	}
	justBefore := shift.Add(-1).In(zone)
	for i := range 25 {
		m := model{exactly(0, time.Time.Second), drawTerm(r, 0, 59, time.Time.Minute), drawTerm(r, 0, 23, time.Time.Hour), anything, anything, anything}
		if r.IntN(3) > 0 {
			m.hour = listOf(m.hour, exactly((justBefore.Hour()+r.IntN(2))%24, time.Time.Hour))
		}
		if r.IntN(4) == 0 {
			m.weekday = drawTerm(r, 0, 6, weekdayOf)
		}
		compare(t, r, m, zone.String(), minutes)
		if i%5 == 0 {
			m.second, m.minute = drawTerm(r, 0, 59, time.Time.Second), listOf(m.minute, exactly(0, time.Time.Minute))
			compare(t, r, m, zone.String(), seconds)
		}
	}
}

func TestAgainstAWalkOfTheCalendar(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 400 {
		start := time.Date([]int{1968, 2026, 2099, 2399}[r.IntN(4)]+r.IntN(2), time.Month(1+r.IntN(12)), 1, 0, 0, 0, 0, time.UTC)
		m := model{
			exactly(0, time.Time.Second), exactly(0, time.Time.Minute), exactly(0, time.Time.Hour),
			drawDate(r), drawTerm(r, 1, 12, monthOf), drawWeekday(r),
		}
		compare(t, r, m, "UTC", timeline(time.UTC, start, start.AddDate(2, 0, 0), 24*time.Hour))
	}
}
