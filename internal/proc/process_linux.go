package proc

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// processAttributes gives the child a process group, and ends it with the harness.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// stopped reports whether every thread of a process has stopped, or is gone.
func stopped(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	return !slices.ContainsFunc(threads, func(path string) bool {
		stat, err := os.ReadFile(path)
		// The state follows the name, which is in parentheses and may hold anything.
		return err == nil && !bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" T"))
	})
}

// deletedAndOpen lists the deleted files below dir that a process has open.
func deletedAndOpen(pid int, dir string) []string {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	var held []string
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		if path, deleted := strings.CutSuffix(target, " (deleted)"); deleted && strings.HasPrefix(path, dir+"/") {
			held = append(held, path[len(dir)+1:])
		}
	}
	return held
}
