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

// A helper is a copy of the running binary that does all that the serving
// process must not: it mounts, makes the workload's calls, and unmounts.
//
// It answers each command that it reads from one socket. On a second, the control
// socket, it sends the descriptor of each mount that it makes, keeping no copy. When
// that socket is closed, it unmounts and exits. On a third it opens mapped files, which
// must not wait for a call of the workload.
type helper struct {
	process *exec.Cmd
	stderr  bytes.Buffer
	control *net.UnixConn
	conn    *net.UnixConn
	probes  *net.UnixConn
	// stuck is called now and then for as long as a command has no result.
	stuck func()

	// mu lets one command be under way at a time.
	mu       sync.Mutex
	commands *gob.Encoder
	results  *gob.Decoder
}

const (
	helperName = "shipwreck-mount"
	commandsFD = 3
	controlFD  = 4
	probesFD   = 5
	stuckAfter = 50 * time.Millisecond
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

func startHelper() (_ *helper, err error) {
	h := &helper{stuck: func() {}}
	h.process = &exec.Cmd{
		// This name stays good when the binary is replaced during a run.
		Path: "/proc/self/exe", Args: []string{helperName}, Dir: "/", Stderr: &h.stderr,
		// In a session of its own, it is spared the signals that a terminal sends.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	for _, near := range []**net.UnixConn{&h.conn, &h.control, &h.probes} {
		var far *os.File
		if *near, far, err = socketPair(); err != nil {
			break
		}
		defer far.Close()
		h.process.ExtraFiles = append(h.process.ExtraFiles, far)
	}
	if err == nil {
		err = h.process.Start()
	}
	if err != nil {
		h.closeSockets()
		return nil, fmt.Errorf("starting the mount's helper process: %w", err)
	}
	h.commands, h.results = gob.NewEncoder(h.conn), gob.NewDecoder(h.conn)
	return h, nil
}

// pid is also the id of the thread that makes the workload's calls.
func (h *helper) pid() int { return h.process.Process.Pid }

func (h *helper) ask(cmd command) (result, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.exchange(cmd)
}

// exchange is ask for a caller that has the helper to itself.
func (h *helper) exchange(cmd command) (result, error) {
	done := make(chan struct{})
	defer close(done)
	defer time.AfterFunc(stuckAfter, func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(stuckAfter):
				h.stuck()
			}
		}
	}).Stop()
	var r result
	err := h.commands.Encode(cmd)
	if err == nil {
		err = h.results.Decode(&r)
	}
	switch {
	case errors.Is(err, net.ErrClosed):
		return r, errClosed
	case err != nil:
		// Not wrapped, since an io.EOF here is not the end of any file.
		return r, errors.New("the mount's helper process is gone: " + err.Error())
	}
	return r, r.Err.err()
}

// mount returns the descriptor that serves a new mount on dir. Its caller has the
// helper to itself.
func (h *helper) mount(dir string) (int, error) {
	if _, err := h.exchange(command{Verb: mountDir, Path: dir}); err != nil {
		return 0, err
	}
	fd, err := receiveDescriptor(h.control)
	if err != nil {
		return 0, fmt.Errorf("taking over the mount on %s: %w", dir, err)
	}
	return fd, nil
}

// The first probe on a device also opens the directory of that name, and keeps it open.
const (
	firstProbe byte = iota
	laterProbe
)

// probe returns a descriptor of the file that [probeName] stands for, once its dirty pages
// have been written back. Its callers take turns.
func (h *helper) probe(which byte) (int, error) {
	if _, err := h.probes.Write([]byte{which}); err != nil {
		return 0, err
	}
	return receiveDescriptor(h.probes)
}

func (h *helper) closeSockets() {
	for _, conn := range []*net.UnixConn{h.conn, h.control, h.probes} {
		if conn != nil {
			conn.Close()
		}
	}
}

// stop waits for the helper to unmount. If somebody has killed it, this process
// can do that safely, since it no longer serves the mount.
func (h *helper) stop() error {
	h.closeSockets()
	err := h.process.Wait()
	if err == nil {
		return nil
	}
	if !h.process.ProcessState.Exited() {
		return unmount(sourceOf(h.pid()))
	}
	return fmt.Errorf("unmounting: %s", cmp.Or(strings.TrimSpace(h.stderr.String()), err.Error()))
}
