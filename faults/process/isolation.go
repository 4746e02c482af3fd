package process

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
)

// An Isolation keeps a supervisor's commands from the rest of the machine, as far as a program
// that means no harm can tell. It is no defence against one that does.
//
// They can read the machine's files and change none. They see only each other's processes, and
// their network has nothing but a loopback device. /run and /dev/shm are empty, /dev has only
// the harmless devices, and the sockets that the caller's network lists by their paths lead nowhere.
type Isolation struct {
	// Binds are the places that they can change. A To need not exist, and a From that is empty
	// stands for a new directory in memory. Where one lies within another, the outer is made first.
	Binds []Bind
	// Address, if it is valid, is an IPv4 address that the loopback device gets besides its own.
	Address netip.Addr
	// Sockets is filled in by [NewSupervisor], with the paths of the machine's.
	Sockets []string
}

// CanIsolate returns nil if a supervisor can have an [Isolation] here, and otherwise why not and
// what to do about it. Only the first call tries.
func CanIsolate() error { return canIsolate() }

var canIsolate = sync.OnceValue(func() error {
	s, err := NewSupervisor(SupervisorOptions{Isolation: &Isolation{}})
	if err != nil {
		return fmt.Errorf("%w; %s", err, isolationRemedy())
	}
	s.Close()
	return nil
})

// Socket makes an IPv4 socket, of a type such as [syscall.SOCK_STREAM], in the network of an
// isolated supervisor. It may be called at any time, from any goroutine.
func (s *Supervisor) Socket(kind int) (*os.File, error) {
	s.socketsMu.Lock()
	defer s.socketsMu.Unlock()
	errno := []byte{byte(kind)}
	_, err := s.sockets.Write(errno)
	var descriptors []int
	if err == nil {
		descriptors, err = s.sockets.receive(errno)
	}
	if err == nil && len(descriptors) == 0 {
		// With no error, the kernel has dropped it for want of room.
		err = syscall.Errno(errno[0])
		if errno[0] == 0 {
			err = syscall.EMFILE
		}
	}
	if err != nil {
		return nil, fmt.Errorf("getting a socket from the supervisor: %w", err)
	}
	return os.NewFile(uintptr(descriptors[0]), "socket"), nil
}

// serveSockets is the supervisor's side of [Supervisor.Socket]. It lasts as long as the caller.
func serveSockets() {
	requests := os.NewFile(socketsFD, "sockets")
	for kind := []byte{0}; ; {
		if _, err := requests.Read(kind); err != nil {
			return
		}
		made, err := newSocket(int(kind[0]))
		errno, _ := errors.AsType[syscall.Errno](err)
		var rights []byte
		if err == nil {
			rights = syscall.UnixRights(int(made.Fd()))
		}
		_ = syscall.Sendmsg(socketsFD, []byte{byte(errno)}, rights, nil, 0) // The next read shows that the caller is gone.
		made.Close()
	}
}

// newSocket is [Supervisor.Socket] for this process's own network.
func newSocket(kind int) (*os.File, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_INET, kind, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "socket"), nil
}

const joinerName = "shipwreck-joiner"

// Inside returns a command for another supervisor, which runs c in this one's isolation and
// beside its own command. It begins in the root directory. Go cannot enter a mount or a user
// namespace, so that takes util-linux's nsenter.
func (s *Supervisor) Inside(c Command) (Command, error) {
	nsenter, err := exec.LookPath("nsenter")
	if err != nil {
		return c, fmt.Errorf("finding nsenter, which comes with util-linux: %w", err)
	}
	args := []string{"nsenter", "--target", strconv.Itoa(s.process.Process.Pid), "--mount", "--net", "--pid", "--ipc"}
	if os.Geteuid() != 0 {
		args = append(args, "--user", "--preserve-credentials")
	}
	c.Path, c.Args = nsenter, append(append(args, "--", "/proc/1/exe", joinerName, c.Path), c.Args[1:]...)
	return c, nil
}
