package trigger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/belfry/belfry/trigger/input"
	"github.com/belfry/belfry/trigger/schedule"
)

// Rules are the settings that decide when and how often a trigger runs.
type Rules struct {
	schedule.Timing
	OverlapPolicy        OverlapPolicy `json:"overlapPolicy,omitempty" enum:"buffer_one,buffer_all,skip,cancel_other,terminate_other,allow_all" doc:"For a schedule. Default: buffer_one."`
	CatchUpWindowSeconds *int          `json:"catchUpWindowSeconds,omitempty" minimum:"0" maximum:"31536000" doc:"For a schedule. Default: the gap to the next occurrence, held between 10 and 300."`
	Backfill             *Backfill     `json:"backfill,omitempty" doc:"For a schedule"`

	Concurrency int `json:"concurrency,omitempty" minimum:"1" maximum:"1024" doc:"Runs at once; not for a schedule. Default: 64."`

	ThreadStrategy   string     `json:"threadStrategy" enum:"new,reuse" default:"new" doc:"With reuse, all runs share one threadId and go one at a time"`
	MaxAttempts      int        `json:"maxAttempts" minimum:"1" maximum:"5" default:"3"`
	RetryDelayMs     int        `json:"retryDelayMs" minimum:"0" maximum:"300000" default:"1000" doc:"Doubles after each failure"`
	DefinitionDigest string     `json:"definitionDigest,omitempty" maxLength:"255" doc:"Run no other definition of the workflow than the one with this digest"`
	Filter           string     `json:"filter,omitempty" doc:"CEL over event. An event that does not match starts no attempt."`
	OrderBy          string     `json:"orderBy,omitempty" doc:"CEL over event. Events with the same value run in order."`
	RateLimit        *RateLimit `json:"rateLimit,omitempty"`
}

// Backfill says whether, and how much of, a schedule's past may be run on request.
type Backfill struct {
	Enabled          bool `json:"enabled"`
	MaxWindowSeconds int  `json:"maxWindowSeconds" minimum:"1" maximum:"31622400" default:"86400"`
	MaxActions       int  `json:"maxActions" minimum:"1" maximum:"100000" default:"1000"`
}

const defaultConcurrency = 64

// ReusesThread reports whether all runs share a thread, and so go one at a time.
func (r *Rules) ReusesThread() bool { return r.ThreadStrategy == "reuse" }

// check fills in the defaults that depend on the type, and adds what is wrong to problems.
func (r *Rules) check(t Type, problems *input.Problems) {
	onlyFor := func(owner, field string, set bool) {
		if set {
			problems.Add(field, "it is only for "+owner+", and the trigger's type is "+string(t), "remove it")
		}
	}
	if t == TypeSchedule {
		onlyFor("triggers that are fired by request", "concurrency", r.Concurrency != 0)
		r.OverlapPolicy = cmp.Or(r.OverlapPolicy, BufferOne)
		_, err := r.Compile(time.Time{})
		AddScheduleProblems(err, problems)
	} else {
		const owner = "a schedule"
		onlyFor(owner, "schedule", r.Schedule != "")
		onlyFor(owner, "spec", r.Spec != nil)
		onlyFor(owner, "timezone", r.Timezone != "")
		onlyFor(owner, "startAt", r.StartAt != nil)
		onlyFor(owner, "endAt", r.EndAt != nil)
		onlyFor(owner, "window", r.Window != nil)
		onlyFor(owner, "spreadSeconds", r.SpreadSeconds != nil)
		onlyFor(owner, "overlapPolicy", r.OverlapPolicy != "")
		onlyFor(owner, "catchUpWindowSeconds", r.CatchUpWindowSeconds != nil)
		onlyFor(owner, "backfill", r.Backfill != nil)
		r.Concurrency = cmp.Or(r.Concurrency, defaultConcurrency)
	}
	_, bad := r.Screen()
	problems.Nest("", bad)
}

// AddScheduleProblems turns the refusals of package schedule into problems.
func AddScheduleProblems(err error, problems *input.Problems) {
	switch err := err.(type) { //nolint:errorlint // It walks the tree of joined errors itself.
	case *schedule.Error:
		problems.Add(err.Field, err.Cause, err.Fix)
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			AddScheduleProblems(part, problems)
		}
	}
}

// Compact returns JSON that package input read without the space between its tokens, and
// otherwise as it is.
func Compact(field string, data json.RawMessage, problems *input.Problems) json.RawMessage {
	if len(data) == 0 {
		return nil
	}
	if !bytes.ContainsAny(data, " \t\r\n") {
		return data
	}
	compact := bytes.NewBuffer(make([]byte, 0, len(data)))
	if err := json.Compact(compact, data); err != nil {
		problems.Add(field, "it is not JSON: "+err.Error(), "send any JSON value")
	}
	return compact.Bytes()
}

// CheckInterval refuses an active schedule that is faster than its project allows.
func (tl Timeline) CheckInterval(minSeconds int, now time.Time) error {
	if minSeconds == 0 || !tl.trigger.Active {
		return nil
	}
	gap, ok := tl.Schedule.MinGap(now)
	if !ok || gap >= time.Duration(minSeconds)*time.Second {
		return nil
	}
	field := "schedule"
	if tl.trigger.Spec != nil {
		field = "spec"
	}
	return input.Refuse(field, fmt.Sprintf("it has runs %v apart, and the project's minIntervalSeconds is %d", gap, minSeconds),
		"slow it down, or leave the trigger inactive")
}
