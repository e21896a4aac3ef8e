package localpg

import (
	"os"
	"path/filepath"
	"testing"
)

// fakePrograms makes a folder whose programs only tell their version.
func fakePrograms(t *testing.T, version string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, name := range []string{"postgres", "initdb"} {
		script(t, filepath.Join(dir, name), "echo '"+name+" (PostgreSQL) "+version+"'")
	}
	return dir
}

func script(t *testing.T, path, line string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+line+"\n"), 0o700))
}

func TestFindingThePrograms(t *testing.T) {
	v14, v15, v16 := fakePrograms(t, "14.9"), fakePrograms(t, "15.2 (Debian 15.2-1)"), fakePrograms(t, "16.0")
	v17 := fakePrograms(t, "17beta1")
	links, config := t.TempDir(), t.TempDir()
	must(t, os.Symlink(filepath.Join(v15, "postgres"), filepath.Join(links, "postgres")))
	script(t, filepath.Join(config, "pg_config"), "echo "+v16)
	original := usualPlaces
	t.Cleanup(func() { usualPlaces = original })

	for name, c := range map[string]struct {
		variable, path, usual string
		major                 int
		want, wantError       string
	}{
		"the variable wins":            {variable: v17, path: v15, want: v17},
		"a bad variable is an error":   {variable: config, path: v15, wantError: binVariable + ": " + config + " holds no initdb"},
		"the PATH, through a link":     {path: config + ":" + links, want: v15},
		"an old version is passed by":  {path: v14 + ":" + v16, want: v16},
		"pg_config":                    {path: config, usual: v17, want: v16},
		"a usual place":                {usual: v17, want: v17},
		"the version of existing data": {path: v15, usual: v17, major: 17, want: v17},
		"that version is missing":      {path: v15, major: 17, wantError: "the existing data is of version 17"},
		"only an old version":          {path: v14, wantError: "holds version 14"},
		"none":                         {wantError: "apt install postgresql"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(binVariable, c.variable)
			t.Setenv("PATH", c.path)
			usualPlaces = []string{c.usual}
			got, err := find(t.Context(), c.major)
			if c.wantError != "" {
				wantError(t, err, c.wantError)
			} else if err != nil || got != c.want {
				t.Fatalf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}
