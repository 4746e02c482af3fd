//go:build !linux

package process

import "syscall"

func askForNamespaces(*syscall.SysProcAttr) error            { return ErrNoNamespace }
func askForIsolation(*syscall.SysProcAttr, *Isolation) error { return ErrNoNamespace }
func isolationRemedy() string                                { return "it takes Linux" }
func enterNamespaces(SupervisorOptions, *report) error       { return nil }
func (tree) outerID(int) int                                 { return 0 }

// RestartInNamespace needs Linux.
func RestartInNamespace() error { return ErrNoNamespace }
