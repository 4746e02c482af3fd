package process

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A Process is a running program: its first process, the leader, with all that descend
// from it. Its methods are safe for concurrent use.
type Process struct {
	tree tree
	// leaderDone is closed when the leader has exited, with exit set; done, when every
	// process has; outputRead, when their output has been read to the end.
	leaderDone, done, outputRead chan struct{}
	exit                         Exit
	output, stderr               *os.File
	// spentBefore is the processor time of its supervisor's earlier commands.
	spentBefore time.Duration
	mounted     bool

	// mu keeps the supervisor from going on to another command, and its id from passing to a
	// stranger, while its descendants are looked up.
	mu   sync.Mutex
	gone bool
}

// Start runs a command below a [Supervisor] of its own, whose scratch directory is the
// command's Dir. The caller must call [Process.Close].
func Start(command Command, o Options) (*Process, error) {
	s, err := NewSupervisor(SupervisorOptions{Scratch: command.Dir})
	if err != nil {
		return nil, err
	}
	p, err := s.start(command, o, s.end)
	if err != nil {
		s.end()
	}
	return p, err
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// copyOutput reads to the end, whatever becomes of the writes. to may be nil.
func copyOutput(to io.Writer, from io.Reader) {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	for n, err := 0, error(nil); err == nil; {
		if n, err = from.Read(buffer[:]); n > 0 && to != nil {
			_, _ = to.Write(buffer[:n])
		}
	}
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}

// inspect calls look with the process tree, unless it is all gone.
func (p *Process) inspect(look func(tree)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.gone {
		look(p.tree)
	}
}

// LoadedFiles lists the executables, libraries and absolute arguments of its processes, since an
// argument may be a script. It leaves out those below dir.
func (p *Process) LoadedFiles(dir string) (paths []string) {
	p.inspect(func(t tree) { paths = t.loadedFiles() })
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) || strings.HasPrefix(path, dir+"/") })
}

// OpenDeleted lists the deleted files below dir that any of its processes has open.
func (p *Process) OpenDeleted(dir string) (held []string) {
	p.inspect(func(t tree) { held = t.openDeleted(dir) })
	return held
}

// Usage says what the program has used so far. That is not known outside Linux, or once
// it has ended.
func (p *Process) Usage() (u Usage, known bool) {
	p.inspect(func(t tree) { u, known = t.usage() })
	u.CPU = max(0, u.CPU-p.spentBefore)
	return u, known
}

// LeaderDone is closed once the leader has exited.
func (p *Process) LeaderDone() <-chan struct{} { return p.leaderDone }

// Done is closed once all its processes have exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Signal sends a signal to each of its processes.
func (p *Process) Signal(signal syscall.Signal) { p.inspect(func(t tree) { t.signal(signal) }) }

// orphanGrace is how long a process may outlive the leader without being asked to stop.
const orphanGrace = time.Second

// Terminate sends each process SIGTERM, once. It does not wait. A process that is started
// or orphaned just then is missed, and must not be taken to have ignored the signal, so it
// gets its own after the leader has exited. That is no sooner because the program may start
// a helper in order to stop cleanly.
func (p *Process) Terminate() {
	signalled := map[int]bool{}
	p.inspect(func(t tree) { t.terminateRest(signalled) })
	go func() {
		for <-p.leaderDone; ; {
			select {
			case <-p.done:
				return
			case <-time.After(orphanGrace):
				p.inspect(func(t tree) { t.terminateRest(signalled) })
			}
		}
	}()
}

// LeaderExit says how the leader ended, if it has.
func (p *Process) LeaderExit() (Exit, bool) {
	if !isClosed(p.leaderDone) {
		return Exit{}, false
	}
	return p.exit, true
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// killTimeout bounds the wait for what SIGKILL cannot end, such as a process that
// is stuck in the kernel.
const killTimeout = 30 * time.Second

// Kill sends SIGKILL until every process is dead, or for 30 seconds.
func (p *Process) Kill() {
	// A process may fork between being listed and being killed.
	for deadline := time.Now().Add(killTimeout); !isClosed(p.done) && time.Now().Before(deadline); {
		p.inspect(func(t tree) {
			t.signal(syscall.SIGKILL)
			// The program may have stopped its parent, which must reap it.
			_ = syscall.Kill(t.supervisor, syscall.SIGCONT)
		})
		select {
		case <-p.done:
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Close kills what is left of the program, and returns once all its output has been read.
func (p *Process) Close() {
	p.Kill()
	select {
	case <-p.outputRead:
	case <-time.After(killTimeout):
	}
	p.output.Close()
	<-p.outputRead
}

// Pause sends every process SIGSTOP, and reports whether they all stopped within ten
// seconds. It also gives up the wait, and reports true, once needless does. Send SIGCONT
// with [Process.Signal] to resume them.
func (p *Process) Pause(needless func() bool) (paused bool) {
	const timeout = 10 * time.Second
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		paused = true
		// The signal takes effect a moment after the call returns.
		p.inspect(func(t tree) {
			t.signal(syscall.SIGSTOP)
			paused = t.stopped() || needless()
		})
		if paused {
			break
		}
	}
	return paused
}

// CloseStderr stops reading standard error, so that the next write to it draws SIGPIPE.
func (p *Process) CloseStderr() { p.stderr.Close() }
