package process

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// WithCoarseTimers calls start, and lets the kernel fire the timers of the processes that it starts, and
// of theirs, up to a millisecond late. A runtime that naps for microseconds, as Go's does after
// each system call, then wakes far less often.
func WithCoarseTimers(start func() error) error {
	// A process takes the slack of the thread that starts it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	const threadsDefault = 0
	// A refusal only costs time.
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0, 0, 0)
	defer func() { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, threadsDefault, 0, 0, 0) }()
	return start()
}
