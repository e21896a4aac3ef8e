package trigger

import (
	"hash/fnv"

	"github.com/belfry/belfry/trigger/expr"
	"github.com/belfry/belfry/trigger/input"
)

// OrderKey stands for a value of orderBy. Two values that share one only run in order needlessly.
type OrderKey = int64

// Unordered is the key of a run that has no place in any order.
const Unordered OrderKey = 0

// Screen is a trigger's filter and orderBy, compiled.
type Screen struct {
	filter *expr.Filter
	key    *expr.Key
}

// Screens reports whether the trigger has a filter or an orderBy.
func (r *Rules) Screens() bool { return r.Filter != "" || r.OrderBy != "" }

// Screen compiles the filter and the orderBy.
func (r *Rules) Screen() (screen Screen, problems input.Problems) {
	var err error
	if r.Filter != "" {
		if screen.filter, err = expr.CompileFilter(r.Filter); err != nil {
			problems.Add("filter", err.Error(), `write CEL over event, such as event.data.region == "eu"`)
		}
	}
	if r.OrderBy != "" {
		if screen.key, err = expr.CompileKey(r.OrderBy); err != nil {
			problems.Add("orderBy", err.Error(), "write CEL over event, such as event.data.customerId")
		}
	}
	return screen, problems
}

// Verdict is a screen's word on one event. If State is set, the run ends so, for Reason.
type Verdict struct {
	Key    OrderKey
	State  State
	Reason string
}

// Judge applies the screen to an event.
func (s Screen) Judge(e *Event) Verdict {
	event := expr.NewEvent(e.ID, e.Data, nil)
	if s.filter != nil {
		if match, err := s.filter.Match(event); err != nil {
			return Verdict{State: Failed, Reason: "the filter failed on this event: " + err.Error()}
		} else if !match {
			return Verdict{State: Skipped, Reason: ReasonFiltered}
		}
	}
	if s.key == nil {
		return Verdict{}
	}
	value, err := s.key.Of(event)
	if err != nil {
		return Verdict{State: Failed, Reason: "orderBy failed on this event: " + err.Error()}
	}
	hash := fnv.New64a()
	hash.Write([]byte(value))
	return Verdict{Key: OrderKey(hash.Sum64() | 1)}
}
