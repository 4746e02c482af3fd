//go:build !linux

package process

import "syscall"

func askForNamespaces(*syscall.SysProcAttr) error { return ErrNoNamespace }
func isolate(SupervisorOptions, *report) error    { return nil }

// RestartInNamespace needs Linux.
func RestartInNamespace() error { return ErrNoNamespace }
