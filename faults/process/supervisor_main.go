package process

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Any binary that can start a command must be able to be a supervisor, a user's test
// included, so this cannot wait for main.
func init() {
	if len(os.Args) == 1 && os.Args[0] == supervisorName {
		if err := supervise(); err != nil {
			fmt.Fprintln(os.Stderr, supervisorName+":", err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// A supervisorState is what the supervisor process keeps between commands.
type supervisorState struct {
	// leader is the first process of the command that is running, or zero.
	leader  atomic.Int64
	answers chan byte
	// intercepts reports whether it gets to see the commands' calls. Its first call sets that up.
	intercepts func() bool

	// mu puts the reports in order, so that a sync falls between its command's first and last.
	mu      sync.Mutex
	reports *gob.Encoder
	mount   string
	running bool
}

// supervise runs commands until the caller dies. A caller that lives kills it instead.
func supervise() error {
	// A command takes its capabilities, its filter and its parent-death signal from the thread
	// that starts it.
	runtime.LockOSThread()
	syscall.CloseOnExec(socketFD)
	syscall.CloseOnExec(answersFD)
	syscall.CloseOnExec(socketsFD)
	// Caught and not ignored, since a command would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	leaveTerminal()
	var in inbox
	requests := gob.NewDecoder(&in)
	s := &supervisorState{reports: gob.NewEncoder(os.NewFile(socketFD, "socket")), answers: make(chan byte, 1)}
	var first request
	if requests.Decode(&first) != nil {
		return nil //nolint:nilerr // The caller died before there was anything to clean up.
	}
	s.intercepts = sync.OnceValue(func() bool { return intercept(s, first.Options.Observe) == nil })
	var ready report
	err := adoptOrphans()
	if err == nil {
		err = enterNamespaces(first.Options, &ready)
	}
	if err == nil && first.Options.Observe != 0 && !s.intercepts() {
		err = errors.New("this system does not let a program's calls be seen")
	}
	if err != nil {
		ready.Err = err.Error()
	}
	s.send(ready)
	go s.watchCaller()
	for r := (request{}); requests.Decode(&r) == nil; r = (request{}) {
		s.run(*r.Command, in.descriptors)
		in.descriptors = nil
	}
	// A mount in the directory is being taken away at the same time.
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if err := RemoveAll(first.Options.Scratch); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// leaveTerminal lets a command read a terminal that it is given. Its process group is not in
// the foreground, so its own controlling terminal would stop it for that.
func leaveTerminal() {
	if fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK, 0); err == nil {
		_ = unix.IoctlSetInt(fd, unix.TIOCNOTTY, 0)
		unix.Close(fd)
	}
}

// send fails only if the caller is gone, which the next request shows.
func (s *supervisorState) send(r report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = s.running && !r.AllGone
	_ = s.reports.Encode(r)
}

// watchCaller passes on the caller's answers, and kills every command once the caller is dead.
func (s *supervisorState) watchCaller() {
	answers := os.NewFile(answersFD, "answers")
	for answer := []byte{0}; ; s.answers <- answer[0] {
		if _, err := answers.Read(answer); err != nil {
			break
		}
	}
	for close(s.answers); ; time.Sleep(10 * time.Millisecond) {
		if leader := s.leader.Load(); leader != 0 {
			tree{supervisor: os.Getpid(), leader: int(leader)}.signal(syscall.SIGKILL)
		}
	}
}

// run returns once the command has no process left.
func (s *supervisorState) run(command Command, descriptors []int) {
	leader := s.start(command, descriptors)
	if leader == 0 {
		return
	}
	s.leader.Store(int64(leader))
	defer s.leader.Store(0)
	t := tree{supervisor: os.Getpid(), leader: leader}
	// Once the leader is reaped, its exit is held back until it is known whether anything else
	// is left. Most commands leave nothing, and then one report says it all.
	last, flags := report{AllGone: true}, 0
	for {
		var status syscall.WaitStatus
		reaped, err := syscall.Wait4(-1, &status, flags, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			if survivors := t.killLeftovers(); last.Exit != nil {
				last.Exit.Survivors = survivors
			}
			s.send(last)
			return
		case reaped == leader:
			last.Exit, flags, leader = exitOf(status), syscall.WNOHANG, -2
		case reaped == 0:
			last.Exit.Survivors = true
			s.send(report{Exit: last.Exit})
			last.Exit, flags = nil, 0
		}
	}
}

// start returns zero if the command could not be started.
func (s *supervisorState) start(command Command, descriptors []int) (leader int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mount = command.Mount
	started := report{SyncsUnseen: command.Mount != "" && !s.intercepts(), Errno: syscall.EMFILE}
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) == nil {
		started.Spent = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	// The kernel drops the descriptors for which this process has no room.
	if len(descriptors) >= 2 {
		files := []uintptr{0, uintptr(descriptors[0]), uintptr(descriptors[1])}
		if len(descriptors) > 2 {
			files[0] = uintptr(descriptors[2])
		}
		var err error
		path, args := command.limited()
		started.PID, err = syscall.ForkExec(path, args, &syscall.ProcAttr{
			Dir: command.Dir, Env: command.Env, Files: files, Sys: processAttributes(),
		})
		started.Errno, _ = errors.AsType[syscall.Errno](err)
	}
	for _, fd := range descriptors {
		syscall.Close(fd)
	}
	s.running = started.PID != 0
	_ = s.reports.Encode(started)
	return started.PID
}

// syncDisk has the caller sync the disk, if concerns says so of the command's mount. It reports
// whether the call may return.
func (s *supervisorState) syncDisk(concerns func(mount string) bool) bool {
	s.mu.Lock()
	asked := s.mount != "" && concerns(s.mount) && s.reports.Encode(report{Sync: true}) == nil
	s.mu.Unlock()
	return !asked || <-s.answers == syncDone
}

// observe returns once the caller has heard of a call, if a command is running to have made it.
func (s *supervisorState) observe(call Call) {
	s.mu.Lock()
	told := s.running && s.reports.Encode(report{Call: &call}) == nil
	if s.mu.Unlock(); told {
		<-s.answers
	}
}

func exitOf(status syscall.WaitStatus) *Exit {
	if status.Signaled() {
		return &Exit{Status: "signal: " + status.Signal().String(), Code: -1, Signal: status.Signal(), Killed: status.Signal() == syscall.SIGKILL}
	}
	return &Exit{Status: fmt.Sprintf("exit status %d", status.ExitStatus()), Code: status.ExitStatus(), OK: status == 0}
}

// A tree is a process tree: a program's leader, and all else below its supervisor.
type tree struct{ supervisor, leader int }
