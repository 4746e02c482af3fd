package process

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
)

var shells = []string{"sh", "ash", "bash", "busybox", "dash", "ksh", "mksh", "zsh"}

func (t tree) signalMain(signal syscall.Signal) (main int) {
	members := t.members()
	main = t.leader
	for pid := main; isShell(pid) && !handles(pid, signal); {
		children := slices.DeleteFunc(slices.Clone(members), func(member int) bool { return parentOf(member) != pid })
		if len(children) != 1 {
			break
		}
		if pid = children[0]; handles(pid, signal) {
			main = pid
		}
	}
	t.signalAmong(members, []int{main}, signal)
	return main
}

func isShell(pid int) bool {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return slices.Contains(shells, filepath.Base(path))
}

// handles reports whether a process catches the signal, or ignores it.
func handles(pid int, signal syscall.Signal) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return slices.ContainsFunc([]string{"SigCgt:\t", "SigIgn:\t"}, func(field string) bool {
		_, rest, _ := bytes.Cut(status, []byte(field))
		digits, _, _ := bytes.Cut(rest, []byte("\n"))
		set, _ := strconv.ParseUint(string(digits), 16, 64)
		return set>>(signal-1)&1 == 1
	})
}

func (t tree) runs(pid int) bool {
	state, _ := procState("/proc/" + strconv.Itoa(pid))
	return state != 'Z' && state != 'X'
}
