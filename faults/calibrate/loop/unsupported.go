//go:build !linux

package loop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

var errNotLinux = fmt.Errorf("cutting the power of a loop mount needs Linux: %w", errors.ErrUnsupported)

// Check says that this system cannot make volumes.
func Check(...Format) error { return errNotLinux }

// Isolated is false, since only Linux has mount namespaces.
func Isolated() bool { return false }

// Isolate fails, since only Linux has mount namespaces.
func Isolate(context.Context, *exec.Cmd) error { return errNotLinux }

// A Volume cannot be made on this system.
type Volume struct{}

// New fails on this system.
func New(context.Context, Format) (*Volume, error) { return nil, errNotLinux }

// MkfsVersion fails on this system.
func MkfsVersion(context.Context, Format) (string, error) { return "", errNotLinux }

// Dir is empty on this system.
func (*Volume) Dir() string { return "" }

// Sync fails on this system.
func (*Volume) Sync() error { return errNotLinux }

// WriteBack fails on this system.
func WriteBack(string, int64, int64, bool) error { return errNotLinux }

// A File has no further calls on this system.
type File struct{ *os.File }

// CutPower fails on this system.
func (*Volume) CutPower() error { return errNotLinux }

// Reboot fails on this system.
func (*Volume) Reboot() error { return errNotLinux }

// Close fails on this system.
func (*Volume) Close() error { return errNotLinux }
