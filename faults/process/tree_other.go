//go:build !linux

package process

import (
	"errors"
	"os"
	"syscall"
)

// Without /proc there is no looking into a process. The tree is the leader's process
// group, a pause is taken on trust, and descriptors and starvation go unseen.

// Inspectable says that this system shows the descriptors and threads of a process.
const Inspectable = false

// Executable returns a path to the running binary.
func Executable() (string, error) { return os.Executable() }

func intercept(*supervisorState, Calls) error { return errors.ErrUnsupported }
func adoptOrphans() error                     { return nil }
func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// signal fails only if the group is gone.
func (t tree) signal(signal syscall.Signal) { _ = syscall.Kill(-t.leader, signal) }

// terminateRest misses nobody the first time, as the whole group is signalled at once.
func (t tree) terminateRest(signalled map[int]bool) {
	if !signalled[t.leader] {
		signalled[t.leader] = true
		t.signal(syscall.SIGTERM)
	}
}

// killLeftovers ends what is left of the group, for which the supervisor cannot wait.
func (t tree) killLeftovers() (found bool) { return syscall.Kill(-t.leader, syscall.SIGKILL) == nil }

func (tree) loadedFiles() []string       { return nil }
func (tree) usage() (Usage, bool)        { return Usage{}, false }
func (tree) stopped() bool               { return true }
func (tree) openDeleted(string) []string { return nil }

func (tree) threadStats(map[string]threadStats, bool) map[string]threadStats { return nil }

// signalMain cannot see into a wrapper.
func (t tree) signalMain(signal syscall.Signal) int {
	_ = syscall.Kill(t.leader, signal) // It fails only if the leader is gone.
	return t.leader
}

func (tree) runs(int) bool { return false }

// WithCoarseTimers only calls start, since timer slack is Linux's.
func WithCoarseTimers(start func() error) error { return start() }
