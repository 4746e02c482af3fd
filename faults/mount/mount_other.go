//go:build !linux

package mount

import (
	"errors"

	"github.com/shipwreck/shipwreck/faults"
)

var errNotLinux = errors.New("mounting the simulated disk needs Linux; use a Linux virtual machine or container")

// A Mount is a disk being served. Only Linux has any.
type Mount struct{}

func serve(*faults.Disk, string, Options) (*Mount, error) { return nil, errNotLinux }

// Files needs Linux.
func (*Mount) Files() Files { return nil }

// Freeze needs Linux.
func (*Mount) Freeze() {}

// Kill needs Linux.
func (*Mount) Kill(func()) error { return errNotLinux }

// PowerLoss needs Linux.
func (*Mount) PowerLoss(func(), func(*faults.Crash) *faults.Disk) error { return errNotLinux }

// Swap needs Linux.
func (*Mount) Swap(*faults.Disk) error { return errNotLinux }

// Record needs Linux.
func (*Mount) Record(func() int) (tooLong <-chan struct{}) { return nil }

// StopRecording needs Linux.
func (*Mount) StopRecording() (faults.Recording, error) { return faults.Recording{}, errNotLinux }

// Sync needs Linux.
func (*Mount) Sync() (done bool) { return false }

// NewDevice needs Linux.
func (*Mount) NewDevice() error { return errNotLinux }

// Done needs Linux.
func (*Mount) Done() <-chan struct{} { return nil }

// Close needs Linux.
func (*Mount) Close() error { return errNotLinux }
