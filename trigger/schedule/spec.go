package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

const (
	kindCron     = "cron"
	kindInterval = "interval"
	kindCalendar = "calendar"

	maxExpressions  = 10
	maxEverySeconds = 100 * 365 * secondsPerDay
)

// Spec is a schedule given as fields. Kind says which of the others apply.
type Spec struct {
	Kind string `json:"kind" required:"true" enum:"cron,interval,calendar" doc:"Which of the other fields apply"`

	Expressions []string `json:"expressions,omitempty" minItems:"1" maxItems:"10" doc:"cron: the expressions. An instant that several match runs once"`

	EverySeconds  *int `json:"everySeconds,omitempty" minimum:"1" maximum:"3153600000" doc:"interval: the period, counted from the Unix epoch"`
	OffsetSeconds *int `json:"offsetSeconds,omitempty" minimum:"0" maximum:"3153599999" doc:"interval: how far into each period it runs. Default: 0"`

	Second     []Range `json:"second,omitempty" maxItems:"60" doc:"calendar: 0 to 59. Default: 0"`
	Minute     []Range `json:"minute,omitempty" maxItems:"60" doc:"calendar: 0 to 59. Default: 0"`
	Hour       []Range `json:"hour,omitempty" maxItems:"60" doc:"calendar: 0 to 23. Default: 0"`
	DayOfMonth []Range `json:"dayOfMonth,omitempty" maxItems:"60" doc:"calendar: 1 to 31. Default: any"`
	Month      []Range `json:"month,omitempty" maxItems:"60" doc:"calendar: 1 to 12. Default: any"`
	Year       []Range `json:"year,omitempty" maxItems:"60" doc:"calendar: 1970 to 9999. Default: any"`
	DayOfWeek  []Range `json:"dayOfWeek,omitempty" maxItems:"60" doc:"calendar: 0 to 7, where 0 and 7 are Sunday. Default: any"`
}

// compile takes a zone that is nil if unset. Its result is whole only if it refuses nothing.
func (p *Spec) compile(given *time.Location, r *refusals) *Schedule {
	s := &Schedule{zone: cmp.Or(given, time.UTC)}
	switch p.Kind {
	case kindCron:
		p.compileCron(s, given, r)
	case kindInterval:
		s.form = p.interval(r)
	case kindCalendar:
		s.form = p.calendar(s.zone, r)
	default:
		r.add(inSpec+".kind", fmt.Sprintf("%.20q is not a kind of spec", p.Kind), "use cron, interval or calendar")
		return s
	}
	for _, f := range [...]struct {
		name, kind string
		given      bool
	}{
		{"expressions", kindCron, len(p.Expressions) > 0},
		{"everySeconds", kindInterval, p.EverySeconds != nil},
		{"offsetSeconds", kindInterval, p.OffsetSeconds != nil},
		{"second", kindCalendar, len(p.Second) > 0},
		{"minute", kindCalendar, len(p.Minute) > 0},
		{"hour", kindCalendar, len(p.Hour) > 0},
		{"dayOfMonth", kindCalendar, len(p.DayOfMonth) > 0},
		{"month", kindCalendar, len(p.Month) > 0},
		{"year", kindCalendar, len(p.Year) > 0},
		{"dayOfWeek", kindCalendar, len(p.DayOfWeek) > 0},
	} {
		if f.given && f.kind != p.Kind {
			r.add(inSpec+"."+f.name, fmt.Sprintf("%s belongs to the kind %s, not %s", f.name, f.kind, p.Kind), "remove it, or change the kind")
		}
	}
	return s
}

func (p *Spec) compileCron(s *Schedule, given *time.Location, r *refusals) {
	if n := len(p.Expressions); n < 1 || n > maxExpressions {
		r.add(inExpressions, fmt.Sprintf("there are %d expressions", n), fmt.Sprintf("give 1 to %d", maxExpressions))
		return
	}
	var all union
	s.spreadSeconds = defaultSpreadSeconds
	for i, text := range p.Expressions {
		one, err := parseText(text, given, time.Time{})
		if refusal, ok := errors.AsType[*Error](err); ok {
			r.add(item(inExpressions, i), refusal.Cause, refusal.Fix)
			continue
		}
		switch c, isCron := one.form.(*calendar); {
		case !isCron:
			r.add(item(inExpressions, i), "@every and @at are not cron expressions", "put it in schedule instead, or use the kind interval")
		case all != nil && one.zone != s.zone:
			r.add(item(inExpressions, i), fmt.Sprintf("it is in %s, but an earlier expression is in %s", one.zone, s.zone), "name one zone, in timezone")
		default:
			// One expression that names its second pins them all.
			all, s.zone, s.spreadSeconds = append(all, c), one.zone, min(s.spreadSeconds, one.spreadSeconds)
		}
	}
	s.form = all
}

func (p *Spec) interval(r *refusals) interval {
	if p.EverySeconds == nil {
		r.add(inSpec+".everySeconds", "an interval needs everySeconds", "give its period, such as 3600")
		return interval{}
	}
	every, offset := *p.EverySeconds, 0
	if p.OffsetSeconds != nil {
		offset = *p.OffsetSeconds
	}
	if !r.within(inSpec+".everySeconds", every, 1, maxEverySeconds) || !r.within(inSpec+".offsetSeconds", offset, 0, every-1) {
		return interval{}
	}
	v := interval{period: int64(every) * millisPerSecond, offset: int64(offset) * millisPerSecond}
	v.start = floorDiv(earliest.UnixMilli(), v.period)*v.period + v.offset
	return v
}
