// Package verdict holds all policy: what counts against a subject, which run is the
// worst, when enough runs have been played, and what they come to. It is pure, and
// words nothing.
//
// [Judge] weighs the violations of one [Run] under a [Policy]. [Facts] gather a case's
// judged runs. [Decide] gives the case its verdict, and the table in decide_test.go is its
// rule book. [DecideCrash] does the same for the crash test of a command, which has no scenario.
//
// A run is invalid if not even a violation in it proves anything, as when the machine was
// too busy. It is inconclusive if only the absence of one proves nothing, as when a fault
// never fired.
//
// Its names may change from one release to the next.
package verdict
