// Package search finds the crash states of a recorded run that a program cannot recover from,
// and tells why.
//
// [Run] takes a [faults.Recording] and a [Subject] that can check one disk. It runs nothing
// itself, so the same search serves a command, Go code and the driver of a log. It tries one
// crash point of each kind before the rest, goes on past the first bad state, and gathers the
// bad states into a few [Cause] values.
//
// Its names may change from one release to the next.
package search

// WorkDir is the program's directory on the simulated disk. It lies below the root, so that it
// can be renamed and have siblings as a real one can, and so that a lock on it ends with its disk.
const WorkDir = "/dir"
