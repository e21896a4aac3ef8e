package schedule

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Window is the part of the week in which a schedule may run, in the schedule's zone.
type Window struct {
	Days []string `json:"days,omitempty" minItems:"1" maxItems:"7" doc:"The days on which the window opens: mon, tue, wed, thu, fri, sat, sun. Default: every day"`
	From string   `json:"from,omitempty" maxLength:"16" doc:"When it opens, such as 09:00. Default: 00:00"`
	To   string   `json:"to,omitempty" maxLength:"16" doc:"When it closes, exclusive; on the next day if earlier than from. Default: 24:00"`
}

// hours is a range of a day, in seconds from midnight.
type hours struct{ from, to int }

// week gives the open hours of each weekday, in order.
type week [daysPerWeek][]hours

var (
	allDay    = hours{0, secondsPerDay}
	wholeWeek = &week{{allDay}, {allDay}, {allDay}, {allDay}, {allDay}, {allDay}, {allDay}}
)

// window is a compiled [Window].
type window struct {
	open week
	zone *time.Location
	// days and hours are as they were written, so hours may pass midnight.
	days  set
	hours hours
}

func (w *Window) compile(r *refusals) *window {
	before := len(*r)
	c := &window{days: w.weekdays(r), hours: allDay}
	if from := trim(w.From); from != "" {
		c.hours.from = timeOfDay(from, inWindow+".from", r)
	}
	if to := trim(w.To); to != "" && to != "24:00" && to != "24:00:00" {
		c.hours.to = timeOfDay(to, inWindow+".to", r)
	}
	if len(*r) == before && c.hours.from == c.hours.to {
		r.add(inWindow+".to", "the window closes as it opens", "choose another time, or leave out from and to for whole days")
	}
	for day := range daysPerWeek {
		today := c.hours
		if today.to < today.from {
			if c.days.has((day+daysPerWeek-1)%daysPerWeek) && today.to > 0 {
				c.open[day] = []hours{{0, today.to}}
			}
			today.to = secondsPerDay
		}
		if c.days.has(day) {
			c.open[day] = append(c.open[day], today)
		}
	}
	return c
}

func (w *Window) weekdays(r *refusals) set {
	const field = inWindow + ".days"
	if len(w.Days) == 0 {
		return weekdayField.every()
	}
	if len(w.Days) > daysPerWeek {
		r.add(field, fmt.Sprintf("it has %d days", len(w.Days)), "name each day once")
		return 0
	}
	var days set
	for i, text := range w.Days {
		day := slices.IndexFunc(weekdayField.names, func(name string) bool { return strings.EqualFold(name, trim(text)) })
		for d := time.Sunday; d <= time.Saturday; d++ {
			if strings.EqualFold(d.String(), trim(text)) {
				day = int(d)
			}
		}
		if day < 0 {
			r.add(item(field, i), fmt.Sprintf("%.20q is not a day of the week", text), "use mon, tue, wed, thu, fri, sat or sun")
			continue
		}
		days |= only(day)
	}
	return days
}

func timeOfDay(text, field string, r *refusals) int {
	for _, layout := range [...]string{"15:04", time.TimeOnly} {
		if t, err := time.Parse(layout, text); err == nil && t.Nanosecond() == 0 {
			return joinTime(t.Clock())
		}
	}
	r.add(field, fmt.Sprintf("%.20q is not a time of day", text), "write it on the 24-hour clock, such as 09:00 or 17:30")
	return 0
}

func (w *window) describe() string {
	var text string
	if w.hours != allDay {
		text = " between " + clockText(w.hours.from) + " and " + clockText(w.hours.to)
	}
	if w.days != weekdayField.every() {
		text += " on " + (&dayRule{weekdays: w.days}).describeWeekdays()
	}
	if text == "" {
		return ""
	}
	return ", only" + text
}

func clockText(t int) string {
	hour, minute, second := splitTime(t)
	return strings.TrimSuffix(fmt.Sprintf("%02d:%02d:%02d", hour, minute, second), ":00")
}
