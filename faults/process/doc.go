// Package process starts a program so that all of its processes can be paused,
// inspected and killed, and none outlives the caller. It relays the program's calls of
// sync to a simulated disk, and its [FairClock] counts only the time that the program
// could use.
//
// Each program runs below a [Supervisor]: a copy of the running binary, which this package
// takes over before main. [Start] makes one for a single program. To run many in turn, or to
// show them other directories than the caller sees, use [NewSupervisor]. With an [Isolation] it
// also keeps them from the machine's files, processes and network.
//
// A program that kills its supervisor can leave processes behind. Outside Linux the process
// tree is only a process group, nothing in it can be inspected, and there are no namespaces.
//
// Its names may change from one release to the next.
package process
