package process

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// FUSE never hears of sync(2) or syncfs(2), so a program that relies on them would be
// accused of losing what it had made safe. The supervisor has seccomp hand it those calls,
// and the caller syncs the simulated disk before they return.

var auditArchitectures = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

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

// relaySyncs covers the processes that the calling thread goes on to start.
func relaySyncs(s *supervisorState) error {
	architecture, known := auditArchitectures[runtime.GOARCH]
	if !known {
		return errors.ErrUnsupported
	}
	const load, ifEqual, action = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	const numberAt, architectureAt = 0, 4
	filter := []unix.SockFilter{
		{Code: load, K: architectureAt},
		{Code: ifEqual, K: architecture, Jf: 3},
		{Code: load, K: numberAt},
		{Code: ifEqual, K: unix.SYS_SYNC, Jt: 2},
		{Code: ifEqual, K: unix.SYS_SYNCFS, Jt: 1},
		{Code: action, K: unix.SECCOMP_RET_ALLOW},
		{Code: action, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		return errno
	}
	go func() {
		for relaySync(listener, s) {
		}
	}()
	return nil
}

func relaySync(listener uintptr, s *supervisorState) (more bool) {
	var call heldCall
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call))); errno != 0 {
		// A signal has come to this thread, or to the one that made the call.
		return errno == unix.EINTR || errno == unix.ENOENT
	}
	answer := callAnswer{id: call.id}
	if call.number == unix.SYS_SYNCFS {
		// It may be meant for another filesystem. A sync is kept from the kernel, where it
		// would wait for every disk of the machine.
		answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	if !s.syncDisk(func(mount string) bool {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", call.thread, int32(call.args[0])))
		// A call whose thread has been killed since must not sync the next command's disk.
		_, _, gone := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, uintptr(unsafe.Pointer(&call.id)))
		return gone != unix.ENOENT && (call.number == unix.SYS_SYNC || strings.HasPrefix(target+"/", mount+"/"))
	}) {
		return true
	}
	// It fails if the program was killed, or is about to make the call again.
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
	return true
}
