package mount

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/shipwreck/shipwreck/faults"
)

// A Mount is a disk being served. Its methods are safe for concurrent use.
type Mount struct {
	dir    string
	server *server
	helper *helper
	// changing lets one kill, power loss or change of device happen at a time.
	changing sync.Mutex
	closing  func() error
}

var errClosed = errors.New("the mount is closed")

func serve(disk *faults.Disk, dir string, opts Options) (*Mount, error) {
	h, err := startHelper()
	if err != nil {
		return nil, err
	}
	m := &Mount{dir: dir, helper: h, server: newServer(disk, opts, h)}
	h.stuck = m.server.stopHeldCallers
	m.closing = sync.OnceValue(func() error {
		// With the device closed, no caller can be waiting for an answer.
		m.server.close()
		return h.stop()
	})
	if err := m.connect(); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// connect mounts the directory, in place of any earlier mount of its own.
func (m *Mount) connect() error {
	device, err := m.helper.mount(m.dir)
	if err != nil {
		return err
	}
	if err := m.server.connect(device); err != nil {
		return err
	}
	// Until it has asked, the kernel takes the root for user 0's. In a user namespace that has
	// no such user, it then lets nobody write there.
	return errorOf(m.helper.exchange(command{Verb: stat, Path: m.dir}))
}

// Files returns the workload's view of the mount.
func (m *Mount) Files() Files { return files{m.helper} }

// Freeze holds the programs' calls until [Mount.Kill] or [Mount.PowerLoss]: from
// now on none reaches the disk, and none but close returns while its program
// lives. A hook may call it, and then the hook's own call never happens.
//
// The workload goes on. If it needs a directory or file that the kernel has
// locked for a held call, the held callers are stopped with SIGSTOP to free it.
func (m *Mount) Freeze() { m.server.freeze() }

// Kill freezes the mount, calls kill, and then serves the same disk again. kill
// must send SIGKILL to all the programs, and then wait until they are gone.
//
// Held calls never happen, and pending changes stay pending. Stores to shared
// mappings survive, as they do in a real page cache.
func (m *Mount) Kill(kill func()) error {
	m.changing.Lock()
	defer m.changing.Unlock()
	m.server.endPrograms(kill)
	return m.server.resume()
}

// PowerLoss freezes the mount, calls kill as [Mount.Kill] does, and then serves
// the disk that boot returns, on the same device and inode numbers. boot must not
// use the mount.
//
// The crash holds what the programs did before the freeze, and all that the
// workload has done. Whatever was open before it stays dead: if kill spares a
// program, that program's descriptors and working directory give errors.
func (m *Mount) PowerLoss(kill func(), boot func(*faults.Crash) *faults.Disk) error {
	m.changing.Lock()
	defer m.changing.Unlock()
	m.server.endPrograms(kill)
	// No call of the workload may fall between the two disks.
	m.helper.mu.Lock()
	defer m.helper.mu.Unlock()
	disk := boot(m.server.crash())
	if disk == nil {
		return errors.New("power loss: boot returned no disk")
	}
	return m.server.reboot(disk, false)
}

// Swap serves another disk, on the same device and inode numbers. No page, name or
// lock of the last one carries over, and a recording ends unread. Whatever a program
// still has open or mapped stays dead, and never reaches either disk.
//
// Unless there is a BeforeAny hook or a rule, the kernel may cache this disk's names and attributes.
// So inject any rule first, and change the disk afterwards only through the mount.
func (m *Mount) Swap(disk *faults.Disk) error {
	m.changing.Lock()
	defer m.changing.Unlock()
	m.helper.mu.Lock()
	defer m.helper.mu.Unlock()
	if err := m.server.reboot(disk, true); err != nil {
		return err
	}
	for _, name := range m.server.namesToDrop() {
		// The lookup is all that matters, whatever it finds.
		_, _ = m.helper.exchange(command{Verb: lstat, Path: filepath.Join(m.dir, name)})
	}
	return nil
}

// Record begins a recording of the programs' calls on the disk being served. mark is as
// for [faults.Recorder.Start], and must not use the mount. Each point has what the
// programs have stored in shared mappings by then, as pending writes.
//
// The channel is closed when the recording passes [MaxCalls] or [MaxBytes], or cannot
// read those mappings. It is then dropped, and all mutating calls fail with EIO until
// [Mount.StopRecording].
func (m *Mount) Record(mark func() int) (tooLong <-chan struct{}) { return m.server.record(mark) }

// StopRecording takes the last point and returns the recording, which is empty if none
// was begun. If it passed a limit, the error wraps [ErrTooLong] and names the limit.
func (m *Mount) StopRecording() (faults.Recording, error) { return m.server.stopRecording() }

// Sync does what a program's sync(2) or syncfs(2) would, which the kernel does not pass
// on: it makes everything durable, stores to shared mappings included. In a recording it
// is a point, whose next call is a sync of "/". A frozen mount does nothing, and says so.
func (m *Mount) Sync() (done bool) { return m.server.sync() }

// NewDevice mounts the disk again, under a device number that it has not had.
// No program may be running. The workload's open files carry over, unless they
// have been deleted.
func (m *Mount) NewDevice() error {
	m.changing.Lock()
	defer m.changing.Unlock()
	m.helper.mu.Lock()
	defer m.helper.mu.Unlock()
	m.server.expectReplacement()
	if err := m.connect(); err != nil {
		return fmt.Errorf("mounting again: %w", err)
	}
	return errorOf(m.helper.exchange(command{Verb: reopen}))
}

// Done is closed once the disk is no longer served: by [Mount.Close], or because
// somebody has unmounted it. Close must be called in either case.
func (m *Mount) Done() <-chan struct{} { return m.server.done }

// Close unmounts the disk and ends the helper process. Programs that still
// use the mount get errors. The disk itself stays usable.
func (m *Mount) Close() error { return m.closing() }
