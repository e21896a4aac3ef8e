package schedule_test

import (
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/trigger/schedule"
)

// saved is the anchor of every schedule that mustParse makes.
var saved = time.Date(2026, time.January, 1, 0, 0, 7, 0, time.UTC)

func mustParse(t testing.TB, text, zone string) *schedule.Schedule {
	t.Helper()
	s, err := schedule.Parse(text, zone, saved)
	if err != nil {
		t.Fatalf("Parse(%q, %q): %v", text, zone, err)
	}
	return s
}

// utc reads a time in UTC, which may stop after its date or its minute.
func utc(t testing.TB, text string) time.Time {
	t.Helper()
	const zero = "0000-00-00T00:00:00"
	at, err := time.Parse(time.RFC3339, text+zero[min(len(text), len(zero)):]+"Z")
	if err != nil {
		t.Fatal(err)
	}
	return at
}

// runsCase lists the runs that follow a time, and "end" if no more come.
type runsCase struct{ name, text, zone, after, runs string }

func checkRuns(t *testing.T, cases []runsCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s, start := mustParse(t, c.text, c.zone), utc(t, c.after)
			after := start
			for i, run := range strings.Fields(c.runs) {
				got, ok := s.Next(after)
				if run == "end" {
					if ok {
						t.Fatalf("Next(%v) = %v, want none", after, got)
					}
					return
				}
				if want := utc(t, run); !ok || !got.Equal(want) || got.Location() != time.UTC {
					t.Fatalf("Next(%v) = %v, %v, want %v", after, got, ok, want)
				}
				if before, through := s.Count(start, got.Add(-1)), s.Count(start, got); before != int64(i) || through != before+1 {
					t.Fatalf("Count is %d before %v and %d through it, want %d and %d", before, got, through, i, i+1)
				}
				after = got
			}
		})
	}
}

func TestDialect(t *testing.T) {
	// 1 January 2026 is a Thursday.
	checkRuns(t, []runsCase{
		{"weekdays", "30 7 * * MON-FRI", "", "2026-01-02T07:29:59.999999999", "2026-01-02T07:30 2026-01-05T07:30"},
		{"seconds first", "10,50 3 * * * *", "", "2026-01-01T00:03:10", "2026-01-01T00:03:50 2026-01-01T01:03:10"},
		{"a step starts again each hour", "*/25 * * * *", "", "2026-01-01T00:30", "2026-01-01T00:50 2026-01-01T01:00"},
		{"a step as large as its field", "*/60 */24 * * *", "", "2026-01-01", "2026-01-02 2026-01-03"},
		{"a step from a value", "0 19/2 * * *", "", "2026-01-01T20:00", "2026-01-01T21:00 2026-01-01T23:00 2026-01-02T19:00"},
		{"hours wrap", "0 23-1 * * *", "", "2026-01-01T12:00", "2026-01-01T23:00 2026-01-02 2026-01-02T01:00 2026-01-02T23:00"},
		{"weekdays wrap", "0 0 ? * SAT-MON", "", "2026-01-01", "2026-01-03 2026-01-04 2026-01-05 2026-01-10"},
		{"months wrap", "0 0 9 DEC-JAN ?", "", "2026-02-01", "2026-12-09 2027-01-09 2027-12-09"},
		{"a weekday step ends at Saturday", "0 0 * * 3/2", "", "2026-01-01", "2026-01-02 2026-01-07"},
		{"a stepped range ends at SUN", "0 0 * * WED-SUN/2", "", "2026-01-01", "2026-01-02 2026-01-04 2026-01-07"},
		{"a step from 7 starts on Sunday", "0 0 * * 7/3", "", "2026-01-01", "2026-01-03 2026-01-04 2026-01-07"},
		{"7-7 is Sunday", "0 0 * * 7-7", "", "2026-01-01", "2026-01-04 2026-01-11"},
		{"0-7 is the week", "0 0 * * 0-7", "", "2026-01-02", "2026-01-03 2026-01-04 2026-01-05"},
		{"last day", "0 0 L * *", "", "2028-01-31", "2028-02-29 2028-03-31 2028-04-30"},
		{"L-30 needs a long month", "0 0 L-30 * *", "", "2026-01-01", "2026-03-01 2026-05-01"},
		{"last weekday", "0 0 LW * *", "", "2026-01-01", "2026-01-30 2026-02-27 2026-03-31"},
		{"1W stays in its month", "0 0 1W * *", "", "2026-07-01", "2026-08-03 2026-09-01"},
		{"31W stays in its month and needs the day", "0 0 31W * *", "", "2026-04-01", "2026-05-29 2026-07-31"},
		{"last and nth weekdays in a list", "0 0 * * TUEL,7#2", "", "2026-01-01", "2026-01-11 2026-01-27 2026-02-08"},
		{"a fifth Monday in February", "0 0 * FEB MON#5", "", "2072-03-01", "2112-02-29"},
		{"two restricted day fields mean either", "0 0 6 * SUN", "", "2026-01-01", "2026-01-04 2026-01-06 2026-01-11"},
		{"either survives a date that never comes", "0 0 31 2 SUN", "", "2026-01-01", "2026-02-01"},
		{"a day field with a star means both", "0 0 */10 * SUN", "", "2026-01-01", "2026-01-11 2026-02-01 2026-03-01"},
		{"2100 has no leap day", "0 0 29 2 *", "", "2096-03-01", "2104-02-29"},
		{"before 1970", "* * * * * *", "", "1969-12-31T23:59:58.5", "1969-12-31T23:59:59 1970-01-01"},
		{"the last year", "0 12 31 12 *", "", "9999-01-01", "9999-12-31T12:00 end"},
	})
}

func TestShorthandsAndOtherForms(t *testing.T) {
	checkRuns(t, []runsCase{
		{"hourly", "@hourly", "Asia/Kathmandu", "2026-01-01", "2026-01-01T00:15 2026-01-01T01:15"},
		{"daily", "@daily", "Asia/Tokyo", "2026-01-01", "2026-01-01T15:00 2026-01-02T15:00"},
		{"midnight", "@midnight", "", "2026-01-01", "2026-01-02 2026-01-03"},
		{"weekly", "@weekly", "", "2026-01-01", "2026-01-04 2026-01-11"},
		{"monthly", "@monthly", "", "2026-01-01", "2026-02-01 2026-03-01"},
		{"yearly", "@yearly", "", "2026-01-01", "2027-01-01 2028-01-01"},
		{"annually", "@annually", "", "2026-01-01", "2027-01-01 2028-01-01"},
		{"every starts a period after its anchor", "@every 1h30m", "", "2020-01-01", "2026-01-01T01:30:07 2026-01-01T03:00:07"},
		{"every ignores the zone", "@every 24h", "Europe/Paris", "2026-03-28", "2026-03-28T00:00:07 2026-03-29T00:00:07 2026-03-30T00:00:07"},
		{"every keeps its phase for millennia", "@every 1.5s", "", "9999-12-31T23:59:57", "9999-12-31T23:59:58 9999-12-31T23:59:59.5 end"},
		{"at", "@at 2027-03-01T02:00:00+05:30", "Europe/Paris", "2026-01-01", "2027-02-28T20:30 end"},
		{"at rounds up", "@at 2027-03-01T02:00:00.000001Z", "", "2026-01-01", "2027-03-01T02:00:00.001 end"},
	})
}

func TestDaylightSaving(t *testing.T) {
	checkRuns(t, []runsCase{
		{"a skipped time runs as the gap ends", "0 2 * * *", "America/Los_Angeles", "2025-03-08T12:00", "2025-03-09T10:00 2025-03-10T09:00"},
		{"asked in the last moment before a gap", "30 2 * * *", "America/Los_Angeles", "2025-03-09T09:59:59.999", "2025-03-09T10:00 2025-03-10T09:30"},
		{"a gap and its end are one run", "*/30 0,30 2,3 * * *", "America/Los_Angeles", "2025-03-09", "2025-03-09T10:00 2025-03-09T10:00:30 2025-03-09T10:30"},
		{"a repeated time runs on its first pass", "30 1 * * *", "America/New_York", "2025-11-01T12:00", "2025-11-02T05:30 2025-11-03T06:30"},
		{"asked during the second pass", "30 1 * * *", "America/New_York", "2025-11-02T06:10", "2025-11-03T06:30"},
		{"a star runs in both passes", "*/30 1 * * *", "America/New_York", "2025-11-02T05:10", "2025-11-02T05:30 2025-11-02T06:00 2025-11-02T06:30 2025-11-03T06:00"},
		{"a star does not make up a gap", "*/30 2 * * *", "America/New_York", "2025-03-09", "2025-03-10T06:00"},
		{"a star that only matches gaps", "* 2 * MAR SUN#2", "America/New_York", "2025-01-01", "end"},
		{"a half-hour gap", "15 2 * * *", "Australia/Lord_Howe", "2025-10-04", "2025-10-04T15:30 2025-10-05T15:15"},
		{"a lost day", "0 9 * * *", "Pacific/Apia", "2011-12-29", "2011-12-29T19:00 2011-12-30T10:00 2011-12-30T19:00"},
		{"a gap at midnight", "@daily", "America/Havana", "2025-03-08T12:00", "2025-03-09T05:00 2025-03-10T04:00"},
		{"the 366th day of a far year", "0 12 * * *", "Europe/Berlin", "2040-12-31T05:00", "2040-12-31T11:00 2041-01-01T11:00"},
	})
}

func TestCountOverLongRanges(t *testing.T) {
	for _, c := range []struct {
		text, zone, after, through string
		want                       int64
	}{
		{"* * * * * *", "Europe/Berlin", "2028-01-01", "2029-01-01", 366 * 86400},
		{"* 0-59 0-23 * * *", "Europe/Berlin", "2028-01-01", "2029-01-01", 366*86400 - 3600},
		{"30 2 * * *", "America/New_York", "2100-01-01", "2500-01-01", 146097},
		{"0 0 29 2 *", "", "2000-01-01", "2400-01-01", 97},
		{"@every 1s", "", "2026-01-02", "2426-01-02", 146097 * 86400},
		{"@every 1s", "", "2026-02-01", "2026-01-02", 0},
	} {
		if got := mustParse(t, c.text, c.zone).Count(utc(t, c.after), utc(t, c.through)); got != c.want {
			t.Errorf("%q from %s to %s: Count = %d, want %d", c.text, c.after, c.through, got, c.want)
		}
	}
}

func TestTimesBeyondRFC3339(t *testing.T) {
	s := mustParse(t, "@yearly", "")
	past, future := time.Unix(-1<<60, 0), time.Unix(1<<60, 0)
	if got, ok := s.Next(future); ok {
		t.Errorf("Next = %v, want none", got)
	}
	if got := s.Count(past, future); got != 10000 {
		t.Errorf("Count = %d, want 10000", got)
	}
}

func TestEveryKeepsItsPhaseWhenTheAnchorIsStored(t *testing.T) {
	exact := saved.Add(5*time.Millisecond + 300)
	for _, anchor := range []time.Time{exact, exact.Truncate(time.Microsecond)} {
		s, err := schedule.Parse("@every 1s", "", anchor)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := s.Next(anchor); !got.Equal(saved.Add(1005 * time.Millisecond)) {
			t.Errorf("anchor %v: Next = %v", anchor, got)
		}
	}
}

func TestOnlyAtRunsOnce(t *testing.T) {
	for text, want := range map[string]bool{"@at 2027-03-01T02:00:00Z": true, "@every 1h": false, "@yearly": false} {
		if got := mustParse(t, text, "").Once(); got != want {
			t.Errorf("%q: Once = %v", text, got)
		}
	}
}
