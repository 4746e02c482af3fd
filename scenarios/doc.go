// Package scenarios runs log shippers and write-ahead logs through short scenarios
// of rotation, crashes and faults, and judges what comes out.
//
// [Catalog] has the built-in scenarios, and [Load] and [Parse] read others. [Run]
// plays one for a [subject.Subject] and returns its verdict. A Go subject runs on a
// simulated disk, and a program as a child process; one loop, in search.go, serves both.
// Nothing here needs a testing.T.
//
// A harness error is a Go error, never a verdict. Of these names only [Options] is
// promised; the others may change from one release to the next.
package scenarios
