package process

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// A Supervisor runs commands one after another, each for little more than its fork and exec.
//
// It is a copy of the running binary that adopts every orphan below it, so all that a command
// starts stays its descendant, even after setsid. That is how the caller finds those processes,
// and its proof that they are its own to end. If the caller dies, the supervisor ends them.
type Supervisor struct {
	process *exec.Cmd
	socket  *socket
	// answers tells it how each sync went. When this pipe ends, it takes the caller for dead.
	answers  *os.File
	requests *gob.Encoder
	reports  *gob.Decoder
	// last is the command that was started last, if any.
	last    *Process
	closing sync.Once

	isolated  bool
	socketsMu sync.Mutex
	sockets   *socket
}

// SupervisorOptions hold for all the commands of one [Supervisor].
type SupervisorOptions struct {
	// Binds give it a mount namespace of its own, and are made there in order. A caller that
	// may not mount gets a user namespace too, in which it keeps its ids and all others read as
	// nobody's. Process ids are the machine's, so a stale pid file names no new process.
	Binds []Bind
	// Scratch is a directory that it removes if the caller dies first. With Binds it cannot
	// remove one that holds a mount point.
	Scratch string
	// Isolation, unless it is nil, takes the place of both.
	Isolation *Isolation
	// Observe says of which calls each command's Options.Observe hears. A signal can interrupt one
	// of those that otherwise would not notice.
	Observe Calls
}

// Calls are some sorts of [Call].
type Calls uint8

// The sorts.
const (
	// FilesAndConnections slow a command down.
	FilesAndConnections Calls = 1 << iota
	Signals
)

// A Bind makes the file or directory From, with the mounts below it, appear at To, which must exist.
type Bind struct{ From, To string }

func (o SupervisorOptions) hasNamespaces() bool { return len(o.Binds) > 0 || o.Isolation != nil }

// ErrNoNamespace is wrapped by the error of a system that gives this user no namespaces.
var ErrNoNamespace = errors.New("no namespace is to be had")

// NewSupervisor starts a supervisor. The caller must call [Supervisor.Close].
func NewSupervisor(o SupervisorOptions) (*Supervisor, error) {
	self, err := Executable()
	if err != nil {
		return nil, fmt.Errorf("finding this binary: %w", err)
	}
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if o.Isolation != nil {
		o.Isolation = new(*o.Isolation)
		err = askForIsolation(attributes, o.Isolation)
	} else if o.hasNamespaces() {
		err = askForNamespaces(attributes)
	}
	if err != nil {
		return nil, err
	}
	near, far, err1 := socketPair()
	answersEnd, answers, err2 := os.Pipe()
	sockets, socketsEnd, err3 := socketPair()
	s := &Supervisor{socket: &socket{file: near}, answers: answers, sockets: &socket{file: sockets}, isolated: o.Isolation != nil, process: &exec.Cmd{
		Path: self, Args: []string{supervisorName}, Env: append(os.Environ(), "GOMAXPROCS=1"), Stderr: os.Stderr,
		ExtraFiles: []*os.File{far, answersEnd, socketsEnd}, SysProcAttr: attributes,
	}}
	if err = errors.Join(err1, err2, err3); err == nil {
		if err = s.process.Start(); err != nil && o.hasNamespaces() {
			err = fmt.Errorf("%w: %w", ErrNoNamespace, err)
		}
	}
	if closeAll(far, answersEnd, socketsEnd); err != nil {
		closeAll(near, answers, sockets)
		return nil, fmt.Errorf("starting a supervisor: %w", err)
	}
	s.requests, s.reports = gob.NewEncoder(s.socket), gob.NewDecoder(s.socket)
	ready, err := s.ask(request{Options: o})
	if err == nil && ready.Err != "" {
		if err = errors.New(ready.Err); ready.NoNamespace {
			err = fmt.Errorf("%w: %w", ErrNoNamespace, err)
		}
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("starting a supervisor: %w", err)
	}
	return s, nil
}

const wakeEvery = 100 * time.Millisecond

// ask sends a request with some open files, and returns the first report that follows.
func (s *Supervisor) ask(r request, files ...*os.File) (answer report, err error) {
	// A command can stop its supervisor before that has reported the start.
	answered := make(chan struct{})
	defer close(answered)
	defer time.AfterFunc(wakeEvery, func() {
		for ; !isClosed(answered); time.Sleep(wakeEvery) {
			_ = s.process.Process.Signal(syscall.SIGCONT) // It fails only if the supervisor is gone.
		}
	}).Stop()
	s.socket.attach(files)
	if err = s.requests.Encode(r); err == nil {
		err = s.reports.Decode(&answer)
	}
	if err != nil {
		// Not wrapped, since an errno here says nothing of the command.
		return answer, errors.New("the supervisor is gone: " + err.Error())
	}
	return answer, nil
}

// A StartError is the system's refusal to run a command.
type StartError struct {
	Path  string
	Errno syscall.Errno
}

func (e *StartError) Error() string { return e.Path + ": " + e.Errno.Error() }

// Start runs a command. The caller must call [Process.Close], and only then start the next.
func (s *Supervisor) Start(command Command, o Options) (*Process, error) {
	return s.start(command, o, func() {})
}

// start calls ended once all the command's processes are gone.
func (s *Supervisor) start(command Command, o Options, ended func()) (*Process, error) {
	if s.last != nil && !isClosed(s.last.done) {
		return nil, errors.New("a process of the last command is still there")
	}
	p := &Process{
		mounted:    command.Mount != "",
		leaderDone: make(chan struct{}), done: make(chan struct{}), outputRead: make(chan struct{}),
	}
	stderr, stderrEnd, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("making a pipe: %w", err)
	}
	defer stderrEnd.Close()
	files := []*os.File{stderrEnd, stderrEnd}
	if o.Stdout != nil {
		files[0] = o.Stdout
	} else if o.ReadStdout != nil {
		if p.output, files[0], err = os.Pipe(); err != nil {
			stderr.Close()
			return nil, fmt.Errorf("making a pipe: %w", err)
		}
		defer files[0].Close()
	}
	if o.Stdin != nil {
		files = append(files, o.Stdin)
	}
	started, err := s.ask(request{Command: &command}, files...)
	if err == nil && started.Errno != 0 {
		err = &StartError{command.Path, started.Errno}
	}
	if err != nil {
		closeAll(stderr, p.output)
		return nil, err
	}
	if started.SyncsUnseen {
		o.Disk.NoteUnseenSyncs()
	}
	s.last, p.tree, p.spentBefore = p, tree{supervisor: s.process.Process.Pid, leader: started.PID}, started.Spent
	if p.stderr = stderr; s.isolated {
		p.tree.leader = p.tree.outerID(started.PID)
	}
	stderrRead := make(chan struct{})
	go func() {
		defer close(stderrRead)
		copyOutput(o.Stderr, stderr)
	}()
	go func() {
		defer close(p.outputRead)
		if p.output != nil {
			o.ReadStdout(p.output)
		}
	}()
	go func() {
		defer close(p.done)
		s.follow(p, o)
		ended()
		// A process outside the tree may have been handed the pipe.
		_ = stderr.SetReadDeadline(time.Now().Add(time.Second))
		<-stderrRead
		stderr.Close()
	}()
	return p, nil
}

// follow reads the reports on a command up to the last.
func (s *Supervisor) follow(p *Process, o Options) {
	for r := (report{}); !r.AllGone; {
		if r = (report{}); s.reports.Decode(&r) != nil {
			// Its orphans can no longer be found, except for those in the leader's group. An isolation ends with it.
			if r.AllGone = true; !isClosed(p.leaderDone) {
				if !s.isolated {
					_ = syscall.Kill(-p.tree.leader, syscall.SIGKILL)
				}
				r.Exit = &Exit{Status: "its parent process was killed", Code: -1, Killed: true}
			}
		}
		if r.Sync {
			answer := []byte{syncNeverReturns}
			if o.Disk.Sync() {
				answer[0] = syncDone
			}
			_, _ = s.answers.Write(answer) // The next report shows that the supervisor is gone.
		}
		if r.Call != nil {
			if o.Observe != nil {
				o.Observe(*r.Call)
			}
			_, _ = s.answers.Write([]byte{syncDone}) // As above.
		}
		if r.Exit != nil {
			p.exit = *r.Exit
			close(p.leaderDone)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gone = true
}

// Close kills what is left of the last command, and ends the supervisor.
func (s *Supervisor) Close() {
	if s.last != nil {
		s.last.Close()
	}
	s.end()
}

func (s *Supervisor) end() {
	s.closing.Do(func() {
		if s.last != nil {
			// The supervisor's id is about to be free.
			s.last.mu.Lock()
			s.last.gone = true
			s.last.mu.Unlock()
		}
		// It holds nothing that needs an orderly end, and must not take the caller for dead.
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		closeAll(s.socket.file, s.answers, s.sockets.file)
	})
}
