package httptarget_test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/belfry/belfry/trigger"
)

func TestUsageIsKeptIfItIsGood(t *testing.T) {
	many := ""
	for i := range 33 {
		many += fmt.Sprintf(`,"n%d":1`, i)
	}
	for header, want := range map[string]map[string]int64{
		`{"inputTokens": 12, "pages": 2.0}`:     {"inputTokens": 12, "pages": 2},
		`{"s3cret-value": 1}`:                   {"[redacted]": 1},
		`{"a": 1.5}`:                            nil,
		`{"a": -1}`:                             nil,
		`{"\u0000": 1}`:                         nil,
		`{"` + strings.Repeat("n", 65) + `":1}`: nil,
		"{" + many[1:] + "}":                    nil,
		`12`:                                    nil,
	} {
		got := call(t, headers{"X-Key": "s3cret-value"}, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Belfry-Usage", header) })
		if !maps.Equal(got.Usage, want) || got.Error != "" {
			t.Errorf("%s: got %+v", header, got)
		}
	}
}

func TestCompletion(t *testing.T) {
	for _, c := range []struct {
		completion, token         string
		status                    int
		accepted, partial, failed bool
	}{
		{"response", "", 202, false, false, false},
		{"response", "", 207, false, true, true},
		{"callback", "run-t0ken", 202, true, false, false},
		{"callback", "run-t0ken", 500, false, false, true},
	} {
		got := callWith(t, trigger.Target{Completion: c.completion}, c.token, func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprint(w, r.Header["Belfry-Run-Token"])
		})
		want := "[" + strings.ReplaceAll(c.token, "run-t0ken", trigger.Redacted) + "]"
		if got.Accepted != c.accepted || got.Partial != c.partial || (got.Error != "") != c.failed || string(got.Output) != want || strings.Contains(got.Error, "t0ken") {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
