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
	"time"

	"golang.org/x/sys/unix"
)

// Inspectable says that descriptors and scheduling can be looked into.
// seesProcesses says that this system shows the descriptors and threads of a process.
const Inspectable = true

// OwnBinary stays good when the file is replaced during a run.
func OwnBinary() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// processAttributes gives the program a process group, and ends it with its keeper.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// Anything under /proc may vanish while it is read, and then counts as gone.

func entries(dir string) []string {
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
	names := entries(dir)
	for i := range names {
		names[i] = dir + names[i]
	}
	return names
}

func numbers(path string) (all []int) {
	text, _ := os.ReadFile(path)
	for word := range strings.FieldsSeq(string(text)) {
		n, _ := strconv.Atoi(word)
		all = append(all, n)
	}
	return all
}

// status reads the state and the parent of a process or a thread.
func status(dir string) (state byte, parent int) {
	stat, _ := os.ReadFile(dir + "/stat")
	// They follow the name, which is in parentheses and may hold anything.
	words := bytes.SplitN(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" "), 4)
	if len(words) < 4 || len(words[1]) == 0 {
		return 'X', 0
	}
	parent, _ = strconv.Atoi(string(words[2]))
	return words[1][0], parent
}

func parentOf(pid int) int {
	_, parent := status("/proc/" + strconv.Itoa(pid))
	return parent
}

var listsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

// members lists the keeper's descendants, parents first.
func (f family) members() []int {
	children := map[int][]int{}
	if !listsChildren() {
		for _, name := range entries("/proc") {
			if pid, err := strconv.Atoi(name); err == nil {
				parent := parentOf(pid)
				children[parent] = append(children[parent], pid)
			}
		}
	}
	all := []int{f.keeper}
	for i := 0; i < len(all); i++ {
		all = append(all, children[all[i]]...)
		if listsChildren() {
			for _, thread := range threads(all[i]) {
				all = append(all, numbers(thread+"/children")...)
			}
		}
	}
	return all[1:]
}

func (f family) signal(signal syscall.Signal) {
	members := f.members()
	f.signalAmong(members, members, signal)
}

// askRest sends SIGTERM to the members that are not in asked, and adds them. It spares
// those below a member that was asked before, which may have started them to help it stop.
func (f family) askRest(asked map[int]bool) {
	members, spared := f.members(), maps.Clone(asked)
	var rest []int
	for _, pid := range members {
		if spared[pid] = spared[pid] || spared[parentOf(pid)]; !spared[pid] {
			rest = append(rest, pid)
		}
	}
	for _, pid := range f.signalAmong(members, rest, syscall.SIGTERM) {
		asked[pid] = true
	}
}

func (f family) signalAmong(members, chosen []int, signal syscall.Signal) (reached []int) {
	for _, pid := range chosen {
		// The handle names one process for good, so the id cannot pass to a stranger
		// between the check and the signal.
		process, err := os.FindProcess(pid)
		if err != nil {
			continue
		}
		if parent := parentOf(pid); parent == f.keeper || slices.Contains(members, parent) {
			_ = process.Signal(signal) // It fails only if the process is gone.
			reached = append(reached, pid)
		}
		_ = process.Release()
	}
	return reached
}

// dismiss has nothing to do where the keeper outlives all its descendants.
func (family) dismiss() {}

func (f family) threads() (all []string) {
	for _, pid := range f.members() {
		all = append(all, threads(pid)...)
	}
	return all
}

// stopped reports whether every thread has stopped, or is gone.
func (f family) stopped() bool {
	return !slices.ContainsFunc(f.threads(), func(thread string) bool {
		state, _ := status(thread)
		return strings.IndexByte("TtZX", state) < 0
	})
}

// deletedAndOpen lists the deleted files below dir that any member has open.
func (f family) deletedAndOpen(dir string) []string {
	var held []string
	for _, pid := range f.members() {
		descriptors := fmt.Sprintf("/proc/%d/fd/", pid)
		for _, name := range entries(descriptors) {
			target, _ := os.Readlink(descriptors + name)
			if path, deleted := strings.CutSuffix(target, " (deleted)"); deleted && strings.HasPrefix(path, dir+"/") {
				held = append(held, path[len(dir)+1:])
			}
		}
	}
	slices.Sort(held)
	return slices.Compact(held)
}

// loaded gives each process's executable and libraries, and its arguments, of which one
// may be its script.
func (f family) loaded() (words []string) {
	for _, pid := range f.members() {
		// A process that has just ended has neither.
		arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		mappings, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
		words = append(words, strings.Split(string(arguments), "\x00")...)
		for line := range strings.Lines(string(mappings)) {
			if fields, path, ok := strings.Cut(line, " /"); ok && strings.Contains(fields, "xp ") {
				words = append(words, "/"+strings.TrimSuffix(path, "\n"))
			}
		}
	}
	return words
}

// waitsForTheMount tells a thread that waits for the harness to answer a call. It
// sleeps as an idle one does.
func waitsForTheMount(thread string) bool {
	where, _ := os.ReadFile(thread + "/wchan")
	return string(where) == "request_wait_answer"
}

// schedule reads how each thread has fared with the scheduler.
func (f family) schedule(mounted bool) map[string]scheduling {
	all := map[string]scheduling{}
	for _, thread := range f.threads() {
		state, _ := status(thread)
		s := scheduling{wanting: state == 'R' || state == 'D', served: mounted && waitsForTheMount(thread)}
		if n := numbers(thread + "/schedstat"); len(n) >= 2 {
			s.ran, s.queued = time.Duration(n[0]), time.Duration(n[1])
		}
		all[thread] = s
	}
	return all
}
