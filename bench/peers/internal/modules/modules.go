// Package modules says what the running program was built from.
package modules

import "runtime/debug"

// Version is that of a module in this program, or empty if the build does not say.
func Version(module string) string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range build.Deps {
			if dependency.Path == module {
				return dependency.Version
			}
		}
	}
	return ""
}
