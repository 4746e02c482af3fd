package process

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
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
	control, output              *os.File
	mounted                      bool

	// mu keeps the supervisor from being reaped, and its id from passing to a stranger,
	// while its descendants are looked up.
	mu     sync.Mutex
	reaped bool
}

// Start runs a command below a supervisor. The caller must call [Process.Close].
func Start(command Command, o Options) (*Process, error) {
	self, err := Executable()
	if err != nil {
		return nil, fmt.Errorf("finding this binary: %w", err)
	}
	output, outputEnd, err1 := os.Pipe()
	reports, reportsEnd, err2 := os.Pipe()
	controlEnd, control, err3 := os.Pipe()
	supervisor := &exec.Cmd{
		Path: self, Args: []string{supervisorName}, Env: append(os.Environ(), "GOMAXPROCS=1"), Stdout: outputEnd, Stderr: o.Stderr,
		ExtraFiles: []*os.File{controlEnd, reportsEnd}, SysProcAttr: &syscall.SysProcAttr{Setpgid: true}, WaitDelay: time.Second,
	}
	if o.Stdin != nil {
		supervisor.Stdin = o.Stdin
	}
	if err = cmp.Or(err1, err2, err3); err == nil && command.Mount != "" {
		var syncs *os.File
		if syncs, err = serveSyncs(o.Disk); err == nil {
			defer syncs.Close()
			supervisor.ExtraFiles = append(supervisor.ExtraFiles, syncs)
		}
	}
	if err == nil {
		err = supervisor.Start()
	}
	closeAll(outputEnd, reportsEnd, controlEnd)
	if err != nil {
		closeAll(output, reports, control)
		return nil, err
	}
	var started startReport
	decoder := gob.NewDecoder(reports)
	if err = gob.NewEncoder(control).Encode(command); err == nil {
		err = decoder.Decode(&started)
	}
	if err != nil || started.Err != "" {
		closeAll(output, reports, control)
		_ = supervisor.Wait() // What it had to say is on standard error.
		return nil, cmp.Or(err, errors.New(started.Err))
	}
	if started.SyncsUnseen {
		o.Disk.NoteUnseenSyncs()
	}
	p := &Process{
		tree: tree{supervisor: supervisor.Process.Pid, leader: started.PID}, control: control, output: output, mounted: command.Mount != "",
		leaderDone: make(chan struct{}), done: make(chan struct{}), outputRead: make(chan struct{}),
	}
	go func() {
		defer close(p.outputRead)
		o.ReadStdout(output)
	}()
	go func() {
		defer close(p.done)
		if decoder.Decode(&p.exit) != nil {
			p.exit = Exit{Status: "its parent process was killed", Killed: true}
		}
		close(p.leaderDone)
		_, _ = io.Copy(io.Discard, reports) // It ends with the supervisor.
		p.mu.Lock()
		p.reaped = true
		p.mu.Unlock()
		_ = supervisor.Wait()
		reports.Close()
	}()
	return p, nil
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
	if !p.reaped {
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
		p.Signal(syscall.SIGKILL)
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
	closeAll(p.output, p.control)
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
