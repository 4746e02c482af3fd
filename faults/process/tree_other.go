//go:build !linux

package process

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// Without /proc there is no looking into a process. The family is its process
// group, a pause is taken on trust, and descriptors and starvation go unseen.
// Inspectable says that this system shows the descriptors and threads of a process.
const Inspectable = false

func OwnBinary() (string, error)              { return os.Executable() }
func relaySyncs(string, io.ReadWriter) error  { return errors.ErrUnsupported }
func adoptOrphans() error                     { return nil }
func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func (f family) members() []int {
	if syscall.Kill(-f.leader, 0) != nil {
		return nil
	}
	return []int{f.leader}
}

// signal fails only if the group is gone.
func (f family) signal(signal syscall.Signal) { _ = syscall.Kill(-f.leader, signal) }

// askRest misses nobody the first time, as the whole group is signalled at once.
func (f family) askRest(asked map[int]bool) {
	if !asked[f.leader] {
		asked[f.leader] = true
		f.signal(syscall.SIGTERM)
	}
}

// dismiss ends what is left of the group, for which the keeper cannot wait.
func (f family) dismiss() { f.signal(syscall.SIGKILL) }

func (family) loaded() []string                    { return nil }
func (family) stopped() bool                       { return true }
func (family) deletedAndOpen(string) []string      { return nil }
func (family) schedule(bool) map[string]scheduling { return nil }
