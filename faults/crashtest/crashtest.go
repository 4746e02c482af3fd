package crashtest

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// A Test is code to crash, and the check of what each crash leaves. Its functions run one
// at a time, and are all given the same directory. Each must close what it opens and stop
// the goroutines that it starts.
type Test struct {
	// Setup prepares the empty directory, and may be nil. All that it leaves is durable.
	Setup func(dir string) error
	// Workload is the code that crashes. It calls ack, from any goroutine, as soon as it has
	// made a promise, such as that a record is durable. It runs once, and again for each fault.
	Workload func(dir string, ack func(string)) error
	// Check opens what a crash left, and returns an error if that is bad. acked holds the
	// promises made before the crash, in order. Its answer must rest on nothing else,
	// because equal states with equal promises are checked once.
	Check func(dir string, acked []string) error
	// Recover takes the place of Check for a recovery that makes promises of its own. If it is
	// crashed in turn, they follow the workload's in the acked of the next one.
	Recover func(dir string, acked []string, ack func(string)) error

	Options

	// promise words some acks, for a ready model whose own are not for people.
	promise func(acks []string) string
}

// Options bound a search. Each has a default.
type Options struct {
	// Profile says what a power loss may do, as [faults.Posix] does. By default the test fails
	// only for what a kill can do or a real ext4 has been seen to do.
	Profile faults.Profile
	// States is how many crash states to check: 2,000, or 16 while fuzzing. These
	// defaults rise until one crash point of each kind has been tried.
	States int
	// Duration is how long to search: a minute, or four seconds while fuzzing.
	Duration time.Duration
	// Timeout is how long one call of a function of the [Test] may take: a minute, or as
	// little as ten seconds for a check that is usually quick. It and Duration shrink to fit the
	// time that go test has left.
	Timeout time.Duration
	// Depth is the most crashes in a row: two, so that recoveries are crashed too.
	Depth int
	// KillsOnly leaves out power losses, for code that promises nothing about them.
	KillsOnly bool
	// Faults are errors of the disk to try as well, each in runs of the workload of its own.
	// The workload may then return an error, but must keep the promises that it has made.
	Faults []FaultKind
	// Seed picks the states, where there are too many to check them all.
	Seed uint64
}

// A FaultKind is a way in which a disk fails while the power stays on.
type FaultKind = search.FaultKind

// The faults. Each is gone by the time of the check.
const (
	// IOError fails one call that changes the disk with EIO. A failed sync drops its pages.
	IOError = search.IOError
	// ShortWrite stores half of one write and fails it with ENOSPC. Later writes succeed.
	ShortWrite = search.ShortWrite
	// FullDisk runs out of space partway through one write.
	FullDisk = search.FullDisk
)

// Run records one run of the workload, checks the states that a crash could have left, and
// fails tb with the cause of the bad ones. It skips tb where FUSE cannot be used.
func Run(tb testing.TB, test Test) {
	tb.Helper()
	if err := test.validate(); err != nil {
		tb.Fatalf("crashtest: %v", err)
	}
	s := openSession(tb)
	defer s.release()
	if s.replay(test) {
		return
	}
	r, err := s.search(test)
	if err != nil {
		tb.Fatalf("crashtest: %v", err)
	}
	r.report(tb)
}

func (test Test) validate() error {
	switch {
	case test.Workload == nil:
		return errors.New("the Test has no Workload")
	case (test.Check == nil) == (test.Recover == nil):
		return errors.New("the Test needs either Check or Recover, and not both")
	case test.States < 0 || test.Duration < 0 || test.Timeout < 0 || test.Depth < 0:
		return errors.New("none of States, Duration, Timeout and Depth may be negative")
	}
	for _, kind := range test.Faults {
		if kind < IOError || kind > FullDisk {
			return fmt.Errorf("%d is no kind of fault; use IOError, ShortWrite or FullDisk", kind)
		}
	}
	return nil
}

// judge calls whichever of Check and Recover the test has.
func (test Test) judge(dir string, acked []string, ack func(string)) error {
	if test.Recover != nil {
		return test.Recover(dir, acked, ack)
	}
	return test.Check(dir, acked)
}
