package bed

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

const module = "github.com/belfry/belfry"

// Build compiles the programs under cmd/, once for each process, and returns their folder. They
// have the race detector if this process has it.
func Build() (string, error) { return buildOnce() }

var buildOnce = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("find the source of %s: %w", module, err)
	}
	root := strings.TrimSpace(string(out))
	if err := touchSources(root); err != nil {
		return "", err
	}

	// A lasting folder lets the next build skip the linker.
	name, race, cgo := "bed", "-race=false", "CGO_ENABLED=0"
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		name, race, cgo = "bed-race", "-race", "CGO_ENABLED=1"
	}
	dir := filepath.Join(root, ".tools", name)
	build := exec.Command("go", "build", race, "-o", dir+"/", "./cmd/...")
	build.Dir, build.Env = root, append(os.Environ(), cgo)
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the binaries: %w\n%s", err, out)
	}
	return dir, nil
})

// touchSources lists every source folder. `go test` reuses a passing result until something that
// the test imported or opened changes, and a black-box test imports none of what it tests.
func touchSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}
