// Package scenarios runs log shippers and write-ahead logs through short stories
// of rotation, crashes and faults, and judges what comes out.
//
// [Catalog] has the built-in scenarios, and [Load] and [Parse] read others. [Run]
// plays one for a [subject.Subject] and returns its verdict. A Go subject runs on
// a simulated disk and is crashed at every point; a program runs once, on real
// files. Nothing here needs a testing.T.
//
// A harness error is a Go error, never a verdict.
package scenarios
