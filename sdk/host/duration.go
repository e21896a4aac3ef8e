package host

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Duration is a setting's length of time: a Go duration, or a number of days such as 7d.
type Duration time.Duration

// UnmarshalText refuses a negative duration.
func (d *Duration) UnmarshalText(text []byte) error {
	plain := strings.TrimSpace(string(text))
	if number, ok := strings.CutSuffix(plain, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			plain = strconv.FormatUint(24*days, 10) + "h"
		}
	}
	parsed, err := time.ParseDuration(plain)
	if err != nil || parsed < 0 {
		return errors.New("it is not a length of time; write it like 90s, 12h or 7d")
	}
	*d = Duration(parsed)
	return nil
}
