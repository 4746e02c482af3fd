//go:build !linux

package stores

import "os"

// syncData is a full sync, as in the reference.
func syncData(file *os.File) error { return file.Sync() }

// watchMemory gives zero, since only Linux lets a process reset its peak.
func watchMemory() (peak func() int64) { return func() int64 { return 0 } }
