package sink

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Network makes the TCP sockets of a sink, where that is to listen in another than this process's.
type Network func() (*os.File, error)

func ownNetwork() (*os.File, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	unix.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "socket"), nil
}

func sockaddr(address netip.AddrPort) unix.Sockaddr {
	return &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
}

func enable(socket *os.File, option int) error {
	return os.NewSyscallError("setsockopt", unix.SetsockoptInt(int(socket.Fd()), unix.SOL_SOCKET, option, 1))
}

// bind returns a socket that holds the sink's port. It shares that with the next, so that the port
// is never free for another case to take while a listener and its placeholder change places.
func (s *server) bind(toListen bool) (*os.File, error) {
	socket, err := s.options.Network()
	if err != nil {
		return nil, err
	}
	// A placeholder with this option would keep nobody out.
	if toListen {
		err = enable(socket, unix.SO_REUSEADDR)
	}
	if s.listener != nil {
		err = cmp.Or(err, enable(socket, unix.SO_REUSEPORT))
	}
	// The first is shared only now, or it could be given a port that another sink has.
	err = cmp.Or(err, os.NewSyscallError("bind", unix.Bind(int(socket.Fd()), sockaddr(s.address))), enable(socket, unix.SO_REUSEPORT))
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}

// openPort begins to listen.
func (s *server) openPort() error {
	socket, err := s.bind(true)
	if err != nil {
		return err
	}
	defer socket.Close()
	if err := unix.Listen(int(socket.Fd()), unix.SOMAXCONN); err != nil {
		return os.NewSyscallError("listen", err)
	}
	opened, err := net.FileListener(socket)
	if err != nil {
		return err
	}
	listener, holder := opened.(*net.TCPListener), s.holder
	if s.listener == nil {
		s.address = netip.AddrPortFrom(s.address.Addr(), listener.Addr().(*net.TCPAddr).AddrPort().Port())
	}
	s.listener, s.holder = listener, listener
	if s.running.Go(func() { s.accept(listener) }); holder == nil {
		return nil
	}
	return holder.Close()
}

// closePort leaves the port to a placeholder, which is bound and does not listen.
func (s *server) closePort() error {
	placeholder, err := s.bind(false)
	if err != nil {
		return fmt.Errorf("closing the sink's port: %w", err)
	}
	// Connections in the kernel's queue would be reset with their lines unseen.
	s.awaitAccepted(time.Now().Add(waitLimit))
	holder := s.holder
	s.holder = placeholder
	return holder.Close()
}

func (s *server) portClosed() bool { return s.holder != s.listener }

// Rebind has a sink that listens take its port anew, since its [Network] has been replaced.
func Rebind(r Receiver) error {
	switch s, listens := r.(*server); {
	case !listens:
		return nil
	case s.portClosed():
		return s.closePort()
	default:
		return s.openPort()
	}
}

// dialItself connects to the sink's own port, which on loopback is answered at once.
func (s *server) dialItself(deadline time.Time) (net.Conn, error) {
	socket, err := s.options.Network()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	// Only a full queue makes it wait.
	timeout := unix.NsecToTimeval(max(time.Until(deadline), time.Millisecond).Nanoseconds())
	err = unix.SetsockoptTimeval(int(socket.Fd()), unix.SOL_SOCKET, unix.SO_SNDTIMEO, &timeout)
	for again := err == nil; again; again = errors.Is(err, unix.EINTR) {
		err = unix.Connect(int(socket.Fd()), sockaddr(s.address))
	}
	if err != nil && !errors.Is(err, unix.EISCONN) {
		return nil, err
	}
	return net.FileConn(socket)
}
