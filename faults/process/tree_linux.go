package process

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Inspectable says that this system shows the descriptors and threads of a process.
const Inspectable = true

// Executable returns a path to the running binary, which stays good when the file is
// replaced during a run.
func Executable() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// processAttributes gives the program a process group, and ends it with its supervisor.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// Anything under /proc may vanish while it is read, and then counts as gone.

func dirNames(dir string) []string {
	d, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer d.Close()
	names, _ := d.Readdirnames(0)
	return names
}

func threads(pid int) []string {
	dir := fmt.Sprintf("/proc/%d/task/", pid)
	names := dirNames(dir)
	for i := range names {
		names[i] = dir + names[i]
	}
	return names
}

func readInts(path string) (all []int) {
	text := readProc(path)
	for word := range strings.FieldsSeq(string(text)) {
		n, _ := strconv.Atoi(word)
		all = append(all, n)
	}
	return all
}

// readProc is empty for a thread that has gone. Package os would make three times the calls, for
// files that are read ten times a second for each thread of each program.
func readProc(path string) (text []byte) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	for {
		var block [512]byte
		n, _ := unix.Read(fd, block[:])
		if text = append(text, block[:max(n, 0)]...); n < len(block) {
			return text
		}
	}
}

// procState reads the state and the parent of a process or a thread.
func procState(dir string) (state byte, parent int) {
	stat := readProc(dir + "/stat")
	// They follow the name, which is in parentheses and may hold anything.
	fields := bytes.SplitN(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" "), 4)
	if len(fields) < 4 || len(fields[1]) == 0 {
		return 'X', 0
	}
	parent, _ = strconv.Atoi(string(fields[2]))
	return fields[1][0], parent
}

func parentOf(pid int) int {
	_, parent := procState("/proc/" + strconv.Itoa(pid))
	return parent
}

var listsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

// members lists the supervisor's descendants, parents first.
func (t tree) members() []int {
	children := map[int][]int{}
	if !listsChildren() {
		for _, name := range dirNames("/proc") {
			if pid, err := strconv.Atoi(name); err == nil {
				parent := parentOf(pid)
				children[parent] = append(children[parent], pid)
			}
		}
	}
	all := slices.Concat(children[t.supervisor], t.children())
	for i := 0; i < len(all); i++ {
		all = append(all, children[all[i]]...)
		if listsChildren() {
			for _, thread := range threads(all[i]) {
				all = append(all, readInts(thread+"/children")...)
			}
		}
	}
	return all
}

// children are those of the supervisor's first thread, which starts each command and is given
// every orphan.
func (t tree) children() []int {
	return readInts(fmt.Sprintf("/proc/%d/task/%[1]d/children", t.supervisor))
}

func (t tree) signal(signal syscall.Signal) {
	members := t.members()
	t.signalAmong(members, members, signal)
}

// terminateRest sends SIGTERM to the members that are not in signalled, and adds them. It spares
// those below a member that was signalled before, which may have started them to help it stop.
func (t tree) terminateRest(signalled map[int]bool) {
	members, spared := t.members(), maps.Clone(signalled)
	var rest []int
	for _, pid := range members {
		if spared[pid] = spared[pid] || spared[parentOf(pid)]; !spared[pid] {
			rest = append(rest, pid)
		}
	}
	for _, pid := range t.signalAmong(members, rest, syscall.SIGTERM) {
		signalled[pid] = true
	}
}

func (t tree) signalAmong(members, chosen []int, signal syscall.Signal) (reached []int) {
	for _, pid := range chosen {
		// The handle names one process for good, so the id cannot pass to a stranger
		// between the check and the signal.
		process, err := os.FindProcess(pid)
		if err != nil {
			continue
		}
		if parent := parentOf(pid); parent == t.supervisor || slices.Contains(members, parent) {
			_ = process.Signal(signal) // It fails only if the process is gone.
			reached = append(reached, pid)
		}
		_ = process.Release()
	}
	return reached
}

// killLeftovers has nothing to do where the supervisor outlives all its descendants.
func (tree) killLeftovers() (found bool) { return false }

func (t tree) threads() (all []string) {
	for _, pid := range t.members() {
		all = append(all, threads(pid)...)
	}
	return all
}

// stopped reports whether every thread has stopped, or is gone.
func (t tree) stopped() bool {
	return !slices.ContainsFunc(t.threads(), func(thread string) bool {
		state, _ := procState(thread)
		return strings.IndexByte("TtZX", state) < 0
	})
}

// openDeleted lists the deleted files below dir that any member has open.
func (t tree) openDeleted(dir string) []string {
	var held []string
	for _, pid := range t.members() {
		descriptors := fmt.Sprintf("/proc/%d/fd/", pid)
		for _, name := range dirNames(descriptors) {
			target, _ := os.Readlink(descriptors + name)
			if path, deleted := strings.CutSuffix(target, " (deleted)"); deleted && strings.HasPrefix(path, dir+"/") && !isLinked(descriptors+name) {
				held = append(held, path[len(dir)+1:])
			}
		}
	}
	slices.Sort(held)
	return slices.Compact(held)
}

// isLinked asks the file itself. The kernel also calls a path deleted when FUSE has only made it
// forget the name. The answer comes from its cache, since a mount may be frozen.
func isLinked(descriptor string) bool {
	var status unix.Statx_t
	return unix.Statx(unix.AT_FDCWD, descriptor, unix.AT_STATX_DONT_SYNC, unix.STATX_NLINK, &status) == nil && status.Nlink > 0
}

// loadedFiles gives each process's executable and libraries, and its arguments, of which one
// may be its script.
func (t tree) loadedFiles() (paths []string) {
	for _, pid := range t.members() {
		// A process that has just ended has neither.
		arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		mappings, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
		paths = append(paths, strings.Split(string(arguments), "\x00")...)
		for line := range strings.Lines(string(mappings)) {
			if fields, path, ok := strings.Cut(line, " /"); ok && strings.Contains(fields, "xp ") {
				paths = append(paths, "/"+strings.TrimSuffix(path, "\n"))
			}
		}
	}
	return paths
}
