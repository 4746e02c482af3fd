// Package command crash-tests a program of any language, unchanged.
//
// [Run] runs a set-up and then the program in a new directory on a mounted simulated disk, and
// records the program's calls. Package search builds crash states from that one recording. A
// check judges each of them: a shell script or, without one, the rule of package keep.
//
// All three see the directory at one path, and have the caller's environment with these added:
//
//	PWD               the directory
//	SHIPWRECK_CALLER  the caller's own working directory
//	SHIPWRECK_OUTPUT  for a check, a file with what the program had printed before the crash
//
// However the run ends, even by SIGKILL, it leaves no mount, process or temporary file.
//
// # Limits
//
// It needs what package mount needs. Only the directory is simulated: what a program writes
// elsewhere is real, survives every crash, and is shared by checks that run side by side.
// A program may print [MaxOutput] bytes, and make as many calls as a mount records.
//
// Its names may change from one release to the next.
package command
