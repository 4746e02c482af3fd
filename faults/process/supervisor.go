package process

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

// A supervisor is a copy of the running binary that stands between the caller and a
// program. It adopts every orphan below it, so all that the program starts stays
// its descendant, even after setsid. That is how the caller finds those processes,
// and its proof that they are its own to end. If the caller dies, the supervisor ends
// them and removes the command's directory.
//
// It reads one [Command] from the control pipe and answers on the reports pipe with
// a [startReport] and, later, an [Exit]. It ends once it has no descendant left.
const (
	supervisorName = "shipwreck-supervisor"
	controlFD      = 3
	reportsFD      = 4
	// syncsFD is a socket on which it asks for the mounted disk to be synced.
	syncsFD = 5
)

// Any binary that can start a command must be able to be a supervisor, a user's test
// included, so this cannot wait for main.
func init() {
	if len(os.Args) == 1 && os.Args[0] == supervisorName {
		if err := supervise(); err != nil {
			fmt.Fprintln(os.Stderr, supervisorName+":", err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// A startReport says whether the program could be started.
type startReport struct {
	PID int
	Err string
	// SyncsUnseen says that calls of sync and syncfs will go unseen.
	SyncsUnseen bool
}

// An Exit is how a program's leader ended.
type Exit struct {
	// Status is for people to read, such as "exit status 3" or "signal: killed".
	Status string
	// OK says that it exited with status 0.
	OK bool
	// Killed says that SIGKILL ended it or its supervisor, as when a machine is short of memory.
	Killed bool
	// Survivors says that processes which it had started were still running.
	Survivors bool
}

func supervise() error {
	// The program's parent-death signal is tied to the thread that starts it.
	runtime.LockOSThread()
	syscall.CloseOnExec(controlFD)
	syscall.CloseOnExec(reportsFD)
	control, reports := os.NewFile(controlFD, "control"), gob.NewEncoder(os.NewFile(reportsFD, "reports"))
	// Caught and not ignored, since the program would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	var command Command
	if err := errors.Join(adoptOrphans(), gob.NewDecoder(control).Decode(&command)); err != nil {
		return err
	}
	syncsUnseen := false
	if command.Mount != "" {
		syscall.CloseOnExec(syncsFD)
		syncsUnseen = relaySyncs(command.Mount, os.NewFile(syncsFD, "syncs")) != nil
	}
	pid, err := syscall.ForkExec(command.Path, command.Args, &syscall.ProcAttr{
		Dir: command.Dir, Env: command.Env, Files: []uintptr{0, 1, 2}, Sys: processAttributes(),
	})
	if err != nil {
		return reports.Encode(startReport{Err: fmt.Sprintf("%s: %v", command.Path, err)})
	}
	// If a report cannot be sent the caller is gone, which the control pipe shows too.
	_ = reports.Encode(startReport{PID: pid, SyncsUnseen: syncsUnseen})
	t := tree{supervisor: os.Getpid(), leader: pid}
	var abandoned atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, control)
		for abandoned.Store(true); ; time.Sleep(10 * time.Millisecond) {
			t.signal(syscall.SIGKILL)
		}
	}()
	for {
		var status syscall.WaitStatus
		reaped, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			break
		}
		if reaped == pid && reports.Encode(exitOf(status, len(t.members()) > 0)) != nil {
			abandoned.Store(true)
		}
	}
	if t.killLeftovers(); !abandoned.Load() {
		return nil
	}
	// A mount in the directory is being taken away at the same time.
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if err := RemoveAll(command.Dir); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func exitOf(status syscall.WaitStatus, survivors bool) Exit {
	if status.Signaled() {
		return Exit{Status: "signal: " + status.Signal().String(), Killed: status.Signal() == syscall.SIGKILL, Survivors: survivors}
	}
	return Exit{Status: fmt.Sprintf("exit status %d", status.ExitStatus()), OK: status == 0, Survivors: survivors}
}

// A tree is a process tree: a program's leader, and all else below its supervisor.
type tree struct{ supervisor, leader int }
