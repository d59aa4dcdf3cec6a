package main

import "runtime/debug"

// version is set by scripts/release.
var version string

// buildVersion is a release's version, or else the one that Go took from the clone.
func buildVersion() string {
	if build, known := debug.ReadBuildInfo(); version == "" && known {
		return build.Main.Version
	}
	return version
}
