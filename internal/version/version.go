// Package version names the build.
package version

import "runtime/debug"

// release is set by the linker in builds made with the Makefile.
var release string

// String returns the release, or the module version that `go install` recorded.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(devel)"
}
