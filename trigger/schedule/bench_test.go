package schedule_test

import (
	"strings"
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

// costly holds the timings that give searches and counts the most to do.
var costly = map[string]string{
	"plain":   `{"schedule":"30 7 * * MON-FRI","timezone":"Europe/Berlin"}`,
	"skipped": `{"schedule":"* 2 * MAR SUN#2","timezone":"America/New_York"}`,
	"tenSkipped": `{"timezone":"America/New_York","startAt":"2040-01-01T00:00:00Z","spec":{"kind":"cron","expressions":[` +
		strings.Repeat(`"* 2 */13 MAR SUN#2",`, 9) + `"0 0 * FEB MON#5"]}}`,
	"overlapping": `{"timezone":"America/New_York","window":{"from":"09:10:10","to":"09:10:05"},"spec":{"kind":"cron","expressions":[
		"*/2 * * */2 * *","*/3 * * */3 * *","*/5 * * */5 * *","*/7 */2 * * */2 *","* */3 * * */3 *",
		"*/4 * */2 * * */2","*/6 * */3 * * */3","*/9 */5 * 1-15 * *","* * */5 * 1-6 *","*/11 * * * * 1-4"]}}`,
	"secondsInWindow": `{"schedule":"@every 1s","timezone":"Europe/Berlin","window":{"days":["mon","fri"],"from":"22:00","to":"06:00"}}`,
	"daysInWindow":    `{"schedule":"@every 7h","timezone":"Europe/Berlin","window":{"from":"09:00","to":"15:00"}}`,
	"refused":         `{"schedule":"@every 8760h","timezone":"Europe/Berlin","window":{"from":"09:00","to":"10:00"}}`,
	"years": `{"timezone":"Europe/Berlin","window":{"days":["mon"]},"spec":{"kind":"calendar","year":[` +
		strings.Repeat(`{"start":1970,"end":9999},`, 59) + `{"start":9000}]}}`,
}

func BenchmarkTiming(b *testing.B) {
	for name, text := range costly {
		timing := timingOf(b, text)
		ops := map[string]func(){"Compile": func() { _, _ = timing.Compile(saved) }}
		if s, err := timing.Compile(saved); err == nil {
			ops["Next"] = func() { s.Next(saved) }
			ops["CountYear"] = func() { s.Count(saved, saved.AddDate(1, 0, 0)) }
			ops["MinGap"] = func() { s.MinGap(saved) }
		}
		for op, call := range ops {
			b.Run(op+"/"+name, func(b *testing.B) {
				for b.Loop() {
					call()
				}
			})
		}
	}
}
