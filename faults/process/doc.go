// Package process starts a program so that all of its processes can be paused,
// inspected and killed, and none outlives the caller. It relays the program's calls of
// sync to a simulated disk, and its [FairClock] counts only the time that the program
// could use.
//
// Its names may change from one release to the next.
package process
