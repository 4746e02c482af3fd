// Package calibrate checks the simulated disk against real filesystems.
//
// It runs each workload on a loop-mounted image and on the model, cuts the power
// of the real one, and asks whether the model allows what came back. It also
// works out which kinds of modelled state real ext4 was shown to leave.
//
// The check runs one way. A real state that the model forbids is a flaw in the
// model; a modelled state that never shows up may only be rare.
//
// A plan can be run only on Linux.
//
// Its names may change from one release to the next.
package calibrate
