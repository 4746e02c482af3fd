package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// capabilities returns the calling thread's.
func capabilities() (header *unix.CapUserHeader, sets *[2]unix.CapUserData, err error) {
	header, sets = &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, new([2]unix.CapUserData)
	return header, sets, unix.Capget(header, &sets[0])
}

// gainsByUserNamespace is false for root even if it may not mount, since in a user namespace
// each of its programs would have every capability.
func gainsByUserNamespace() bool {
	_, sets, err := capabilities()
	return os.Geteuid() != 0 && err == nil && sets[0].Effective&(1<<unix.CAP_SYS_ADMIN) == 0
}

// askForNamespaces gives a new process a mount namespace, and the right to mount in it.
func askForNamespaces(attributes *syscall.SysProcAttr) error {
	attributes.Cloneflags |= unix.CLONE_NEWNS
	if gainsByUserNamespace() {
		askForUserNamespace(attributes, []uintptr{unix.CAP_SYS_ADMIN})
	}
	return nil
}

// askForUserNamespace lets a new process keep its ids, and borrow some capabilities.
func askForUserNamespace(attributes *syscall.SysProcAttr, borrowed []uintptr) {
	attributes.Cloneflags |= unix.CLONE_NEWUSER
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	attributes.AmbientCaps = borrowed
}

// enterNamespaces prepares the supervisor's, if it has any, and then keeps the borrowed
// capabilities from all that the calling thread starts. They may also be the caller's own,
// from [RestartInNamespace].
func enterNamespaces(o SupervisorOptions, ready *report) error {
	if o.hasNamespaces() {
		// The machine's unmounts still arrive, and no mount made here gets out.
		if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
			ready.NoNamespace = true
			return fmt.Errorf("detaching its mounts from the machine's: %w", err)
		}
	}
	for _, bind := range o.Binds {
		if err := unix.Mount(bind.From, bind.To, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
			return fmt.Errorf("binding %s to %s: %w", bind.From, bind.To, err)
		}
	}
	if o.Isolation != nil {
		// A mount that arrived later would not be read-only.
		if err := errors.Join(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), o.Isolation.establish()); err != nil {
			return err
		}
	}
	header, sets, err := capabilities()
	lent := false
	for _, capability := range forIsolation {
		// What is not inheritable cannot be ambient either.
		inheritable, bit := &sets[capability/32].Inheritable, uint32(1)<<(capability%32)
		lent = lent || *inheritable&bit != 0
		*inheritable &^= bit
	}
	if err == nil && lent {
		// A new user namespace has a full bounding set, from which a file's capabilities could draw.
		err = errors.Join(unix.Capset(header, &sets[0]), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	}
	if err != nil {
		return fmt.Errorf("giving up capabilities: %w", err)
	}
	return nil
}

// RestartInNamespace runs this program again from its start, in a user and a mount namespace
// where it may mount. That lets an ordinary user who can open /dev/fuse do without fusermount3.
// Its mounts are seen only by the processes that it starts.
//
// It passes on signals, and ends this process as that one ends. It returns only if it cannot
// start that one, or if nothing would be gained, as in a program that it has already restarted.
func RestartInNamespace() error {
	if !gainsByUserNamespace() {
		return fmt.Errorf("%w that would give this process more rights", ErrNoNamespace)
	}
	// The parent-death signal is tied to the thread that starts the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	self, _ := Executable()
	child := &exec.Cmd{
		Path: self, Args: os.Args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		// In a session of its own it gets a terminal's signals once, from here.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL},
	}
	signals := make(chan os.Signal, 16)
	defer signal.Stop(signals)
	for _, s := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGTSTP, unix.SIGCONT, unix.SIGWINCH} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	if err := errors.Join(askForNamespaces(child.SysProcAttr), child.Start()); err != nil {
		return fmt.Errorf("%w: %w", ErrNoNamespace, err)
	}
	go func() {
		for s := range signals {
			// Each fails only if the child has ended.
			if s == unix.SIGTSTP {
				_, _ = child.Process.Signal(unix.SIGSTOP), unix.Kill(os.Getpid(), unix.SIGSTOP)
			} else {
				_ = child.Process.Signal(s)
			}
		}
	}()
	if err := child.Wait(); child.ProcessState == nil {
		return fmt.Errorf("waiting for the restarted program: %w", err)
	}
	endAs(child.ProcessState.Sys().(syscall.WaitStatus))
	return nil
}

// endAs ends this process as another has ended, since a shell stops its script only if a program
// died of the interrupt itself. A signal that Go does not die of is told as a shell would tell it.
func endAs(status syscall.WaitStatus) {
	if !status.Signaled() {
		os.Exit(status.ExitStatus())
	}
	signal.Reset()
	// Of any other, such as SIGSEGV, Go would print this process's own stacks.
	if s := status.Signal(); s == unix.SIGINT || s == unix.SIGTERM || s == unix.SIGHUP || s == unix.SIGKILL {
		_ = unix.Tgkill(os.Getpid(), unix.Gettid(), s)
	}
	os.Exit(128 + int(status.Signal()))
}
