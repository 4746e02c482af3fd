package loop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
)

// scratchVariable tells an isolated process where it may make volumes.
const scratchVariable = "SHIPWRECK_LOOP_SCRATCH"

// Isolate runs cmd in a private mount namespace, where it may call [New], and
// waits for it. The command gets SIGTERM if ctx ends or this process dies.
func Isolate(ctx context.Context, cmd *exec.Cmd) (err error) {
	scratch, err := os.MkdirTemp("", "shipwreck-loop-")
	if err != nil {
		return fmt.Errorf("making a directory for images: %w", err)
	}
	// The child's mounts are invisible here, so this only ever meets empty
	// directories.
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	cmd.Env = append(cmd.Environ(), scratchVariable+"="+scratch)
	// With CLONE_NEWNS, Go also makes every mount private before the exec.
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGTERM}
	// Pdeathsig fires when the starting thread ends, so that thread must last.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("entering a private mount namespace: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()
	return cmd.Wait()
}

// Isolated reports whether [Isolate] started this process.
func Isolated() bool { return os.Getenv(scratchVariable) != "" }

// scratchDir returns the directory for volumes. The variable alone could have
// been inherited, so it also asks the kernel whether the namespace is new.
func scratchDir() (string, error) {
	own, ownErr := os.Readlink("/proc/self/ns/mnt")
	parents, parentErr := os.Readlink("/proc/" + strconv.Itoa(os.Getppid()) + "/ns/mnt")
	if err := errors.Join(ownErr, parentErr); err != nil {
		return "", fmt.Errorf("refusing to mount, since this may be outside a private mount namespace: %w", err)
	}
	if !Isolated() || own == parents {
		return "", errors.New("refusing to mount outside a private mount namespace")
	}
	return os.Getenv(scratchVariable), nil
}
