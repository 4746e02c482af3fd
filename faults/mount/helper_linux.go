package mount

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A companion is a copy of the running binary that does all that the serving
// process must not: it mounts, makes the workload's calls, and unmounts.
//
// It answers each order that it reads from one socket. On a second, the lifeline,
// it sends the descriptor of each mount that it makes, keeping no copy. When the
// lifeline ends, it unmounts and exits.
type companion struct {
	cmd        *exec.Cmd
	complaints bytes.Buffer
	lifeline   *net.UnixConn
	line       *net.UnixConn
	// stuck is called now and then for as long as an order has no result.
	stuck func()

	// mu lets one order be under way at a time.
	mu      sync.Mutex
	orders  *gob.Encoder
	results *gob.Decoder
}

const (
	companionName = "shipwreck-mount"
	ordersFD      = 3
	lifelineFD    = 4
	patience      = 50 * time.Millisecond
)

// socketPair returns an end to use and an end to give to a child.
func socketPair() (*net.UnixConn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	near, far := os.NewFile(uintptr(fds[0]), "near"), os.NewFile(uintptr(fds[1]), "far")
	defer near.Close()
	conn, err := net.FileConn(near)
	if err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	return conn.(*net.UnixConn), far, nil
}

// receiveDescriptor returns the descriptor in the next message. It is marked
// close-on-exec as it arrives, so no child can inherit it.
func receiveDescriptor(conn *net.UnixConn) (int, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return 0, err
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:n]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return 0, errors.New("no descriptor came")
}

func startCompanion() (_ *companion, err error) {
	c := &companion{stuck: func() {}}
	c.cmd = &exec.Cmd{
		// This name stays good when the binary is replaced during a run.
		Path: "/proc/self/exe", Args: []string{companionName}, Dir: "/", Stderr: &c.complaints,
		// In a session of its own, it is spared the signals that a terminal sends.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	for _, near := range []**net.UnixConn{&c.line, &c.lifeline} {
		var far *os.File
		if *near, far, err = socketPair(); err != nil {
			break
		}
		defer far.Close()
		c.cmd.ExtraFiles = append(c.cmd.ExtraFiles, far)
	}
	if err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		c.hangUp()
		return nil, fmt.Errorf("starting the mount's companion process: %w", err)
	}
	c.orders, c.results = gob.NewEncoder(c.line), gob.NewDecoder(c.line)
	return c, nil
}

// pid is also the id of the thread that makes the workload's calls.
func (c *companion) pid() int { return c.cmd.Process.Pid }

func (c *companion) ask(o order) (result, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.exchange(o)
}

// exchange is ask for a caller that has the companion to itself.
func (c *companion) exchange(o order) (result, error) {
	done := make(chan struct{})
	defer close(done)
	defer time.AfterFunc(patience, func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(patience):
				c.stuck()
			}
		}
	}).Stop()
	var r result
	err := c.orders.Encode(o)
	if err == nil {
		err = c.results.Decode(&r)
	}
	switch {
	case errors.Is(err, net.ErrClosed):
		return r, errClosed
	case err != nil:
		// Not wrapped, since an io.EOF here is not the end of any file.
		return r, errors.New("the mount's companion process is gone: " + err.Error())
	}
	return r, r.Failure.err()
}

// idle runs do with the companion to itself.
func (c *companion) idle(do func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return do()
}

// mount returns the descriptor that serves a new mount on dir. Its caller has the
// companion to itself.
func (c *companion) mount(dir string) (int, error) {
	if _, err := c.exchange(order{Verb: mountDir, Path: dir}); err != nil {
		return 0, err
	}
	fd, err := receiveDescriptor(c.lifeline)
	if err == nil {
		// This lets Go's poller wait for requests, in place of a thread.
		if err = unix.SetNonblock(fd, true); err != nil {
			unix.Close(fd)
		}
	}
	if err != nil {
		return 0, fmt.Errorf("taking over the mount on %s: %w", dir, err)
	}
	return fd, nil
}

func (c *companion) hangUp() {
	for _, conn := range []*net.UnixConn{c.line, c.lifeline} {
		if conn != nil {
			conn.Close()
		}
	}
}

// stop waits for the companion to unmount. If somebody has killed it, this process
// can do that safely, since it no longer serves the mount.
func (c *companion) stop() error {
	c.hangUp()
	err := c.cmd.Wait()
	if err == nil {
		return nil
	}
	if !c.cmd.ProcessState.Exited() {
		return unmount(sourceOf(c.pid()))
	}
	return fmt.Errorf("unmounting: %s", cmp.Or(strings.TrimSpace(c.complaints.String()), err.Error()))
}
