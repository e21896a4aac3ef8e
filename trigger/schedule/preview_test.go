package schedule_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/belfry/belfry/trigger/schedule"
)

func TestDescriptions(t *testing.T) {
	for text, want := range map[string]string{
		"30 7 * * MON-FRI":              "At 07:30 on weekdays",
		"15 30 7 * * 6,0":               "At 07:30:15 on weekends",
		"0 9,17 * * *":                  "At 09:00 and 17:00 every day",
		"@hourly":                       "At minute 0 of every hour",
		"@weekly":                       "At 00:00 on Sunday",
		"@yearly":                       "At 00:00 on day 1 of the month in January",
		"* * * * *":                     "Every minute",
		"* * * * * *":                   "Every second",
		"*/10 5 * * * *":                "Every 10 seconds of minute 5 of every hour",
		"20 * * * * *":                  "At second 20 of every minute",
		"*/15 9-17 * * FRI-SUN":         "Every 15 minutes from 09:00 to 17:59 on Friday to Sunday",
		"*/25 * * * *":                  "At minutes 0, 25 and 50 of every hour",
		"5 */2 * * *":                   "At minute 5 of every 2nd hour",
		"0 8-18 * * *":                  "At minute 0 of every hour from 08:00 to 18:59",
		"* 22-2 * * *":                  "Every minute of hours 0 to 2, 22 and 23",
		"0 6 L,L-11 3-5,9 *":            "At 06:00 on the 12th-to-last day and the last day of the month in March to May and September",
		"0 6 15W,LW * *":                "At 06:00 on the weekday nearest day 15 and the last weekday of the month",
		"0 6 * * TUE#3,5L":              "At 06:00 on the 3rd Tuesday and the last Friday of the month",
		"0 6 1,15 * MON":                "At 06:00 on days 1 and 15 of the month, or on Monday",
		"0 6 */15 * MON":                "At 06:00 on days 1, 16 and 31 of the month, but only on Monday",
		"0 6 1-31 * MON":                "At 06:00 every day",
		"@every 60m":                    "Every hour",
		"@every 3722.5s":                "Every 1 hour, 2 minutes, 2 seconds and 500 milliseconds",
		"@at 2027-03-01T03:00:00+01:00": "Once, at 2027-03-01T02:00:00Z",
	} {
		if got := mustParse(t, text, "").Description(); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for text, words := range map[string]string{
		"0 0 1 * MON":                    "either",
		"0 0 */2 * MON":                  "",
		"0 0 1 * ?":                      "",
		"@at 2026-01-01T00:00:07Z":       "already passed",
		"@at 2026-01-01T00:00:07.001Z":   "",
		"TZ=Europe/Paris * 2 * MAR SUNL": "no matching time comes in Europe/Paris",
	} {
		got := mustParse(t, text, "").Warnings(saved)
		if got == nil || len(got) != min(1, len(words)) || !strings.Contains(strings.Join(got, ""), words) {
			t.Errorf("%q: got %#v, want %q", text, got, words)
		}
	}
}

func TestPreviewAsJSON(t *testing.T) {
	for after, want := range map[string]string{
		"2026-01-01":       `"next":["2026-01-01T12:00:00Z","2026-01-02T12:00:00Z"],"warnings":[]}`,
		"9999-12-31":       `"next":["9999-12-31T12:00:00Z"],"warnings":[]}`,
		"9999-12-31T12:00": `"next":[],`,
	} {
		preview, err := mustParse(t, "0 12 * * *", "").Preview(utc(t, after), 2)
		if err != nil {
			t.Fatal(err)
		}
		got, err := json.Marshal(preview)
		if err != nil || !strings.HasPrefix(string(got), `{"description":"At 12:00 every day",`+want) {
			t.Errorf("after %s: got %s, %v", after, got, err)
		}
	}
}

func TestPreviewCountLimits(t *testing.T) {
	s := mustParse(t, "@daily", "")
	for _, count := range []int{1, schedule.MaxPreview} {
		if preview, err := s.Preview(saved, count); err != nil || len(preview.Next) != count {
			t.Errorf("count %d: got %d times, %v", count, len(preview.Next), err)
		}
	}
	for _, count := range []int{-1, 0, schedule.MaxPreview + 1} {
		_, err := s.Preview(saved, count)
		checkRefusal(t, err, "count", "1 to 1000")
	}
}
