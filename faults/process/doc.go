// Package process starts a program so that all of its processes can be paused,
// inspected and killed, and none outlives the caller. It relays the program's calls of
// sync to a simulated disk, and its [FairClock] counts only the time that the program
// could use.
//
// Each program runs below a supervisor: a copy of the running binary, which this package
// takes over before main. Outside Linux the process tree is only a process group, and
// nothing in it can be inspected.
//
// Its names may change from one release to the next.
package process
