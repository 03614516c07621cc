// Package version says which build this is.
package version

import "runtime/debug"

// stamped is set by the Makefile, with the linker's -X.
var stamped string

// String returns the version that make stamped, or else the one that Go recorded.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
