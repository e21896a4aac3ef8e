package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/belfry/belfry/internal/command"
	"github.com/belfry/belfry/trigger/schedule"
)

var scheduleVars = kong.Vars{
	"defaultPreview": strconv.Itoa(schedule.DefaultPreview),
	"maxPreview":     strconv.Itoa(schedule.MaxPreview),
}

type scheduleCommand struct {
	Next scheduleNextCommand `cmd:"" help:"Describe a schedule and list its next times, without spread."`
}

type scheduleNextCommand struct {
	Expr     string     `arg:"" help:"The schedule, in quotes: '30 7 * * MON-FRI', '@daily', '@every 90m' or '@at TIME'."`
	Timezone string     `placeholder:"ZONE" help:"An IANA zone such as Europe/Berlin. Default: the schedule's CRON_TZ, or UTC."`
	After    *time.Time `placeholder:"TIME" help:"List times after this one, such as 2027-03-01T02:00:00Z. Default: now."`
	Count    int        `placeholder:"N" default:"${defaultPreview}" help:"How many times to list, 1 to ${maxPreview}. Default: ${default}."`
	JSON     bool       `help:"Print the preview as JSON."`
}

// Validate makes a count out of range a usage error.
func (c *scheduleNextCommand) Validate() error { return schedule.CheckPreviewCount(c.Count) }

// Run prints the preview.
func (c *scheduleNextCommand) Run(out command.Streams) error {
	after := time.Now()
	if c.After != nil {
		after = *c.After
	}
	parsed, err := schedule.Parse(c.Expr, c.Timezone, after)
	if err != nil {
		return err
	}
	preview, err := parsed.Preview(after, c.Count)
	if err != nil {
		return err
	}
	if c.JSON {
		return json.NewEncoder(out.Stdout).Encode(preview)
	}
	for _, warning := range preview.Warnings {
		if _, err := fmt.Fprintln(out.Stderr, "belfry: warning:", warning); err != nil {
			return err
		}
	}
	_, err = io.WriteString(out.Stdout, preview.Description+"\n"+timeTable(preview.Next, parsed.Location()))
	return err
}

// timeTable lays out the times in the schedule's zone and in UTC.
func timeTable(times []time.Time, zone *time.Location) string {
	if len(times) == 0 {
		return ""
	}
	rows := [][2]string{{zone.String(), "UTC"}}
	for _, t := range times {
		rows = append(rows, [2]string{t.In(zone).Format("Mon 2006-01-02 15:04:05.999 MST"), t.Format(time.RFC3339Nano)})
	}
	width := 0
	for _, row := range rows {
		width = max(width, len(row[0]))
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = fmt.Sprintf("%-*s  %s", width, row[0], row[1])
		if zone == time.UTC {
			lines[i] = row[0]
		}
	}
	return "\n" + strings.Join(lines, "\n") + "\n"
}
