package pastbugs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nsqio/go-diskqueue"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// openDiskQueue saves the metadata after each message, which is the safest setting.
func openDiskQueue(dir string) diskqueue.Interface {
	return diskqueue.New("q", dir, segmentBytes, 1, segmentBytes, 1, time.Hour, func(diskqueue.LogLevel, string, ...any) {})
}

func put(dir string, ack func(string), messages ...string) error {
	q := openDiskQueue(dir)
	for _, m := range messages {
		if err := q.Put([]byte(m)); err != nil {
			return errors.Join(err, q.Close())
		}
		ack(m)
	}
	return q.Close()
}

// https://github.com/nsqio/go-diskqueue/issues/28
func TestLibraryDiskQueueWritesOverMessagesThatItsMetadataLacks(t *testing.T) {
	test := crashtest.Test{
		// The fix does not cover a queue that has no metadata yet.
		Setup:    func(dir string) error { return put(dir, func(string) {}, "old") },
		Workload: func(dir string, ack func(string)) error { return put(dir, ack, "one", "two") },
		Check: func(dir string, acked []string) error {
			// The queue's depth may be stale, so only a new message can mark its end.
			end := rand.Text()
			if err := put(dir, func(string) {}, end); err != nil {
				return err
			}
			q := openDiskQueue(dir)
			defer q.Close()
			var got []string
			for !slices.Contains(got, end) {
				got = append(got, string(<-q.ReadChan()))
			}
			for _, m := range acked {
				if !slices.Contains(got, m) {
					return fmt.Errorf("message %q is gone", m)
				}
			}
			return nil
		},
		// Put returns before its sync, so it promises nothing about a power loss. The check empties the queue, so it cannot run twice.
		Options: crashtest.Options{KillsOnly: true, Depth: 1},
	}
	assertCause(t, crashtest.Run, test, func(c search.Cause) bool {
		return c.Kind == search.NotAtomic && c.Closes.Op == faults.OpRename && named(c.Closes.NewPath, "*.meta.dat")
	})
}
