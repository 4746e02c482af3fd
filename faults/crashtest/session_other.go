//go:build !linux

package crashtest

import (
	"os"

	"github.com/shipwreck/shipwreck/faults/mount"
)

func sharedFile() (*os.File, error) { return nil, unavailableError{mount.Available()} }
