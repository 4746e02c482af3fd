//go:build !linux

// Powercut runs reproductions of crash bugs on real ext4, which only Linux can do.
package main

import "log"

func main() { log.Fatal("cutting the power of a loop mount needs Linux") }
