package process

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// forIsolation are the capabilities that an ordinary user's supervisor needs to set one up.
var forIsolation = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_CHROOT}

// rootKeeps are those that root's commands still have. None reaches past the namespaces, as
// reading the kernel's log or setting the clock would.
var rootKeeps = []uintptr{
	unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_KILL, unix.CAP_LEASE,
	unix.CAP_SETGID, unix.CAP_SETUID, unix.CAP_SETPCAP, unix.CAP_NET_BIND_SERVICE, unix.CAP_NET_RAW, unix.CAP_SYS_CHROOT,
}

func askForIsolation(attributes *syscall.SysProcAttr, i *Isolation) error {
	attributes.Cloneflags |= unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if os.Geteuid() != 0 {
		askForUserNamespace(attributes, forIsolation)
	}
	table, err := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		if _, path, named := strings.Cut(line, " /"); named {
			i.Sockets = append(i.Sockets, "/"+strings.TrimSuffix(path, "\n"))
		}
	}
	slices.Sort(i.Sockets)
	i.Sockets = slices.Compact(i.Sockets)
	return err
}

func isolationRemedy() string {
	if os.Geteuid() == 0 {
		return "it takes Linux 5.12, and in a container --cap-add SYS_ADMIN --cap-add NET_ADMIN --security-opt apparmor=unconfined"
	}
	return "it takes Linux 5.12 and user namespaces: set the sysctl user.max_user_namespaces above 0, " +
		"and on Ubuntu kernel.apparmor_restrict_unprivileged_userns to 0, or run as root"
}

// establish runs in the supervisor, once its mounts are its own.
func (i *Isolation) establish() error {
	if err := i.arrangeFiles(); err != nil {
		return err
	}
	if err := bringUpLoopback(i.Address); err != nil {
		return fmt.Errorf("setting up its network: %w", err)
	}
	// An ordinary user's program may then listen where it does as a service. One that does not has no need of it.
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
	for _, name := range []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"} {
		// Most of their settings are the whole machine's. Not every kernel has them all.
		err := unix.Mount(name, name, "", unix.MS_BIND, "")
		if err == nil {
			err = unix.MountSetattr(unix.AT_FDCWD, name, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
		}
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("making %s read-only: %w", name, err)
		}
	}
	go serveSockets()
	return limitRoot()
}

// A command that joins an isolation begins there as this binary, since nsenter needs the
// capabilities that it must not pass on. Like a supervisor, that cannot wait for main.
func init() {
	if len(os.Args) < 3 || os.Args[1] != joinerName {
		return
	}
	path, err := exec.LookPath(os.Args[2])
	if err = cmp.Or(err, limitRoot()); err == nil {
		err = syscall.Exec(path, os.Args[2:], os.Environ())
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// limitRoot holds for all that the calling thread goes on to start.
func limitRoot() error {
	for capability := uintptr(0); os.Geteuid() == 0 && capability <= unix.CAP_LAST_CAP; capability++ {
		if slices.Contains(rootKeeps, capability) {
			continue
		}
		// An older kernel does not know the newest.
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil && !errors.Is(err, unix.EINVAL) {
			return fmt.Errorf("giving up capabilities: %w", err)
		}
	}
	return nil
}

func bringUpLoopback(also netip.Addr) error {
	socket, err := newSocket(unix.SOCK_DGRAM)
	if err != nil {
		return err
	}
	defer socket.Close()
	set := func(name string, what uint, fill func(*unix.Ifreq) error) error {
		request, _ := unix.NewIfreq(name) // The name is short enough.
		return errors.Join(fill(request), unix.IoctlIfreq(int(socket.Fd()), what, request))
	}
	err = set("lo", unix.SIOCSIFFLAGS, func(r *unix.Ifreq) error {
		r.SetUint16(unix.IFF_UP)
		return nil
	})
	if err != nil || !also.IsValid() || also.IsLoopback() {
		return err
	}
	return errors.Join(
		set("lo:1", unix.SIOCSIFADDR, func(r *unix.Ifreq) error { return r.SetInet4Addr(also.AsSlice()) }),
		set("lo:1", unix.SIOCSIFNETMASK, func(r *unix.Ifreq) error { return r.SetInet4Addr([]byte{255, 255, 255, 255}) }))
}

// outerID translates the id by which an isolated supervisor knows a child. It is zero if that has gone.
func (t tree) outerID(inner int) int {
	for _, pid := range t.children() {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		for line := range strings.Lines(string(status)) {
			if strings.HasPrefix(line, "NSpid:") && strings.HasSuffix(line, "\t"+strconv.Itoa(inner)+"\n") {
				return pid
			}
		}
	}
	return 0
}
