package mount

import (
	"fmt"
	"syscall"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

// A recording is one in the making. The server's lock guards it, and a nil one admits
// every call.
type recording struct {
	recorder     faults.Recorder
	read         map[string]bool
	calls, bytes int64
	// err is set, and tooLong closed, once a limit is passed.
	err     error
	tooLong chan struct{}
}

// admit takes a point ahead of a mutating call.
func (r *recording) admit(call vfs.Call) error {
	switch {
	case r == nil:
	case call.Mutates:
		if r.calls++; r.calls > MaxCalls {
			r.refuse(fmt.Sprintf("it made more than %d calls that change the disk", MaxCalls))
		}
		if r.err != nil {
			return syscall.EIO
		}
		r.recorder.Before(faults.Call{Op: faults.Op(call.Op), Path: call.Path, NewPath: call.NewPath})
	case faults.Op(call.Op) == faults.OpRead:
		r.read[call.Path] = true
	}
	return nil
}

// count notes a write that is about to be made.
func (r *recording) count(bytes uint32) {
	if r == nil {
		return
	}
	if r.bytes += int64(bytes); r.bytes > MaxBytes {
		r.refuse(fmt.Sprintf("it wrote more than %d MiB", MaxBytes>>20))
	}
}

func (r *recording) refuse(reason string) {
	if r.err == nil {
		r.err = fmt.Errorf("%w: %s", ErrTooLong, reason)
		r.recorder.Start(nil, nil)
		close(r.tooLong)
	}
}

func (s *server) record(mark func() int) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recording = &recording{read: map[string]bool{}, tooLong: make(chan struct{})}
	s.recording.recorder.Start(s.disk, mark)
	return s.recording.tooLong
}

func (s *server) stopRecording() (faults.Recording, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.recording
	if s.recording = nil; r == nil {
		return faults.Recording{}, nil
	}
	if r.err != nil {
		return faults.Recording{}, r.err
	}
	done := r.recorder.Stop()
	done.Read = r.read
	return done, nil
}

func (s *server) sync() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.frozen || s.closed || s.recording.admit(vfs.Call{Op: uint8(faults.OpSync), Path: "/", Mutates: true}) != nil {
		return false
	}
	s.disk.Sync()
	return true
}
