package main

import (
	"runtime"
	"runtime/debug"
)

// version is set by `make dist`, with -ldflags -X.
var version string

var versionLine = "shipwreck {{.Version}} (" + runtime.Version() + ", " + runtime.GOOS + "/" + runtime.GOARCH + ")\n"

// buildVersion falls back on what the go command stamps from the module or the commit.
func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
