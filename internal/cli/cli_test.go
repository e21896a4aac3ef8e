package cli_test

import (
	"strings"
	"testing"

	"github.com/belfry/belfry/internal/cli"
	"github.com/belfry/belfry/internal/version"
)

func run(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	code = cli.Run(t.Context(), args, &out, &errs)
	return code, out.String(), errs.String()
}

func TestExitCodes(t *testing.T) {
	for _, c := range []struct {
		args  []string
		code  int
		words string
	}{
		{[]string{"--help"}, 0, "schedule next"},
		{[]string{"schedule", "next", "--help"}, 0, "1 to 1000. Default: 5."},
		{[]string{"--version"}, 0, version.String()},
		{[]string{"schedule", "next", "0 25 * * *"}, 1, `hour field "25"`},
		{[]string{"schedule", "next", "--json", "--", "-1 * * * *"}, 1, `minute field "-1"`},
		{[]string{"schedule", "next", "@daily", "--timezone", "+05:30"}, 1, "fixed offset"},
		{nil, 2, "--help"},
		{[]string{"ring"}, 2, "ring"},
		{[]string{"schedule", "next"}, 2, "<expr>"},
		{[]string{"schedule", "next", "@every", "1h"}, 2, "1h"},
		{[]string{"schedule", "next", "@daily", "--after", "soon"}, 2, "--after"},
		{[]string{"schedule", "next", "@daily", "--count", "0"}, 2, "1 to 1000"},
	} {
		code, said, silent := run(t, c.args...)
		if c.code != 0 {
			said, silent = silent, said
		}
		if code != c.code || !strings.Contains(said, c.words) || silent != "" {
			t.Errorf("%q: exit %d with %q and %q, want exit %d with %q alone", c.args, code, said, silent, c.code, c.words)
		}
	}
}
