// Package fuzz makes up scenarios that nobody wrote, holds a subject to the spec
// on them, and shrinks each failure to a short scenario file.
//
// [Explore] runs a timed campaign. [Try] decodes one scenario and its crashes from
// bytes, for a `go test -fuzz` target. Both ask only for the features that the
// subject has, and both look for a fail: a limit is no finding. A [Baseline] lists the
// causes that a campaign is only to count.
//
// fuzz/README.md is the manual.
package fuzz
