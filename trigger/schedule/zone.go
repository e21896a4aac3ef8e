package schedule

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // The fallback where the machine has no zone data.
	"unicode/utf8"
)

const maxZoneLength = 64

// zoneNames lists the zones in Go's copy of the IANA database. Only these are
// loaded, because time.LoadLocation also opens whatever else the machine's zone
// folder holds (localtime, right/UTC), in any case on some file systems.
//
//go:generate sh -c "unzip -Z1 $GOROOT/lib/time/zoneinfo.zip | grep -vx Factory | LC_ALL=C sort > zones.txt"
//go:embed zones.txt
var zoneNames string

// zoneLoaders maps each name, in lower case, to a function that loads its zone once.
var zoneLoaders = sync.OnceValue(func() map[string]func() (*time.Location, error) {
	loaders := make(map[string]func() (*time.Location, error))
	for name := range strings.FieldsSeq(zoneNames) {
		loaders[strings.ToLower(name)] = sync.OnceValues(func() (*time.Location, error) { return time.LoadLocation(name) })
	}
	return loaders
})

var fixedOffset = regexp.MustCompile(`^(?i:UTC|GMT)? ?[-+−] ?\d[\d:.]*$`)

// loadZone finds a zone by its name in any letter case; one zone is always the
// same pointer. A refusal names the given field.
func loadZone(name, field string) (*time.Location, error) {
	const fix = "use an IANA name such as Europe/Berlin or UTC"
	if length := utf8.RuneCountInString(name); length > maxZoneLength {
		cause := fmt.Sprintf("the time zone has %d characters, and the limit is %d", length, maxZoneLength)
		return nil, &Error{Field: field, Cause: cause, Fix: fix}
	}
	lower := strings.ToLower(name)
	var problem string
	switch load, known := zoneLoaders()[lower]; {
	case known:
		zone, err := load()
		if err == nil {
			return zone, nil
		}
		problem = "cannot be loaded: " + err.Error()
	case fixedOffset.MatchString(name):
		problem = "is a fixed offset, which cannot follow daylight saving"
	case lower == "local" || lower == "localtime":
		problem = "would differ from one machine to the next"
	default:
		problem = "is unknown"
	}
	return nil, &Error{Field: field, Cause: fmt.Sprintf("time zone %q %s", name, problem), Fix: fix}
}
