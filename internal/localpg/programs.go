package localpg

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	binVariable = "BELFRY_POSTGRES_BIN"
	oldestMajor = 15
	anyMajor    = 0
)

// usualPlaces hold server programs that their packages keep off the PATH.
var usualPlaces = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// Find returns the folder of the programs that would make a new cluster: BELFRY_POSTGRES_BIN if
// it is set, else the first of version 15 or later on the PATH, in `pg_config --bindir` or in
// the usual places of Debian, Red Hat and Homebrew.
func Find(ctx context.Context) (string, error) { return find(ctx, anyMajor) }

// find looks for programs of the given major version, since no other can read a cluster's files.
func find(ctx context.Context, major int) (string, error) {
	if dir := os.Getenv(binVariable); dir != "" {
		if err := checkPrograms(ctx, dir, major); err != nil {
			return "", fmt.Errorf("%s: %w", binVariable, err)
		}
		return filepath.Abs(dir)
	}
	var refused []string
	for dir := range candidates(ctx) {
		err := checkPrograms(ctx, dir, major)
		if err == nil {
			return dir, nil
		}
		if !slices.Contains(refused, err.Error()) {
			refused = append(refused, err.Error())
		}
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	wanted := fmt.Sprintf("%d or later", oldestMajor)
	if major != anyMajor {
		wanted = fmt.Sprintf("%d, which made the existing data,", major)
	}
	advice := fmt.Sprintf("the server programs of PostgreSQL %s were not found: install them "+
		"(`apt install postgresql`, `dnf install postgresql-server` or `brew install postgresql@18`), "+
		"or set %s to the folder that holds postgres and initdb", wanted, binVariable)
	return "", errors.New(strings.Join(append([]string{advice}, refused...), "; "))
}

// candidates yields the real folder of each `postgres` on this machine, the preferred first.
func candidates(ctx context.Context) iter.Seq[string] {
	return func(yield func(string) bool) {
		offer := func(dirs ...string) (more bool) {
			for _, dir := range dirs {
				program, err := filepath.EvalSymlinks(filepath.Join(dir, "postgres"))
				if err == nil && filepath.IsAbs(dir) && !yield(filepath.Dir(program)) {
					return false
				}
			}
			return true
		}
		if !offer(filepath.SplitList(os.Getenv("PATH"))...) {
			return
		}
		out, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output()
		if err == nil && !offer(strings.TrimSpace(string(out))) {
			return
		}
		for _, pattern := range usualPlaces {
			dirs, _ := filepath.Glob(pattern) // fails only on a malformed pattern
			slices.Reverse(dirs)              // newest first
			if !offer(dirs...) {
				return
			}
		}
	}
}

func checkPrograms(ctx context.Context, dir string, wantMajor int) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if _, err := exec.LookPath(filepath.Join(dir, "initdb")); err != nil {
		return fmt.Errorf("%s holds no initdb that can be run", dir)
	}
	out, err := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").Output()
	if err != nil {
		return fmt.Errorf("run postgres in %s: %w", dir, err)
	}
	match := versionPattern.FindSubmatch(out)
	if match == nil {
		return fmt.Errorf("postgres in %s gives its version as %q", dir, out)
	}
	major, err := strconv.Atoi(string(match[1]))
	switch {
	case err != nil:
		return err
	case major < oldestMajor:
		return fmt.Errorf("%s holds version %d, and %d is the oldest supported", dir, major, oldestMajor)
	case wantMajor != anyMajor && major != wantMajor:
		return fmt.Errorf("%s holds version %d, but the existing data is of version %d", dir, major, wantMajor)
	}
	return nil
}
