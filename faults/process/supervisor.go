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

// A keeper is a copy of the running binary that stands between the harness and a
// program. It adopts every orphan below it, so all that the program starts stays
// its descendant, even after setsid. That is how the harness finds those processes,
// and its proof that they are its own to end. If the harness dies, the keeper ends
// them and removes the case's directory.
//
// It reads one [Command] from the orders pipe and answers on the news pipe with a
// birth and, later, an exit. It ends once it has no descendant left.
const (
	keeperName = "shipwreck-keeper"
	ordersFD   = 3
	newsFD     = 4
	// syncsFD is a socket on which it asks for the mounted disk to be synced.
	syncsFD = 5
)

// Any binary that can play a scenario must be able to be a keeper, a user's test
// included, so this cannot wait for main.
func init() {
	if len(os.Args) == 1 && os.Args[0] == keeperName {
		if err := keep(); err != nil {
			fmt.Fprintln(os.Stderr, keeperName+":", err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

type birth struct {
	PID int
	Err string
	// BlindToSyncs says that calls of sync and syncfs will go unseen.
	BlindToSyncs bool
}

// An Exit is how a program's first process ended.
type Exit struct {
	Status string
	OK     bool
	// Killed says that SIGKILL ended it or its supervisor, as when a machine is short of memory.
	Killed bool
	// Survivors says that processes which it had started were still running.
	Survivors bool
}

func keep() error {
	// The program's parent-death signal is tied to the thread that starts it.
	runtime.LockOSThread()
	syscall.CloseOnExec(ordersFD)
	syscall.CloseOnExec(newsFD)
	orders, news := os.NewFile(ordersFD, "orders"), gob.NewEncoder(os.NewFile(newsFD, "news"))
	// Caught and not ignored, since the program would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	var launch Command
	if err := errors.Join(adoptOrphans(), gob.NewDecoder(orders).Decode(&launch)); err != nil {
		return err
	}
	blind := false
	if launch.Mount != "" {
		syscall.CloseOnExec(syncsFD)
		blind = relaySyncs(launch.Mount, os.NewFile(syncsFD, "syncs")) != nil
	}
	pid, err := syscall.ForkExec(launch.Path, launch.Args, &syscall.ProcAttr{
		Dir: launch.Dir, Env: launch.Env, Files: []uintptr{0, 1, 2}, Sys: processAttributes(),
	})
	if err != nil {
		return news.Encode(birth{Err: fmt.Sprintf("%s: %v", launch.Path, err)})
	}
	// News that cannot be sent means that the harness is gone, which the orders show too.
	_ = news.Encode(birth{PID: pid, BlindToSyncs: blind})
	f := family{keeper: os.Getpid(), leader: pid}
	var abandoned atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, orders)
		for abandoned.Store(true); ; time.Sleep(10 * time.Millisecond) {
			f.signal(syscall.SIGKILL)
		}
	}()
	for {
		var status syscall.WaitStatus
		reaped, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			break
		}
		if reaped == pid && news.Encode(Exit{Status: describe(status), OK: status == 0, Killed: status.Signaled() && status.Signal() == syscall.SIGKILL, Survivors: len(f.members()) > 0}) != nil {
			abandoned.Store(true)
		}
	}
	if f.dismiss(); !abandoned.Load() {
		return nil
	}
	// A mount in the directory is being taken away at the same time.
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if err := RemoveAll(launch.Dir); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func describe(status syscall.WaitStatus) string {
	if status.Signaled() {
		return "signal: " + status.Signal().String()
	}
	return fmt.Sprintf("exit status %d", status.ExitStatus())
}

// A family is a program's first process and all that descend from it.
type family struct{ keeper, leader int }
