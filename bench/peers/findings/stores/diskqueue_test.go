package stores

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nsqio/go-diskqueue"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

// openDiskQueue syncs after each message, which is the safest setting.
func openDiskQueue(dir string) diskqueue.Interface {
	return diskqueue.New("q", dir, 30, 1, 100, 1, time.Hour, func(diskqueue.LogLevel, string, ...any) {})
}

func TestDiskQueue(t *testing.T) {
	crashtest.Run(t, crashtest.Test{
		Workload: func(dir string, ack func(string)) error {
			q := openDiskQueue(dir)
			for i := range 7 {
				message := fmt.Sprint("message ", i)
				if err := q.Put([]byte(message)); err != nil {
					return errors.Join(err, q.Close())
				}
				// Put returns before the sync. The queue answers Depth only after it.
				q.Depth()
				ack(message)
			}
			return q.Close()
		},
		Check: func(dir string, acked []string) error {
			q := openDiskQueue(dir)
			defer q.Close()
			// The depth may be stale, so only a new message can mark the end.
			if err := q.Put([]byte("end")); err != nil {
				return err
			}
			var got []string
			for !slices.Contains(got, "end") {
				select {
				case message := <-q.ReadChan():
					got = append(got, string(message))
				case <-time.After(5 * time.Second):
					return fmt.Errorf("a message put after the crash never arrives, only %q", got)
				}
			}
			for _, message := range acked {
				if !slices.Contains(got, message) {
					return fmt.Errorf("%q is not among %q", message, got)
				}
			}
			return nil
		},
		Options: options(),
	})
}
