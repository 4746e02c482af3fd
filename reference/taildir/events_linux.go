package taildir

import (
	"bytes"
	"context"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/afero"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// An eventQueue is an inotify instance. It is read without blocking. A nil one reports nothing.
type eventQueue struct {
	fd int
	// file owns fd, and lets the runtime wait for it.
	file    *os.File
	dirs    map[int32]string
	watched map[string]bool
	// files has the watches on single files, each of which ends with its first report.
	files        map[int32]identity.Key
	watchedFiles map[identity.Key]bool
	// mounts is the table of mounts, once it is watched. Its changes show in a poll.
	mounts *os.File
	buffer []byte
}

// openEventQueue returns nil where there are no reports to be had.
func openEventQueue(fs afero.Fs) *eventQueue {
	if fs.Name() != afero.NewOsFs().Name() {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &eventQueue{
		fd: fd, file: os.NewFile(uintptr(fd), "inotify"), buffer: make([]byte, 16<<10),
		dirs: make(map[int32]string), watched: make(map[string]bool),
		files: make(map[int32]identity.Key), watchedFiles: make(map[identity.Key]bool),
	}
}

const (
	nameEvents = unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MOVE_SELF | unix.IN_EXCL_UNLINK | unix.IN_MASK_ADD
	allEvents  = nameEvents | unix.IN_MODIFY
)

// watch asks for the reports of dir. Past the system's limit on watches there are none.
func (q *eventQueue) watch(dir string) {
	if q != nil && !q.watched[dir] {
		q.add(dir, true)
	}
}

// watchLocal asks again, since dir may be another directory by now. Without everyName, writes are not reported.
func (q *eventQueue) watchLocal(dir string, everyName bool) watchResult {
	if !isLocal(dir) {
		return unwatchable
	}
	return q.add(dir, everyName)
}

// watchFile asks for a report of the next change to the file with the given key, if that is still at path.
func (q *eventQueue) watchFile(path string, key identity.Key) watchResult {
	if q.watchedFiles[key] {
		return alreadyWatched
	}
	id, err := unix.InotifyAddWatch(q.fd, path, unix.IN_MODIFY|unix.IN_ATTRIB|unix.IN_MOVE_SELF|unix.IN_ONESHOT|unix.IN_MASK_ADD)
	if err != nil || !isLocal(path) {
		return unwatchable
	}
	if now, err := identity.StatusOf(os.Stat(path)); err == nil && now.Key == key {
		q.files[int32(id)], q.watchedFiles[key] = key, true
	}
	return newlyWatched
}

// watchMounts asks for word of any mount, of which inotify says nothing.
func (q *eventQueue) watchMounts() watchResult {
	if q.mounts != nil {
		return alreadyWatched
	}
	// Package os would hand it to the runtime's poller, whose looks would use up the word.
	fd, err := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return unwatchable
	}
	q.mounts = os.NewFile(uintptr(fd), "mounts")
	return newlyWatched
}

// mountsChanged reports whether they may have since it was last called.
func (q *eventQueue) mountsChanged() bool {
	if q == nil || q.mounts == nil {
		return false
	}
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(q.mounts.Fd()), Events: unix.POLLPRI}}, 0)
	return ready > 0 || err != nil
}

// isLocal reports whether nobody can change the path's filesystem behind the kernel's back.
func isLocal(path string) bool {
	const zfsMagic = 0x2fc12fc1
	var filesystem unix.Statfs_t
	return unix.Statfs(path, &filesystem) == nil && slices.Contains([]uint32{
		unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic,
	}, uint32(filesystem.Type))
}

// spareWatches leaves most of the user's watches to other programs, and is zero if their number is not known.
func (*eventQueue) spareWatches() int {
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	limit, _ := strconv.Atoi(string(bytes.TrimSpace(text)))
	return limit / 4
}

func (q *eventQueue) add(dir string, everyName bool) watchResult {
	mask := uint32(nameEvents)
	if everyName {
		mask = allEvents
	}
	id, err := unix.InotifyAddWatch(q.fd, dir, mask)
	if err != nil {
		return unwatchable
	}
	// A directory that is mounted in two places has one watch, and so is new under each name in turn.
	if q.dirs[int32(id)] == dir && (q.watched[dir] || !everyName) {
		return alreadyWatched
	}
	q.dirs[int32(id)], q.watched[dir] = dir, q.watched[dir] || everyName
	return newlyWatched
}

func (q *eventQueue) watchesEveryName(dir string) bool { return q != nil && q.watched[dir] }

// await returns true once reports are waiting, and false when ctx ends.
func (q *eventQueue) await(ctx context.Context) bool {
	if q == nil || q.file.SetReadDeadline(time.Time{}) != nil {
		return false
	}
	// Should this come late and end the next wait, the poll still follows that one.
	defer context.AfterFunc(ctx, func() { _ = q.file.SetReadDeadline(time.Now()) })()
	conn, err := q.file.SyscallConn()
	return err == nil && conn.Read(func(fd uintptr) bool {
		waiting, err := unix.IoctlGetInt(int(fd), unix.TIOCINQ)
		return waiting > 0 || err != nil
	}) == nil
}

// drain adds the reports that are waiting to byPath, as those of the given scan. lost is true if
// the kernel has dropped some, a watch has ended or the mounts have changed.
func (q *eventQueue) drain(byPath map[string]pathEvents, scan uint64) (lost bool) {
	// Busy writers could fill the queue as fast as it is read.
	const maxReads = 64
	lost = q.mountsChanged()
	for reads := 0; q != nil && reads < maxReads; reads++ {
		n, err := unix.Read(q.fd, q.buffer)
		if err != nil {
			return lost
		}
		for rest := q.buffer[:n]; len(rest) > 0; {
			id, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(rest[12:]))
			name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")
			switch dir, known := q.dirs[id]; {
			case mask&unix.IN_Q_OVERFLOW != 0:
				clear(q.files)
				clear(q.watchedFiles)
				lost = true
			case !known:
				if key, ended := q.files[id]; ended {
					delete(q.files, id)
					delete(q.watchedFiles, key)
					lost = true
				}
			case mask&(unix.IN_IGNORED|unix.IN_MOVE_SELF) != 0:
				_, _ = unix.InotifyRmWatch(q.fd, uint32(id)) // It may be gone already.
				delete(q.dirs, id)
				delete(q.watched, dir)
				lost = true
			default:
				path := filepath.Join(dir, string(name))
				byPath[path] = byPath[path].with(mask, scan)
			}
			rest = rest[end:]
		}
	}
	return lost
}

// with adds one report, which came for the given scan.
func (e pathEvents) with(mask uint32, scan uint64) pathEvents {
	switch e.reportedIn = scan; {
	case mask&unix.IN_MODIFY != 0:
		e.writtenIn = scan
	case mask&unix.IN_ATTRIB != 0:
		e.attribIn = scan
	case mask&unix.IN_CREATE != 0:
		e.arrival, e.arrivedIn = created, scan
	case mask&unix.IN_MOVED_TO != 0:
		e.arrival, e.arrivedIn = movedIn, scan
	}
	return e
}

func (q *eventQueue) close() {
	if q != nil {
		_, _ = q.file.Close(), q.mounts.Close() // Nothing was written to them, and a nil file is only an error.
	}
}
