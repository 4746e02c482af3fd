package process

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The supervisor has seccomp hold some calls of its commands until it has looked at them.
//
// FUSE never hears of sync(2) or syncfs(2), so a program that relies on them would be accused of
// losing what it had made safe. The caller syncs the simulated disk before those return.

// architectures have their audit numbers, and those of the calls for which package unix has no one
// name. Some C libraries use the older open and mkdir where those exist.
var architectures = map[string]struct{ audit, fstatat, open, mkdir uint32 }{
	"amd64": {unix.AUDIT_ARCH_X86_64, 262, 2, 83}, "arm64": {unix.AUDIT_ARCH_AARCH64, 79, math.MaxUint32, math.MaxUint32},
}

// A heldCall is the kernel's seccomp_notif, and a callAnswer its seccomp_notif_resp.
type (
	heldCall struct {
		id            uint64
		thread, flags uint32
		number        int32
		architecture  uint32
		address       uint64
		args          [6]uint64
	}
	callAnswer struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
)

// intercept covers the processes that the calling thread goes on to start. That thread must
// open no file afterwards while it holds the supervisor's lock.
func intercept(s *supervisorState, observe Calls) error {
	architecture, known := architectures[runtime.GOARCH]
	if !known {
		return errors.ErrUnsupported
	}
	const load, ifEqual, action = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	const numberAt, architectureAt = 0, 4
	held := []uint32{unix.SYS_SYNC, unix.SYS_SYNCFS}
	if observe&Signals != 0 {
		held = append(held, unix.SYS_KILL, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_RT_SIGQUEUEINFO)
	}
	if observe&FilesAndConnections != 0 {
		held = append(held, unix.SYS_CONNECT, unix.SYS_OPENAT, unix.SYS_STATX, architecture.fstatat, architecture.open, unix.SYS_MKDIRAT, architecture.mkdir)
	}
	filter := []unix.SockFilter{
		{Code: load, K: architectureAt},
		{Code: ifEqual, K: architecture.audit, Jf: uint8(len(held) + 1)},
		{Code: load, K: numberAt},
	}
	for i, number := range held {
		filter = append(filter, unix.SockFilter{Code: ifEqual, K: number, Jt: uint8(len(held) - i)})
	}
	filter = append(filter, unix.SockFilter{Code: action, K: unix.SECCOMP_RET_ALLOW}, unix.SockFilter{Code: action, K: unix.SECCOMP_RET_USER_NOTIF})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		return errno
	}
	go func() {
		for answerCall(listener, s) {
		}
	}()
	return nil
}

func answerCall(listener uintptr, s *supervisorState) (more bool) {
	var call heldCall
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call))); errno != 0 {
		// A signal has come to this thread, or to the one that made the call.
		return errno == unix.EINTR || errno == unix.ENOENT
	}
	answer := callAnswer{id: call.id}
	if call.number != unix.SYS_SYNC {
		// A syncfs may be meant for another filesystem. A sync is kept from the kernel, where it
		// would wait for every disk of the machine.
		answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	if call.number != unix.SYS_SYNC && call.number != unix.SYS_SYNCFS {
		if observed, ok := call.observed(); ok {
			s.observe(observed)
		}
	} else if !s.syncDisk(func(mount string) bool {
		concerns := call.number == unix.SYS_SYNC || deviceOf(call.descriptor()) == deviceOf(mount)
		// A call whose thread has been killed since must not sync the next command's disk.
		_, _, gone := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, uintptr(unsafe.Pointer(&call.id)))
		return gone != unix.ENOENT && concerns
	}) {
		return true
	}
	// It fails if the program was killed, or is about to make the call again.
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
	return true
}

// descriptor is a path to the file of its first argument.
func (c *heldCall) descriptor() string {
	if int32(c.args[0]) == unix.AT_FDCWD {
		return fmt.Sprintf("/proc/%d/cwd", c.thread)
	}
	return fmt.Sprintf("/proc/%d/fd/%d", c.thread, int32(c.args[0]))
}

// deviceOf answers from the kernel's cache, since a mount may be frozen. It is zero for a path that is gone.
func deviceOf(path string) uint64 {
	var status unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, 0, &status)
	return unix.Mkdev(status.Dev_major, status.Dev_minor)
}

// observed reads the second argument of a call: a signal, or what leads to an address or a path.
func (c *heldCall) observed() (_ Call, ok bool) {
	if c.number == unix.SYS_KILL || c.number == unix.SYS_PIDFD_SEND_SIGNAL || c.number == unix.SYS_RT_SIGQUEUEINFO {
		// Signal 0 only asks whether a process is there.
		return Call{Signal: unix.Signal(int32(c.args[1]))}, int32(c.args[1]) != 0
	}
	switch workingDir, architecture := unix.AT_FDCWD, architectures[runtime.GOARCH]; uint32(c.number) {
	case architecture.open:
		c.number, c.args = unix.SYS_OPENAT, [6]uint64{uint64(workingDir), c.args[0], c.args[1]}
	case architecture.mkdir:
		c.number, c.args = unix.SYS_MKDIRAT, [6]uint64{uint64(workingDir), c.args[0]}
	}
	data := make([]byte, unix.PathMax)
	// A read stops short at a page that is not there.
	n, err := unix.ProcessVMReadv(int(c.thread), []unix.Iovec{{Base: &data[0], Len: unix.PathMax}}, []unix.RemoteIovec{{Base: uintptr(c.args[1]), Len: len(data)}}, 0)
	if err != nil {
		return Call{}, false
	}
	if c.number != unix.SYS_CONNECT {
		path := unix.ByteSliceToString(data[:n])
		if !filepath.IsAbs(path) {
			dir, _ := os.Readlink(c.descriptor())
			path = dir + "/" + path
		}
		opens := c.number == unix.SYS_OPENAT
		return Call{Path: filepath.Clean(path), Opens: opens, MakesDir: c.number == unix.SYS_MKDIRAT, Writes: opens && c.args[2]&(unix.O_ACCMODE|unix.O_CREAT) != 0}, true
	}
	port := binary.BigEndian.Uint16(data[2:])
	switch binary.NativeEndian.Uint16(data) {
	case unix.AF_INET:
		return Call{Address: netip.AddrPortFrom(netip.AddrFrom4([4]byte(data[4:])), port)}, true
	case unix.AF_INET6:
		return Call{Address: netip.AddrPortFrom(netip.AddrFrom16([16]byte(data[8:])).Unmap(), port)}, true
	default:
		return Call{}, false
	}
}
