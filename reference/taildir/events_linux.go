package taildir

import (
	"bytes"
	"encoding/binary"
	"path/filepath"

	"github.com/spf13/afero"
	"golang.org/x/sys/unix"
)

// An eventQueue is an inotify instance. It is read without blocking, since a
// Source starts no goroutines. A nil one reports nothing.
type eventQueue struct {
	fd      int
	dirs    map[int32]string
	watched map[string]bool
	buffer  []byte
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
	return &eventQueue{fd: fd, dirs: make(map[int32]string), watched: make(map[string]bool), buffer: make([]byte, 16<<10)}
}

// watch asks for the reports of dir. Past the system's limit on watches there are none.
func (q *eventQueue) watch(dir string) {
	if q == nil || q.watched[dir] {
		return
	}
	const wanted = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_MOVED_TO | unix.IN_MOVE_SELF | unix.IN_EXCL_UNLINK
	if id, err := unix.InotifyAddWatch(q.fd, dir, wanted); err == nil {
		q.dirs[int32(id)], q.watched[dir] = dir, true
	}
}

// drain adds the reports that are waiting to byPath, as those of the given scan.
func (q *eventQueue) drain(byPath map[string]pathEvents, scan uint64) {
	// Busy writers could fill the queue as fast as it is read.
	const maxReads = 64
	for reads := 0; q != nil && reads < maxReads; reads++ {
		n, err := unix.Read(q.fd, q.buffer)
		if err != nil {
			return
		}
		for rest := q.buffer[:n]; len(rest) > 0; {
			id, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(rest[12:]))
			name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")
			switch dir, known := q.dirs[id]; {
			case !known:
			case mask&(unix.IN_IGNORED|unix.IN_MOVE_SELF) != 0:
				_, _ = unix.InotifyRmWatch(q.fd, uint32(id)) // It may be gone already.
				delete(q.dirs, id)
				delete(q.watched, dir)
			default:
				path := filepath.Join(dir, string(name))
				byPath[path] = byPath[path].with(mask, scan)
			}
			rest = rest[end:]
		}
	}
}

// with adds one report, which came for the given scan.
func (e pathEvents) with(mask uint32, scan uint64) pathEvents {
	switch e.reportedIn = scan; {
	case mask&unix.IN_MODIFY != 0:
		e.writtenIn = scan
	case mask&unix.IN_ATTRIB != 0:
		e.attribIn = scan
	case mask&unix.IN_CREATE != 0:
		e.arrival = created
	case mask&unix.IN_MOVED_TO != 0:
		e.arrival = movedIn
	}
	return e
}

func (q *eventQueue) close() {
	if q != nil {
		_ = unix.Close(q.fd) // Nothing was written to it.
	}
}
