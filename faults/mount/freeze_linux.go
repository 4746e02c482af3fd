package mount

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults"
)

// A freezer is what a server keeps between a freeze and the kill or power loss
// that ends it.
type freezer struct {
	frozen, killing bool
	// held are calls that will never happen. Their callers cannot even die until
	// they have an answer, so somebody is watching them.
	held     []*request
	watching bool
	// mappedWrites are pages that the kernel has written back since the freeze.
	// They outlive a kill but not a power loss.
	mappedWrites []mappedWrite
}

func (s *server) freeze() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frozen = true
	for _, r := range s.withdraw() {
		s.hold(r)
	}
}

func (s *server) hold(r *request) {
	if r.writesBack() {
		// To say that it is done promises nothing: the sync that would is held.
		offset, data := r.written()
		if kept := (mappedWrite{r.NodeId, offset, data}); s.handler.keep(kept) {
			s.mappedWrites = append(s.mappedWrites, kept)
		}
		written := binary.NativeEndian.AppendUint32(nil, uint32(len(data)))
		r.send(r.reply(0, append(written, 0, 0, 0, 0)))
		return
	}
	s.held = append(s.held, r)
	if !s.watching {
		s.watching = true
		go s.watch()
	}
}

// interruptHeld fails the held calls that pass a test. After any error but EINTR the kernel
// would take a name that was being looked up for deleted.
func (s *server) interruptHeld(test func(*request) bool) {
	s.held = slices.DeleteFunc(s.held, func(r *request) bool {
		if !test(r) {
			return false
		}
		r.send(r.failure(syscall.EINTR))
		return true
	})
}

// watch lets killed callers die. The kernel tells of a caller's first signal only,
// and does not say which it was.
func (s *server) watch() {
	for watching := true; watching; {
		s.mu.Lock()
		s.interruptHeld(func(r *request) bool {
			dying, err := isDying(r.Pid)
			return dying || err != nil && s.killing
		})
		pause := 5 * time.Millisecond
		if s.killing {
			pause = time.Millisecond
		}
		s.watching = len(s.held) > 0
		watching = s.watching
		s.mu.Unlock()
		time.Sleep(pause)
	}
}

// isDying reports whether a thread will never run its program again.
func isDying(thread uint32) (bool, error) {
	// Unlike stat, status can be read whatever the thread is doing.
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	if err != nil {
		return false, err
	}
	if !bytes.Contains(status, []byte("\nVmSize:")) {
		return true, nil // It has given up its memory.
	}
	_, rest, _ := bytes.Cut(status, []byte("\nSigPnd:\t"))
	mask, _, _ := bytes.Cut(rest, []byte("\n"))
	pending, err := strconv.ParseUint(string(mask[max(0, len(mask)-8):]), 16, 32)
	return pending&(1<<(syscall.SIGKILL-1)) != 0, err
}

// stopHeldCallers makes the held calls give up the kernel's locks, for which the workload may
// be waiting. Each caller stops on its way out of the kernel, before it can see
// the error.
func (s *server) stopHeldCallers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interruptHeld(func(r *request) bool {
		switch r.Opcode {
		case opGetattr, opStatx, opStatfs, opAccess, opOpendir, opReadlink:
			return false // It holds no lock, and may be a bystander such as df.
		}
		// The id cannot have passed to a stranger: its thread waits for this answer.
		_, _, errno := unix.RawSyscall(unix.SYS_TKILL, uintptr(r.Pid), uintptr(unix.SIGSTOP), 0)
		return errno == 0
	})
}

func (s *server) endPrograms(kill func()) {
	s.freeze()
	s.mu.Lock()
	s.killing = true
	s.mu.Unlock()
	kill()
}

// endFreeze ends a freeze, and fails the calls of any program that is still alive.
func (s *server) endFreeze() {
	for _, r := range slices.Concat(s.held, s.withdraw()) {
		r.send(r.failure(syscall.EIO))
	}
	s.freezer = freezer{watching: s.watching}
	clear(s.retries)
}

func (s *server) resume() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed
	}
	for _, kept := range s.mappedWrites {
		err = errors.Join(err, s.handler.apply(kept))
	}
	s.endFreeze()
	return err
}

func (s *server) crash() *faults.Crash {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.disk.Crash()
}

// reboot serves another disk, which may be the mount's alone.
func (s *server) reboot(disk *faults.Disk, alone bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed
	}
	s.endFreeze()
	s.attach(disk)
	s.allowCache(alone || s.alwaysCaches)
	return nil
}
