// Package crashtest tests, inside go test and go test -fuzz, that Go code survives a crash at
// any point. The code uses package os, goroutines, mappings and locks as it always does.
//
// [Run] gives a [Test] a directory on a simulated disk, and records one run of its workload.
// From that recording it builds the directories that a kill or a power loss could have left,
// and calls the test's check on each. Bad states are gathered into causes, such as one
// missing sync. An example of each is saved, with a command that replays it.
//
// A helper process serves the directory through FUSE. It is a copy of the test binary, which
// this package takes over before main, so there is no need for a TestMain. It ends with the
// test process, however that ends.
//
// # Limits
//
// It needs Linux 6.6 or later, and root or fusermount3. Elsewhere a test skips with the reason.
//
// All checks run in the test's own process. A panic is the failure of that one state, but a
// panic on another goroutine or an [os.Exit] ends the test, and a hang ends the search.
//
// The kernel does not pass sync(2) and syncfs(2) on to FUSE. Code that relies on them is
// judged as if it had not called them; test it with "shipwreck crash", which sees them.
//
// Under go test -fuzz, importing this package lowers the default of -fuzzminimizetime from a
// minute to 300 ms. faults/crashtest/README.md is the manual.
package crashtest
