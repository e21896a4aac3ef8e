package cli_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/trigger/schedule"
)

func TestScheduleNextOutput(t *testing.T) {
	for _, c := range []struct {
		name            string
		args            []string
		stdout, warning string
	}{
		{"in a zone", []string{"30 7 * * MON-FRI", "--timezone", "Europe/Berlin"}, `At 07:30 on weekdays

Europe/Berlin                 UTC
Fri 2027-03-26 07:30:00 CET   2027-03-26T06:30:00Z
Mon 2027-03-29 07:30:00 CEST  2027-03-29T05:30:00Z
`, ""},
		{"every counts from after", []string{"@every 90m"}, `Every 1 hour and 30 minutes

UTC
Fri 2027-03-26 01:30:00 UTC
Fri 2027-03-26 03:00:00 UTC
`, ""},
		{"a warning", []string{"@at 2020-01-01T00:00:00Z"}, "Once, at 2020-01-01T00:00:00Z\n", "warning: 2020-01-01T00:00:00Z has already passed"},
		{"json", []string{"TZ=Asia/Tokyo @daily", "--json"},
			`{"description":"At 00:00 every day","next":["2027-03-26T15:00:00Z","2027-03-27T15:00:00Z"],"warnings":[]}` + "\n", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			code, stdout, stderr := run(t, append([]string{"schedule", "next", "--after", "2027-03-26T01:00:00+01:00", "--count", "2"}, c.args...)...)
			if code != 0 || stdout != c.stdout || !strings.Contains(stderr, c.warning) || (stderr == "") != (c.warning == "") {
				t.Errorf("exit %d, stderr %q, stdout:\n%s", code, stderr, stdout)
			}
		})
	}
}

func TestScheduleNextListsFiveTimesFromNow(t *testing.T) {
	start := time.Now()
	_, stdout, _ := run(t, "schedule", "next", "* * * * * *", "--json")
	var preview schedule.Preview
	if err := json.Unmarshal([]byte(stdout), &preview); err != nil {
		t.Fatal(err)
	}
	if len(preview.Next) != 5 || !preview.Next[0].After(start) || preview.Next[0].After(time.Now().Add(time.Second)) {
		t.Errorf("started at %v, got %v", start, preview.Next)
	}
}
