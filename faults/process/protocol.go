package process

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// A supervisor reads requests from a socket, and answers each with a report. The first has
// its options. Each later one has a command, and comes with its standard output, its standard
// error and, if it has one, its standard input. More reports then follow, up to one with AllGone.
const (
	supervisorName = "shipwreck-supervisor"
	socketFD       = 3
	// answersFD is a pipe that brings one byte for each report of a sync or a call.
	answersFD = 4
	// socketsFD brings a byte for each socket that the caller wants, and takes a byte and the socket.
	socketsFD = 5
)

// The answers to a sync.
const (
	syncNeverReturns byte = iota
	syncDone
)

type request struct {
	Options SupervisorOptions
	Command *Command
}

type report struct {
	// Err says why the options cannot be met, and NoNamespace that the system is the reason.
	Err         string
	NoNamespace bool

	// Errno says why a command could not be started, and PID is its leader otherwise.
	Errno syscall.Errno
	PID   int
	// Spent is the processor time of the commands before it.
	Spent time.Duration
	// SyncsUnseen says that its calls of sync and syncfs will go unseen.
	SyncsUnseen bool

	// Sync asks for the disk to be synced.
	Sync    bool
	Call    *Call
	Exit    *Exit
	AllGone bool
}

// socketPair returns an end to use and an end to give to a child.
func socketPair() (near, far *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	// This lets Go's poller wait for reports, in place of a thread.
	err = syscall.SetNonblock(ends[0], true)
	return os.NewFile(uintptr(ends[0]), "socket"), os.NewFile(uintptr(ends[1]), "socket"), err
}

// A socket is the caller's end, on which a write can carry open files.
type socket struct {
	file     *os.File
	attached []int
}

// attach adds files to the next write. They must stay open until then.
func (s *socket) attach(files []*os.File) {
	s.attached = nil
	for _, f := range files {
		s.attached = append(s.attached, int(f.Fd()))
	}
}

func (s *socket) Read(into []byte) (int, error) { return s.file.Read(into) }

func (s *socket) Write(data []byte) (n int, err error) {
	if len(s.attached) > 0 {
		raw, failure := s.file.SyscallConn()
		if failure == nil {
			failure = raw.Write(func(fd uintptr) bool {
				n, err = syscall.SendmsgN(int(fd), data, syscall.UnixRights(s.attached...), nil, 0)
				return !errors.Is(err, syscall.EAGAIN)
			})
		}
		if s.attached = nil; failure != nil {
			return 0, failure
		}
		if err != nil || n == len(data) {
			return n, err
		}
	}
	rest, err := s.file.Write(data[n:])
	return n + rest, err
}

// An inbox is the supervisor's end, which keeps the descriptors that come with what it reads.
type inbox struct{ descriptors []int }

func (in *inbox) Read(into []byte) (int, error) {
	n, descriptors, err := receive(socketFD, into)
	in.descriptors = append(in.descriptors, descriptors...)
	return n, err
}

// receive reads a byte, with the descriptors that come with it.
func (s *socket) receive(into []byte) (descriptors []int, err error) {
	raw, failure := s.file.SyscallConn()
	if failure == nil {
		failure = raw.Read(func(fd uintptr) bool {
			// No command that is started meanwhile may inherit them.
			syscall.ForkLock.RLock()
			defer syscall.ForkLock.RUnlock()
			_, descriptors, err = receive(int(fd), into)
			return !errors.Is(err, syscall.EAGAIN)
		})
	}
	return descriptors, errors.Join(failure, err)
}

func receive(fd int, into []byte) (n int, descriptors []int, err error) {
	control := make([]byte, syscall.CmsgSpace(3*4))
	n, controlSize, _, _, err := syscall.Recvmsg(fd, into, control, 0)
	switch {
	case errors.Is(err, syscall.EINTR):
		return receive(fd, into)
	case err != nil:
		return 0, nil, err
	case n == 0:
		return 0, nil, io.EOF
	}
	messages, _ := syscall.ParseSocketControlMessage(control[:controlSize])
	for _, message := range messages {
		some, _ := syscall.ParseUnixRights(&message)
		for _, fd := range some {
			syscall.CloseOnExec(fd)
		}
		descriptors = append(descriptors, some...)
	}
	return n, descriptors, nil
}
