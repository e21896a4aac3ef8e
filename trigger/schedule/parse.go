package schedule

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const maxTextLength = 255

var shorthands = map[string]string{
	"@hourly":   "0 * * * *",
	"@daily":    "0 0 * * *",
	"@midnight": "0 0 * * *",
	"@weekly":   "0 0 * * 0",
	"@monthly":  "0 0 1 * *",
	"@yearly":   "0 0 1 1 *",
	"@annually": "0 0 1 1 *",
}

// Parse compiles the text of a schedule, as [Timing.Compile] does.
func Parse(text, timezone string, anchor time.Time) (*Schedule, error) {
	return (&Timing{Schedule: text, Timezone: timezone}).Compile(anchor)
}

// parseText compiles text in the given zone, which is nil if unset.
func parseText(text string, given *time.Location, anchor time.Time) (*Schedule, error) {
	if length := utf8.RuneCountInString(text); length > maxTextLength {
		return nil, refuse(fmt.Sprintf("the schedule has %d characters, and the limit is %d", length, maxTextLength),
			"shorten its lists with ranges and steps")
	}
	zone, text, err := cutZone(trim(text), given)
	if err != nil {
		return nil, err
	}
	words := strings.FieldsFunc(text, isBlank)
	if len(words) == 0 {
		return nil, refuse("the schedule is empty", "write a cron expression such as 30 7 * * MON-FRI, or @daily, @every 10m or @at TIME")
	}

	s := &Schedule{zone: zone}
	switch keyword := strings.ToLower(words[0]); {
	case keyword == "@every":
		s.form, err = parseEvery(words[1:], anchor)
	case keyword == "@at":
		s.form, err = parseAt(words[1:])
	case keyword[0] == '@':
		s.spreadSeconds = defaultSpreadSeconds
		s.form, err = parseShorthand(words, zone)
	default:
		if len(words) == fieldsWithoutSeconds {
			s.spreadSeconds = defaultSpreadSeconds
		}
		s.form, err = parseCron(words, zone)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func parseShorthand(words []string, zone *time.Location) (*calendar, error) {
	cron, known := shorthands[strings.ToLower(words[0])]
	if !known {
		return nil, refuse(fmt.Sprintf("%q is not a known shorthand", words[0]),
			"use @hourly, @daily, @midnight, @weekly, @monthly, @yearly, @annually, @every DURATION or @at TIME")
	}
	if len(words) > 1 {
		return nil, refuse(fmt.Sprintf("%s is followed by %q", words[0], strings.Join(words[1:], " ")),
			"remove that, or choose the time with a cron expression such as 30 7 * * *")
	}
	return parseCron(strings.Fields(cron), zone)
}

// cutZone takes a leading CRON_TZ= or TZ= off the text, and returns the zone in
// effect and the rest of the text.
func cutZone(text string, given *time.Location) (*time.Location, string, error) {
	key, rest, found := strings.Cut(text, "=")
	key = trim(key)
	if !found || (!strings.EqualFold(key, "CRON_TZ") && !strings.EqualFold(key, "TZ")) {
		if given == nil {
			return time.UTC, text, nil
		}
		return given, text, nil
	}
	rest = trim(rest)
	end := strings.IndexFunc(rest, isBlank)
	if end < 0 {
		end = len(rest)
	}
	zone, err := loadZone(strings.Trim(rest[:end], `"'“”‘’`), inSchedule)
	if err != nil {
		return nil, "", err
	}
	if given != nil && given != zone {
		return nil, "", refuse(fmt.Sprintf("%s=%s contradicts the timezone %s", key, zone, given), "name the zone in one place only")
	}
	return zone, rest[end:], nil
}

// isBlank reports white space, and the invisible marks that come with pasted text.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' }

func trim(text string) string { return strings.TrimFunc(text, isBlank) }
