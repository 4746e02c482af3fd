package sim

import "runtime"

// SpaceOutCollections is for a program that does little but play runs, until it calls
// release. Runs keep little and discard much, so the collector would start far too
// often. Memory that is never touched costs nothing and spaces it out, without
// multiplying the heap of a large scenario as a higher GOGC would.
func SpaceOutCollections() (release func()) {
	ballast := make([]byte, 192<<20)
	return func() { runtime.KeepAlive(ballast) }
}
