package schedule_test

import (
	"testing"

	"github.com/belfry/belfry/trigger/schedule"
)

var benchCases = []struct{ name, text, zone string }{
	{"minutes", "*/5 * * * *", ""},
	{"weekdays", "30 7 * * MON-FRI", "Europe/Berlin"},
	{"seconds", "* * * * * *", "America/New_York"},
	{"every", "@every 1h30m", ""},
	{"rare", "0 0 * FEB MON#5", "Australia/Lord_Howe"},
}

func BenchmarkSchedule(b *testing.B) {
	for _, c := range benchCases {
		s := mustParse(b, c.text, c.zone)
		occurrence, _ := s.Next(saved)
		yearLater := saved.AddDate(1, 0, 0)
		for _, op := range []struct {
			name string
			call func()
		}{
			{"Parse", func() { _, _ = schedule.Parse(c.text, c.zone, saved) }},
			{"Next", func() { s.Next(saved) }},
			{"Due", func() { s.Due(occurrence, 1) }},
			{"CountYear", func() { s.Count(saved, yearLater) }},
		} {
			b.Run(op.name+"/"+c.name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					op.call()
				}
			})
		}
	}
}
