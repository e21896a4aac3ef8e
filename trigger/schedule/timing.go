package schedule

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

const maxSpreadSeconds = 3600

// Timing is everything that decides when a schedule runs.
type Timing struct {
	Schedule      string     `json:"schedule" maxLength:"255" doc:"Cron with 5 or 6 fields, a shorthand such as @daily, @every DURATION or @at TIME. Give this or spec"`
	Spec          *Spec      `json:"spec,omitempty" whole:"true" doc:"The schedule as fields. Give this or schedule"`
	Timezone      string     `json:"timezone" maxLength:"64" doc:"An IANA name such as Europe/Berlin. Default: the zone that the schedule names, or UTC"`
	StartAt       *time.Time `json:"startAt,omitempty" doc:"Nothing runs before this time"`
	EndAt         *time.Time `json:"endAt,omitempty" doc:"Nothing is due after this time"`
	Window        *Window    `json:"window,omitempty" whole:"true" doc:"The days and hours in which it may run"`
	SpreadSeconds *int       `json:"spreadSeconds,omitempty" minimum:"0" maximum:"3600" doc:"Runs are delayed by a fixed part of this many seconds. Default: 60 for five-field cron and shorthands, otherwise 0"`
}

// Compile checks the timing, and rounds its StartAt up and its EndAt down to
// milliseconds in UTC. It writes to t only if that changes them.
//
// The anchor is when the text was saved; the first run of an @every is one period
// after it, counted from the anchor's whole millisecond. Whether a period ever meets
// its window and limits depends on the anchor, so check a timing with the anchor that
// it will be stored with. The zero time leaves that check out.
//
// A refusal is an [*Error], or several of them joined.
func (t *Timing) Compile(anchor time.Time) (*Schedule, error) {
	var r refusals
	s := t.compileForm(anchor, &r)
	from, to := t.limits(&r)
	var w *window
	if t.Window != nil {
		w = t.Window.compile(&r)
	}
	if t.SpreadSeconds != nil {
		r.within(inSpread, *t.SpreadSeconds, 0, maxSpreadSeconds)
	}
	if len(r) > 0 {
		return nil, r.err()
	}

	s.runs, s.window, s.from, s.to = s.form, w, from, to
	if w != nil {
		w.zone = s.zone
		s.runs = w.confine(s.form)
	}
	if t.SpreadSeconds != nil {
		s.spreadSeconds, s.spreadChosen = uint32(*t.SpreadSeconds), true
	}
	if err := s.checkItRuns(anchor); err != nil {
		return nil, err
	}
	return s, nil
}

// compileForm reads the zone, and the text or the spec.
func (t *Timing) compileForm(anchor time.Time, r *refusals) (s *Schedule) {
	var zone *time.Location
	var zoneErr, textErr error
	if name := trim(t.Timezone); name != "" {
		zone, zoneErr = loadZone(name, inTimezone)
	}
	switch {
	case t.Spec == nil:
		s, textErr = parseText(t.Schedule, zone, anchor)
	case trim(t.Schedule) == "":
		s = t.Spec.compile(zone, r)
	default:
		r.add(inSpec, "both schedule and spec are given", "keep one, and set the other to null")
	}
	for _, err := range [...]error{textErr, zoneErr} {
		if err != nil {
			*r = append(*r, err)
		}
	}
	return s
}

// limits returns the range of Unix milliseconds that StartAt and EndAt leave.
func (t *Timing) limits(r *refusals) (from, to int64) {
	from, to = earliest.UnixMilli(), horizon.UnixMilli()
	if normalise(&t.StartAt, roundUp, inStartAt, r) {
		from = t.StartAt.UnixMilli()
	}
	if normalise(&t.EndAt, roundDown, inEndAt, r) {
		to = t.EndAt.UnixMilli() + 1
	}
	if from >= to {
		r.add(inEndAt, fmt.Sprintf("endAt %s is before startAt %s", instant(to-1), instant(from)), "choose a later end or an earlier start")
	}
	return from, to
}

// normalise rounds a limit, and reports whether it is set and valid.
func normalise(limit **time.Time, round func(time.Time) time.Time, field string, r *refusals) bool {
	if *limit == nil {
		return false
	}
	rounded := round(**limit)
	if !writable(rounded) {
		r.add(field, field+" is outside the years 0 to 9999 in UTC", "choose a time within them")
		return false
	}
	if !rounded.Equal(**limit) || (*limit).Location() != time.UTC {
		*limit = new(rounded)
	}
	return true
}

// checkItRuns refuses a schedule whose own parts leave it no occurrence. One that is
// merely over is left to Warnings.
func (s *Schedule) checkItRuns(anchor time.Time) error {
	_, periodic := s.form.(interval)
	if periodic && anchor.IsZero() {
		return nil
	}
	saved := milliAfter(anchor)
	at, once := s.form.(instant)
	over := s.to <= saved || once && int64(at) < saved

	missesWindow := s.runs == nil
	if s.window != nil && (periodic || once) && !over {
		from := saved
		if periodic {
			from = max(saved, s.from)
		}
		_, found := s.runs.first(from, horizon.UnixMilli())
		missesWindow = !found
	}
	if missesWindow {
		return &Error{inWindow, "no occurrence of the schedule falls in the window", "widen the window, or change the schedule or the timezone"}
	}

	starts := s.from > earliest.UnixMilli()
	if over || !starts && !once {
		return nil
	}
	switch _, found := s.first(s.from, s.to); {
	case found:
		return nil
	case s.to == horizon.UnixMilli() || once && int64(at) < s.from:
		return &Error{inStartAt, "no occurrence of the schedule comes at or after startAt", "choose an earlier start"}
	default:
		return &Error{inEndAt, "no occurrence of the schedule comes in time for endAt", "choose a later end"}
	}
}

// Equal reports whether two timings are stored alike.
func (t *Timing) Equal(other *Timing) bool {
	return t.Schedule == other.Schedule && t.Timezone == other.Timezone &&
		same(t.StartAt, other.StartAt, func(a, b *time.Time) bool { return roundUp(*a).Equal(roundUp(*b)) }) &&
		same(t.EndAt, other.EndAt, func(a, b *time.Time) bool { return roundDown(*a).Equal(roundDown(*b)) }) &&
		same(t.Spec, other.Spec, sameJSON) && same(t.Window, other.Window, sameJSON) &&
		same(t.SpreadSeconds, other.SpreadSeconds, sameJSON)
}

// IsZero reports whether no field is set.
func (t *Timing) IsZero() bool { return *t == Timing{} }

func same[T any](a, b *T, equal func(a, b *T) bool) bool {
	return a == b || a != nil && b != nil && equal(a, b)
}

// sameJSON takes an empty list and a missing one as the same, as storage does.
func sameJSON[T Spec | Window | int](a, b *T) bool {
	// These types hold nothing that Marshal refuses.
	first, _ := json.Marshal(a)
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}
