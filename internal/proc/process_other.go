//go:build !linux

package proc

import "syscall"

func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// Without /proc there is no looking into a process: a pause is taken on trust,
// and its descriptors go unchecked.

func stopped(int) bool                    { return true }
func deletedAndOpen(int, string) []string { return nil }
