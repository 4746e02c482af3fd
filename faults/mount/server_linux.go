package mount

import (
	"errors"
	"os"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

// A server decides when each request of the kernel is answered. The goroutine
// that reads them answers the workload's at once. A program's may run a hook, so
// it goes through a queue to a second goroutine.
type server struct {
	programs       faults.ProcessOptions
	alwaysCaches   bool
	self, workload int
	reading        sync.WaitGroup
	done           chan struct{}
	finish         func()
	// openProbe is the helper's. probing lets one call of it be under way.
	openProbe func(which byte) (int, error)
	probing   sync.Mutex

	// mu guards the rest. It is held from the start of a request to its reply,
	// except while a hook runs.
	mu     sync.Mutex
	device *device
	closed bool
	// replacing says that the end of the device is not the end of the mount.
	replacing bool
	disk      *faults.Disk
	handler   handler
	retries   retries
	// space is for the replies of the goroutine that reads.
	space []byte

	queue   []*request
	current *request
	queued  sync.Cond
	// writing is the program's write that is being served, if any.
	writing *request
	freezer
	// recording is nil while there is none.
	recording *recording
	prober
}

func newServer(disk *faults.Disk, opts Options, h *helper) *server {
	s := &server{programs: opts.Programs, alwaysCaches: opts.Cache, self: os.Getpid(), workload: h.pid(), openProbe: h.probe, retries: retries{}}
	s.done = make(chan struct{})
	s.finish = sync.OnceFunc(func() { close(s.done) })
	s.queued.L = &s.mu
	s.handler = handler{RawFileSystem: fuse.NewDefaultRawFileSystem(), workloadThread: uint32(h.pid())}
	s.handler.cache = cache{rootNames: map[string]bool{}, expire: func() bool { return s.device.expireNames() }}
	s.attach(disk)
	if s.hooked() {
		go s.work()
	}
	return s
}

func (s *server) hooked() bool { return s.programs.Before != nil || s.programs.BeforeAny != nil }

// attach starts a new epoch of the mount, in which nothing that the kernel
// remembers from an earlier one means anything.
func (s *server) attach(disk *faults.Disk) {
	s.handler.end()
	s.handler.cache.end()
	// The root is one inode for all disks.
	s.device.expireAttributes(fuse.FUSE_ROOT_ID)
	opts := s.programs
	opts.Before, opts.BeforeAny = s.unlocked(opts.Before), s.unlocked(opts.BeforeAny)
	s.disk, s.recording = disk, nil
	s.handler.begin(
		// The kernel admits only the user who mounted, so all callers are root or none is.
		vfs.Attach(disk.Process(opts), vfs.Options{Root: os.Geteuid() == 0, Admit: s.admit}),
		vfs.Attach(disk.Process(faults.ProcessOptions{Exempt: true}), vfs.Options{}),
	)
}

// admit has the last word on a program's call, after its hooks.
func (s *server) admit(call vfs.Call) error {
	if s.current != nil && s.current.withdrawn {
		return vfs.ErrWithdrawn
	}
	return s.note(call)
}

// unlocked lets a hook freeze the mount and use the workload's files.
func (s *server) unlocked(hook func(faults.Call)) func(faults.Call) {
	if hook == nil {
		return nil
	}
	return func(call faults.Call) {
		if !s.current.withdrawn {
			s.mu.Unlock()
			defer s.mu.Lock()
			hook(call)
		}
	}
}

// connect serves a newly mounted device in place of any earlier one, and returns
// once the kernel has introduced itself.
func (s *server) connect(fd int) error {
	d, err := newDevice(fd, &s.handler)
	if err != nil {
		return err
	}
	ready := make(chan error, 2)
	s.mu.Lock()
	if s.closed {
		d.stop()
	} else {
		if s.device != nil {
			s.endFreeze()
			s.attach(s.disk)
			s.device.stop()
		}
		s.device, s.replacing = d, false
	}
	s.reading.Go(func() { ready <- s.read(d, ready) })
	s.mu.Unlock()
	return <-ready
}

// read takes a device's requests until its connection ends.
func (s *server) read(d *device, introduced chan<- error) error {
	// Callers must get errors, and not wait, if nobody reads.
	defer d.close()
	take := func(r *request) {
		if s.take(r); r.Opcode == opInit {
			introduced <- checkKernel(argument[fuse.InitIn](r.message))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for d.err == nil {
		s.mu.Unlock()
		d.wait()
		s.mu.Lock()
		d.receive(take)
	}
	if d == s.device && !s.replacing {
		s.finish()
	}
	return d.err
}

func (s *server) expectReplacement() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replacing = true
}

func checkKernel(in *fuse.InitIn) error {
	if in.Flags&fuse.CAP_INIT_EXT == 0 || in.Flags64()&fuse.CAP_DIRECT_IO_ALLOW_MMAP == 0 {
		return errors.New("this kernel's FUSE cannot map uncached files; use Linux 6.6 or later")
	}
	return nil
}

func (s *server) take(r *request) {
	switch {
	case s.closed || r.device != s.device:
	case r.Opcode == opInterrupt || r.Opcode == opPoll:
		// The kernel then asks no more. Calls on a real disk are not interrupted either.
		r.send(r.failure(syscall.ENOSYS))
	case r.Opcode == opInit:
		r.send(r.answer(&s.space))
		s.allowCache(s.alwaysCaches)
	case r.releases() || int(r.Pid) == s.workload && !r.writesBack():
		r.send(r.answer(&s.space))
	case s.answerProbe(r):
	case r.Pid != 0 && !r.writesBack() && unix.Tgkill(s.self, int(r.Pid), 0) == nil:
		r.send(r.failure(syscall.EDEADLK))
	case s.frozen && r.Opcode == opFlush:
		// An exec closes files while it locks the process's entry in /proc, so holding
		// this would hang whoever looks there for the processes to kill.
		r.send(r.failure(0))
	case s.frozen:
		s.hold(r)
	case s.awaitProbe(r):
	case s.hooked() && r.Opcode != opLookup && (s.programs.BeforeAny != nil || s.current != nil || len(s.queue) > 0 || !r.onlyReads()):
		s.queue = append(s.queue, r)
		s.queued.Signal()
	default:
		s.serveProgram(r, &s.space)
	}
}

func (s *server) work() {
	var space []byte
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.closed {
		if len(s.queue) == 0 {
			s.queued.Wait()
			continue
		}
		s.current, s.queue = s.queue[0], s.queue[1:]
		s.serveProgram(s.current, &space)
		s.current = nil
	}
}

func (s *server) serveProgram(r *request, space *[]byte) {
	if errno := s.retries.repeatedError(r); errno != 0 {
		r.send(r.failure(errno))
		return
	}
	if r.Opcode == opWrite {
		s.writing = r
		defer func() { s.writing = nil }()
	}
	if reply := r.answer(space); !r.withdrawn {
		s.retries.note(r, errnoOf(reply), s.handler.isOpen)
		r.send(reply)
	}
}

// withdraw returns the programs' requests that have not been answered. None of
// them will go any further.
func (s *server) withdraw() []*request {
	all := s.queue
	if s.current != nil && !s.current.withdrawn {
		all = append([]*request{s.current}, all...)
	}
	for _, r := range all {
		r.withdrawn = true
	}
	s.queue = nil
	return all
}

func (s *server) close() {
	s.mu.Lock()
	s.closed = true
	s.endFreeze()
	s.handler.end()
	s.queued.Signal()
	s.recording = nil
	if s.device != nil {
		s.device.stop()
	}
	s.mu.Unlock()
	s.reading.Wait()
	s.finish()
}
