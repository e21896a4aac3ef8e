package schedule_test

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/belfry/belfry/trigger/schedule"
)

func TestTextAsPeopleTypeIt(t *testing.T) {
	for clean, variants := range map[string][]string{
		"30 7 * JAN MON-FRI": {"  30\t7  *\t jan Mon-fri \r\n", "\uFEFF30\u00a07 * JAN MON-FRI\u200B", "30 07 ? 01 1-5"},
		"0 0 L-2,LW,3W * 5L": {"0 0 l-2,lw,3w * fril"},
		"CRON_TZ=Asia/Tokyo @daily": {
			`CRON_TZ="Asia/Tokyo" @DAILY`, "tz='asia/tokyo'\t@daily", "CRON_TZ = “Asia/Tokyo”\r\n0 0 * * *\r\n",
		},
		"@every 1h30m":             {"@EVERY\t1H30M\r", "@every 90m"},
		"@at 2027-03-01T02:00:00Z": {" @At  2027-03-01t02:00:00z "},
	} {
		for _, text := range variants {
			if !reflect.DeepEqual(mustParse(t, text, ""), mustParse(t, clean, "")) {
				t.Errorf("%q differs from %q", text, clean)
			}
		}
	}
}

func checkRefusal(t *testing.T, err error, field, words string) {
	t.Helper()
	refusal, ok := errors.AsType[*schedule.Error](err)
	if !ok || refusal.Field != field || refusal.Fix == "" || !strings.Contains(refusal.Error(), words) {
		t.Errorf("got %#v, want a refusal of %s that says %q", err, field, words)
	}
}

func TestRefusals(t *testing.T) {
	for text, words := range map[string]string{
		" \t":                               "is empty",
		"CRON_TZ=UTC":                       "is empty",
		"daily":                             "has 1 field;",
		"0 0 12 * * ? 2030":                 "has 7 fields",
		"75 0 0 * * *":                      `second field "75": 75 is out of range; use 0 to 59`,
		"5,60 * * * *":                      `minute field "5,60": 60 is out of range`,
		"0 24 * * *":                        `hour field "24": 24 is out of range; use 0 to 23`,
		"0 0 0 * *":                         `day of month field "0"`,
		"0 0 * JUNE *":                      `"JUNE" is not a valid month; use 1 to 12 or JAN to DEC`,
		"0 0 * * 8":                         `day of week field "8"`,
		"18446744073709551617 * * * *":      "out of range",
		"+5 * * * *":                        `"+5" is not a valid minute`,
		"5- * * * *":                        "a value is missing",
		"0 9, 17 * * *":                     "empty item; remove the extra comma, or the space",
		"0 0 * ? *":                         "day fields only",
		"*/90 * * * *":                      "larger than the field, which has 60 values; for a longer period use @every",
		"0 0 * * */8":                       "which has 7 values",
		"0 3/0 * * *":                       "use a step of 1 to 24",
		"0 22-4/2 * * *":                    `"22-4" wraps round`,
		"0 0 L-31 * *":                      "L-0 to L-30",
		"0 0 L/2 * *":                       `"L" is not a valid day of month`,
		"0 0 20-L * *":                      `"L" is not a valid day of month`,
		"0 0 32W * *":                       "1W to 31W",
		"0 0 * * L":                         "FRIL",
		"0 0 * * MON-FRI#2":                 "one day of the week",
		"0 0 * * TUE#6":                     "#1 to #5",
		"0 0 30 FEB *":                      "never comes",
		"0 0 31W APR,JUN *":                 "never comes",
		"0 0 */31 * MON#2":                  "never comes",
		"@reboot":                           `"@reboot" is not a known shorthand`,
		"@daily 09:00":                      `followed by "09:00"`,
		"@every":                            "no duration",
		"@every 2d":                         "a day is 24h",
		"@every 1 5m":                       "no spaces",
		"@every 999ms":                      "shorter than a second",
		"@every -1h":                        "shorter than a second",
		"@every 1.0005s":                    "whole number of milliseconds",
		"@at":                               "no time",
		"@at 2027-03-01T02:00:00":           "with Z or an offset",
		"@at 2027-02-30T02:00:00Z":          "not a valid time",
		"@at 9999-12-31T23:59:59.9999Z":     "outside the years",
		"@at 0000-01-01T00:00:00+01:00":     "outside the years",
		"TZ=Mars/Olympus @daily":            `"Mars/Olympus" is unknown`,
		strings.Repeat("é", 256):            "has 256 characters, and the limit is 255",
		"@daily" + strings.Repeat("!", 249): "not a known shorthand",
	} {
		_, err := schedule.Parse(text, "", saved)
		checkRefusal(t, err, "schedule", words)
	}
}

func TestBothInputsAreReported(t *testing.T) {
	_, err := schedule.Parse("61 * * * *", "Nowhere", saved)
	var joined interface{ Unwrap() []error }
	if !errors.As(err, &joined) || len(joined.Unwrap()) != 2 {
		t.Fatalf("got %v, want two errors", err)
	}
	checkRefusal(t, joined.Unwrap()[0], "schedule", "61")
	checkRefusal(t, joined.Unwrap()[1], "timezone", "Nowhere")
}

func TestMistypedTextIsRefusedOrRuns(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	const keys = "*?/,-#LW@= 0179\t\xff"
	texts := []string{"*/5 1-3,7 L-2,9W JAN-MAR FRI#2,1L", "TZ=UTC 0 0 0 LW * ?", "@every 10m", "@at 2030-01-01T00:00:00Z"}
	for range 5000 {
		text := []byte(texts[random.IntN(len(texts))])
		for range 1 + random.IntN(3) {
			text[random.IntN(len(text))] = keys[random.IntN(len(keys))]
		}
		s, err := schedule.Parse(string(text), "", saved)
		if err != nil {
			checkRefusal(t, err, "schedule", "")
			continue
		}
		if _, ok := s.Next(saved); (!ok && !s.Once()) || s.Description() == "" {
			t.Errorf("%q is accepted, but has no run or no description", text)
		}
	}
}
