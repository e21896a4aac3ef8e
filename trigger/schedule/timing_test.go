package schedule_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/trigger/input"
	"github.com/belfry/belfry/trigger/schedule"
)

func timingOf(t testing.TB, text string) *schedule.Timing {
	t.Helper()
	timing, problems := input.New[schedule.Timing]([]byte(text))
	if problems != nil {
		t.Fatalf("%s: %v", text, problems)
	}
	return &timing
}

func mustCompile(t testing.TB, text string) *schedule.Schedule {
	t.Helper()
	s, err := timingOf(t, text).Compile(saved)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s
}

func TestTimingPreviews(t *testing.T) {
	for _, c := range []struct{ timing, description, next, warning string }{
		{
			`{"spec":{"kind":"cron","expressions":["0 9 * * *","@daily","0 0 0 * * *"]},"window":{"days":["Friday","sat"]}}`,
			"At 09:00 every day; and at 00:00 every day; and at 00:00 every day, only on Friday and Saturday", "2026-01-02T00:00 2026-01-02T09:00", "",
		},
		{
			`{"spec":{"kind":"cron","expressions":["0 23 * * *","0 12 * * *"]},"window":{"days":["fri"],"from":"22:00","to":"6:00"}}`,
			"At 23:00 every day; and at 12:00 every day, only between 22:00 and 06:00 on Friday", "2026-01-02T23:00 2026-01-09T23:00", "spec.expressions[1]",
		},
		{
			`{"spec":{"kind":"interval","everySeconds":3600,"offsetSeconds":300},"spreadSeconds":120}`,
			"Every hour, offset by 5 minutes, spread over 2 minutes", "2026-01-01T00:05 2026-01-01T01:05", "",
		},
		{
			`{"spec":{"kind":"calendar","minute":[{"start":30,"step":20}],"month":[{"start":2}],"dayOfMonth":[{"start":29}],"year":[{"start":2027},{"start":9996}]}}`,
			"At 00:30 and 00:50 on day 29 of the month in February in 2027 and 9996", "9996-02-29T00:30 9996-02-29T00:50", "",
		},
		{
			`{"schedule":"@daily","startAt":"2026-03-01T01:00:00+01:00","endAt":"2026-03-02T00:00:00Z"}`,
			"At 00:00 every day, starting 2026-03-01T00:00:00Z, until 2026-03-02T00:00:00Z", "2026-03-01 2026-03-02", "",
		},
		{
			`{"schedule":"@every 1h","window":{"from":"09:00","to":"24:00"}}`,
			"Every hour, only between 09:00 and 24:00", "2026-01-01T09:00:07 2026-01-01T10:00:07", "",
		},
		{
			`{"schedule":"30 2 8 3 *","timezone":"America/New_York","window":{"to":"03:00"}}`,
			"At 02:30 on day 8 of the month in March, only between 00:00 and 03:00", "2026-03-08T07:00 2027-03-08T07:30", "",
		},
		{`{"schedule":"@every 1h","startAt":"2020-01-01T00:00:00Z","endAt":"2021-01-01T00:00:00Z"}`, "", "", "endAt 2021-01-01T00:00:00Z has already passed"},
		{`{"schedule":"@yearly","endAt":"2026-06-01T00:00:00Z"}`, "", "", "no occurrence is left"},
		{`{"schedule":"@at 2020-01-01T12:00:00Z","window":{"from":"09:00"}}`, "", "", "already passed"},
		{`{"spec":{"kind":"calendar","year":[{"start":2020}]}}`, "", "", "no matching time"},
	} {
		got, err := mustCompile(t, c.timing).Preview(saved, 2)
		want := strings.Fields(c.next)
		if err != nil || c.description != "" && got.Description != c.description || len(got.Next) != len(want) ||
			len(got.Warnings) != min(1, len(c.warning)) || !strings.Contains(strings.Join(got.Warnings, ""), c.warning) {
			t.Errorf("%s: got %+v, %v", c.timing, got, err)
			continue
		}
		for i, at := range got.Next {
			if !at.Equal(utc(t, want[i])) {
				t.Errorf("%s: got %v, want %s", c.timing, at, want[i])
			}
		}
	}
}

func TestTimingRefusalsNameTheirFields(t *testing.T) {
	for text, want := range map[string]string{
		`{}`: "schedule",
		`{"schedule":"@daily","spec":{"kind":"calendar"}}`:                                                                "spec",
		`{"spec":{"kind":"cron","hour":[{"start":1}]}}`:                                                                   "spec.expressions spec.hour",
		`{"spec":{"kind":"cron","expressions":["@daily","@every 1h","x","TZ=Asia/Tokyo @daily"]}}`:                        "spec.expressions[1] spec.expressions[2] spec.expressions[3]",
		`{"spec":{"kind":"interval"},"timezone":"Mars"}`:                                                                  "spec.everySeconds timezone",
		`{"spec":{"kind":"interval","everySeconds":60,"offsetSeconds":60}}`:                                               "spec.offsetSeconds",
		`{"spec":{"kind":"calendar","hour":[{"start":24},{"start":5,"end":4},{"start":0,"step":25}]}}`:                    "spec.hour[0].start spec.hour[1].end spec.hour[2].step",
		`{"spec":{"kind":"calendar","month":[{"start":2}],"dayOfMonth":[{"start":29}],"year":[{"start":2001,"step":4}]}}`: "spec",
		`{"schedule":"@daily","window":{"days":["mon","x"],"from":"9am","to":"25:00"}}`:                                   "window.days[1] window.from window.to",
		`{"schedule":"@daily","window":{"from":"09:00","to":"09:00"}}`:                                                    "window.to",
		`{"schedule":"0 17 * * *","window":{"from":"09:00","to":"17:00"}}`:                                                "window",
		`{"schedule":"0 0 LW * *","window":{"days":["sat","sun"]}}`:                                                       "window",
		`{"schedule":"@every 24h","window":{"from":"09:00","to":"17:00"}}`:                                                "window",
		`{"schedule":"@at 2030-01-01T00:00:00Z","window":{"from":"09:00"}}`:                                               "window",
		`{"schedule":"@at 2030-01-01T00:00:00Z","startAt":"2031-01-01T00:00:00Z"}`:                                        "startAt",
		`{"schedule":"@at 2030-01-01T00:00:00Z","endAt":"2029-01-01T00:00:00Z"}`:                                          "endAt",
		`{"schedule":"@daily","startAt":"2021-01-01T00:00:00Z","endAt":"2020-01-01T00:00:00Z"}`:                           "endAt",
		`{"schedule":"@daily","endAt":"9999-12-31T23:00:00-05:00"}`:                                                       "endAt",
	} {
		_, err := timingOf(t, text).Compile(saved)
		parts := []error{err}
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			parts = joined.Unwrap()
		}
		var fields []string
		for _, part := range parts {
			if refusal, ok := errors.AsType[*schedule.Error](part); ok {
				fields = append(fields, refusal.Field)
			}
		}
		if got := strings.Join(fields, " "); got != want {
			t.Errorf("%s: got %q (%v), want %q", text, got, err, want)
		}
	}
}

func TestMinGap(t *testing.T) {
	for text, want := range map[string]time.Duration{
		`{"schedule":"30 1,3 * * *","timezone":"America/New_York"}`:           2 * time.Hour,
		`{"schedule":"@daily","timezone":"Europe/Berlin"}`:                    24 * time.Hour,
		`{"schedule":"@monthly"}`:                                             28 * 24 * time.Hour,
		`{"spec":{"kind":"cron","expressions":["0 0 * * MON","1 0 29 2 *"]}}`: time.Minute,
		`{"schedule":"@every 1.5s"}`:                                          1500 * time.Millisecond,
		`{"schedule":"@every 1m","window":{"from":"09:00","to":"09:01"}}`:     24 * time.Hour,
		`{"schedule":"@at 2030-01-01T00:00:00Z"}`:                             0,
		`{"schedule":"@daily","endAt":"2026-01-02T12:00:00Z"}`:                0,
	} {
		if got, ok := mustCompile(t, text).MinGap(saved); got != want || ok != (want > 0) {
			t.Errorf("%s: got %v, %v, want %v", text, got, ok, want)
		}
	}
}

func TestWideSpreadKeepsTriggersApart(t *testing.T) {
	at := utc(t, "2026-05-01T16:59")
	for _, text := range []string{
		`{"schedule":"* * * * *","spreadSeconds":3600}`,
		`{"schedule":"59 16 * * *","spreadSeconds":3600,"window":{"to":"17:00"}}`,
		`{"schedule":"59 16 * * *","spreadSeconds":3600,"endAt":"2026-05-01T16:59:59Z"}`,
	} {
		s, counts := mustCompile(t, text), map[time.Duration]int{}
		for seed := range uint64(6000) {
			counts[s.Due(at, seed).Sub(at)]++
		}
		if len(counts) != 60 || counts[59*time.Second] == 0 || counts[59*time.Second] > 200 {
			t.Errorf("%s: got %v", text, counts)
		}
	}
}

func TestDefaultSpreadOfSpecs(t *testing.T) {
	for text, want := range map[string]time.Duration{
		`{"spec":{"kind":"cron","expressions":["@daily","0 9 * * *"]}}`:   59 * time.Second,
		`{"spec":{"kind":"cron","expressions":["@daily","0 0 9 * * *"]}}`: 0,
		`{"spec":{"kind":"calendar"}}`:                                    0,
		`{"schedule":"@daily","spreadSeconds":0}`:                         0,
	} {
		if got := mustCompile(t, text).Spread(); got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

func TestTimingsAreEqualAsStored(t *testing.T) {
	typed := timingOf(t, `{"spec":{"kind":"calendar","hour":[]},"startAt":"2030-01-01T01:00:00.0001+01:00"}`)
	stored := timingOf(t, `{"spec":{"kind":"calendar"},"startAt":"2030-01-01T00:00:00.001Z"}`)
	if !typed.Equal(stored) || typed.IsZero() || !timingOf(t, `{}`).IsZero() {
		t.Errorf("%+v and %+v differ, or are zero", typed, stored)
	}
	if _, err := typed.Compile(saved); err != nil || typed.StartAt.Format(time.RFC3339Nano) != "2030-01-01T00:00:00.001Z" {
		t.Errorf("startAt is %v, %v", typed.StartAt, err)
	}
	for _, patch := range []string{
		`{"spec":{"kind":"cron"}}`, `{"startAt":null}`, `{"endAt":"2031-01-01T00:00:00Z"}`, `{"window":{}}`,
		`{"spreadSeconds":0}`, `{"timezone":"Asia/Tokyo"}`, `{"schedule":"@daily"}`,
	} {
		if changed, problems := input.Patch(*stored, []byte(patch)); problems != nil || changed.Equal(stored) {
			t.Errorf("%s made no difference: %v", patch, problems)
		}
	}
}
