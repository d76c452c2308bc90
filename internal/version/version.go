// Package version names the build that is running.
package version

import "runtime/debug"

// Version is what --version prints. A release stamps it with -ldflags; otherwise it is the module
// version that the go command recorded, as after go install, or "dev".
var Version string

func init() {
	if Version != "" {
		return
	}
	Version = "dev"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		Version = info.Main.Version
	}
}
