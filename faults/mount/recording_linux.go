package mount

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

// A recording is one in the making. The server's lock guards it.
type recording struct {
	faults.Recording
	mark func() int
	// marked is the latest mark for which the disk is known to have all stores.
	marked int
	// bytes counts those written.
	bytes              int
	maxCalls, maxBytes int
	// err is set, and givenUp closed, once the recording has been dropped.
	err     error
	givenUp chan struct{}
}

func (r *recording) giveUp(err error) {
	if r.err == nil {
		r.Recording, r.err = faults.Recording{}, err
		close(r.givenUp)
	}
}

// addPoint takes a point ahead of a call that writes so many bytes. It reports whether the
// recording goes on.
func (r *recording) addPoint(disk *faults.Disk, point faults.Point, bytes int) bool {
	switch r.bytes += bytes; {
	case r.err != nil:
	case len(r.Points) >= r.maxCalls && point.Next != faults.Call{}:
		r.giveUp(fmt.Errorf("%w: it made more than %d calls that change the disk", ErrTooLong, r.maxCalls))
	case r.bytes > r.maxBytes:
		r.giveUp(fmt.Errorf("%w: it wrote more than %d MiB", ErrTooLong, r.maxBytes>>20))
	default:
		point.Crash, point.Mark = disk.Crash(), r.marked
		r.Points = append(r.Points, point)
	}
	return r.err == nil
}

// catchUp reads the mark, and then brings in the stores on which its promises may rest.
// Their own point has the earlier mark.
func (s *server) catchUp() {
	r, mark := s.recording, 0
	if r.err != nil {
		return
	}
	if r.mark != nil {
		mark = r.mark()
	}
	stores, err := s.stores()
	if err != nil {
		r.giveUp(err)
	}
	if len(stores) > 0 {
		bytes := 0
		for _, store := range stores {
			bytes += len(store.Data)
		}
		if r.addPoint(s.disk, faults.Point{Next: faults.Call{Op: faults.OpWrite, Path: stores[0].Path}, Stores: true}, bytes) {
			s.handler.programs.Store(stores)
		}
	}
	r.marked = mark
}

// note enters a call in any recording, and refuses one that changes the disk in vain.
func (s *server) note(call vfs.Call) error {
	r := s.recording
	if r == nil {
		return nil
	}
	next := faults.Call{Op: faults.Op(call.Op), Path: call.Path, NewPath: call.NewPath}
	if !call.Mutates {
		if next.Op == faults.OpRead && r.err == nil {
			r.Read[next.Path] = true
		}
		return nil
	}
	var data []byte
	repeats := false
	if w := s.writing; w != nil && next.Op == faults.OpWrite {
		var offset int64
		offset, data = w.written()
		repeats = w.writesBack() && !s.handler.programs.Differs(s.handler.nodes[w.NodeId].id, offset, data)
	}
	// An msync can make many writes of stores that the disk has already, and to compare all
	// pages ahead of each would take quadratic time.
	if !repeats {
		s.catchUp()
	}
	if !r.addPoint(s.disk, faults.Point{Next: next}, len(data)) {
		return syscall.EIO
	}
	return nil
}

func (s *server) record(mark func() int) <-chan struct{} {
	// A probe of no file opens the directory of probes, while no page is held back.
	err := errors.Join(s.probe(0, false), s.writeBack())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recording = &recording{mark: mark, maxCalls: MaxCalls, maxBytes: MaxBytes, givenUp: make(chan struct{})}
	s.recording.Read = map[string]bool{}
	if s.closed {
		err = errClosed
	}
	if err != nil {
		s.recording.giveUp(err)
	}
	// The first point may be one of stores, which has the mark from before them. A program that
	// is running may have gone on since the write-back, so the disk is brought up to that mark.
	s.catchUp()
	s.recording.Points = nil
	return s.recording.givenUp
}

func (s *server) stopRecording() (faults.Recording, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.recording
	if r == nil {
		return faults.Recording{}, nil
	}
	s.catchUp()
	r.addPoint(s.disk, faults.Point{}, 0)
	s.recording = nil
	return r.Recording, r.err
}

func (s *server) sync() (done bool) {
	err := s.writeBack()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil || s.frozen || s.closed:
		return false
	case s.recording == nil:
		s.disk.Sync()
	case s.note(vfs.Call{Op: uint8(faults.OpSync), Path: "/", Mutates: true}) != nil:
		return false
	default:
		s.handler.programs.SyncAll()
	}
	return true
}
