// Package gate keeps the reference from getting slower unnoticed. Counts that do not
// depend on the machine are held to a committed baseline. Time is compared only between
// two builds that run in turn, against the noise of that same run.
// bench/cmd/gate/README.md gives the method.
//
// Its names may change from one release to the next.
package gate
