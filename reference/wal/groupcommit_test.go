package wal

import (
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A failingDisk stops syncing directories once it has removed a file.
type failingDisk struct {
	afero.Fs
	removed bool
}

func (d *failingDisk) Remove(name string) error {
	d.removed = true
	return d.Fs.Remove(name)
}

func (d *failingDisk) Open(name string) (afero.File, error) {
	if d.removed {
		return nil, syscall.EIO
	}
	return d.Fs.Open(name)
}

func TestAFailedTrimReachesWritersThatWaitBetweenCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, err := Open(&failingDisk{Fs: afero.NewMemMapFs()}, "/log", Options{SegmentBytes: 1})
		require.NoError(t, err)
		commit := func() error {
			offset, err := log.Append(nil)
			if err != nil {
				return err
			}
			return log.Wait(offset)
		}
		require.NoError(t, commit())
		require.NoError(t, commit())

		// This waiter stands for a goroutine that the scheduler is slow to run.
		slow := &slowLock{Locker: &log.mu, resume: make(chan struct{})}
		defer close(slow.resume)
		log.waiters.Init(slow)
		go func() {
			log.mu.Lock()
			defer log.mu.Unlock()
			log.waiters.Wait()
		}()
		synctest.Wait()
		log.waiters.Release()
		synctest.Wait()
		outcomes := make(chan error)
		for range 3 {
			go func() { outcomes <- commit() }()
		}
		synctest.Wait()
		require.ErrorIs(t, log.Trim(1), syscall.EIO)
		for range 3 {
			assert.ErrorIs(t, <-outcomes, syscall.EIO)
		}
	})
}

// A slowLock holds up the first goroutine that wants it.
type slowLock struct {
	sync.Locker
	used   atomic.Bool
	resume chan struct{}
}

func (l *slowLock) Lock() {
	if !l.used.Swap(true) {
		<-l.resume
	}
	l.Locker.Lock()
}
