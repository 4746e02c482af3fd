//go:build !linux

// Calibrate checks the simulated disk against real ext4 and xfs, which only Linux can do.
package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "calibrate: cutting the power of a loop mount needs Linux")
	os.Exit(2)
}
