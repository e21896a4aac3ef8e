package schedule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// field is one position in a cron expression. It parses what all positions
// share: lists of values, ranges and steps.
type field struct {
	name      string
	low, high int
	// names are the words for low, low+1, and so on.
	names []string
	// day allows ? for *.
	day bool
	// week makes 7 a second number for Sunday.
	week bool
	// accepts tells the user what to write.
	accepts string
}

var (
	secondField = &field{name: "second", high: 59, accepts: "0 to 59"}
	minuteField = &field{name: "minute", high: 59, accepts: "0 to 59"}
	hourField   = &field{name: "hour", high: 23, accepts: "0 to 23"}
	dateField   = &field{name: "day of month", low: 1, high: 31, day: true, accepts: "1 to 31, or on its own L, L-3, LW or 15W"}
	monthField  = &field{
		name: "month", low: 1, high: 12, accepts: "1 to 12 or JAN to DEC",
		names: strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"),
	}
	weekdayField = &field{
		name: "day of week", high: 6, day: true, week: true, accepts: "0 to 7 or SUN to SAT, or on its own FRIL or FRI#2",
		names: strings.Fields("SUN MON TUE WED THU FRI SAT"),
	}
)

func (f *field) size() int { return f.high - f.low + 1 }

func (f *field) every() set { return span(f.low, f.high) }

// isOpen reports whether the text of the field begins with a wildcard.
func isOpen(text string) bool { return text[0] == '*' || text[0] == '?' }

// parse reads a list. Each item goes first to special, if there is one, which
// reports whether it took the item.
func (f *field) parse(text string, special func(item string) (bool, *Error)) (set, error) {
	var values set
	for item := range strings.SplitSeq(text, ",") {
		var taken bool
		var problem *Error
		if special != nil {
			taken, problem = special(item)
		}
		if !taken {
			var more set
			more, problem = f.item(item)
			values |= more
		}
		if problem != nil {
			return 0, refuse(fmt.Sprintf("%s field %q: %s", f.name, text, problem.Cause), problem.Fix)
		}
	}
	return values, nil
}

// item reads *, a value or a range, each with or without a step.
func (f *field) item(text string) (set, *Error) {
	if text == "" {
		return 0, &Error{Cause: "the list has an empty item", Fix: "remove the extra comma, or the space beside it"}
	}
	base, stepText, hasStep := strings.Cut(text, "/")
	low, high, problem := f.bounds(base, hasStep)
	if problem != nil {
		return 0, problem
	}
	step := 1
	if hasStep {
		if step, problem = f.step(stepText); problem != nil {
			return 0, problem
		}
	}
	if low > high {
		if hasStep {
			return 0, &Error{Cause: fmt.Sprintf("the range %q wraps round, so it takes no step", base), Fix: "split it into two ranges, or list the values"}
		}
		return span(low, f.high) | span(f.low, high), nil
	}
	return f.stepped(low, high, step), nil
}

// stepped returns every step-th value from low to high, with the weekday 7 as 0.
func (f *field) stepped(low, high, step int) set {
	values := stepped(low, high, step)
	if f.week && values.has(daysPerWeek) {
		values = values.below(daysPerWeek) | only(0)
	}
	return values
}

// bounds reads the part of an item before its step. Only high can be the weekday 7.
func (f *field) bounds(text string, hasStep bool) (low, high int, problem *Error) {
	if text == "*" || (text == "?" && f.day) {
		return f.low, f.high, nil
	}
	if text == "?" {
		return 0, 0, &Error{Cause: "? belongs to the day fields only", Fix: "use *"}
	}
	lowText, highText, isRange := strings.Cut(text, "-")
	if low, problem = f.value(lowText); problem != nil {
		return 0, 0, problem
	}
	switch {
	case isRange:
		if high, problem = f.value(highText); problem != nil {
			return 0, 0, problem
		}
	case hasStep:
		high = f.high
	default:
		high = low
	}
	if f.week {
		low, high = weekRange(low, high)
	}
	return low, high, nil
}

// weekRange numbers Sunday 0 where it starts a range and 7 where it ends one,
// so that neither wraps. 0-0 and 7-7 stay one day.
func weekRange(low, high int) (int, int) {
	switch {
	case low == daysPerWeek:
		return 0, high % daysPerWeek
	case high == 0 && low > 0:
		return low, daysPerWeek
	default:
		return low, high
	}
}

// value reads one number or name.
func (f *field) value(text string) (int, *Error) {
	var cause string
	n, isNumber := number(text)
	switch {
	case isNumber && ((f.low <= n && n <= f.high) || (f.week && n == daysPerWeek)):
		return n, nil
	case isNumber:
		cause = text + " is out of range"
	case text == "":
		cause = "a value is missing"
	default:
		if i := slices.IndexFunc(f.names, func(name string) bool { return strings.EqualFold(name, text) }); i >= 0 {
			return f.low + i, nil
		}
		cause = fmt.Sprintf("%q is not a valid %s", text, f.name)
	}
	return 0, &Error{Cause: cause, Fix: "use " + f.accepts}
}

func (f *field) step(text string) (int, *Error) {
	step, isNumber := number(text)
	switch {
	case !isNumber || step == 0:
		return 0, &Error{Cause: fmt.Sprintf("%q is not a valid step", text), Fix: fmt.Sprintf("use a step of 1 to %d", f.size())}
	case step > f.size():
		return 0, &Error{
			Cause: fmt.Sprintf("the step %s is larger than the field, which has %d values", text, f.size()),
			Fix:   "for a longer period use @every, such as @every 90m",
		}
	}
	return step, nil
}

// number reads ASCII digits, with no sign. A huge number comes back as the largest int.
func number(text string) (int, bool) {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' }) {
		return 0, false
	}
	n, _ := strconv.Atoi(text) // With digits alone, the only error is the overflow.
	return n, true
}
