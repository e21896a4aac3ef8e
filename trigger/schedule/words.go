package schedule

import (
	"strconv"
	"strings"
)

// ranges names the values in order, with three or more in a row as "a to b".
func ranges(values set, name func(int) string) []string {
	var parts []string
	for values != 0 {
		first := values.lowest()
		last := (^values).from(first).lowest() - 1
		if last-first < 2 {
			last = first
			parts = append(parts, name(first))
		} else {
			parts = append(parts, name(first)+" to "+name(last))
		}
		values = values.from(last + 1)
	}
	return parts
}

// join gives "a", "a and b" or "a, b and c".
func join(parts []string) string {
	last := len(parts) - 1
	if last < 1 {
		return strings.Join(parts, "")
	}
	return strings.Join(parts[:last], ", ") + " and " + parts[last]
}

func plural(noun string, n int) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// ordinal gives "1st" to "99th".
func ordinal(n int) string {
	suffix := "th"
	if last := n % 10; n/10 != 1 && last <= 3 {
		suffix = [...]string{"th", "st", "nd", "rd"}[last]
	}
	return strconv.Itoa(n) + suffix
}

// durationWords gives words such as "1 hour and 30 minutes".
func durationWords(millis int64) string {
	units := []struct {
		name   string
		millis int64
	}{{"hour", 3_600_000}, {"minute", 60_000}, {"second", 1000}, {"millisecond", 1}}
	var parts []string
	for _, unit := range units {
		if n := int(millis / unit.millis); n > 0 {
			parts = append(parts, strconv.Itoa(n)+" "+plural(unit.name, n))
		}
		millis %= unit.millis
	}
	return join(parts)
}
