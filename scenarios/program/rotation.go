package program

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
	"golang.org/x/sys/unix"
)

// longestRotation bounds a pipeline's command, on the wall clock.
const longestRotation = time.Minute

// Rotate runs the command beside the shipper, where it sees the same files and can signal it.
func (w *shipperWorld) Rotate(meanwhile func() error) (failure string, err error) {
	// A copy and the truncation after it take about this long.
	const writeEvery = time.Millisecond
	command, err := w.rotateCommand()
	if owner := w.Subject.Pipeline().LogOwner; err == nil && owner != "" {
		err = giveTo(owner, w.workDir.Logs)
	}
	if err != nil {
		return "", unplayableError{fmt.Errorf("cannot run the command in rotate: %w", err)}
	}
	w.reproducer.ask("run your rotation, as you do in production")
	w.noticeDeath()
	var output excerpt
	var sent atomic.Int64
	child := w.child
	rotation, err := w.supervisor.Start(command, process.Options{Stderr: &output, Observe: func(call process.Call) {
		// The shipper is the only other process there.
		if child != nil && sent.Swap(int64(call.Signal)) != int64(call.Signal) {
			w.recorder.Record(history.Event{Kind: history.Signalled, Text: unix.SignalName(call.Signal) + ", by its rotation"})
		}
	}})
	if err != nil {
		return "", unplayableError{fmt.Errorf("cannot run the command in rotate: %w", err)}
	}
	ticker := time.NewTicker(writeEvery)
	defer ticker.Stop()
	for began := time.Now(); err == nil && !closed(rotation.LeaderDone()) && time.Since(began) < longestRotation; err = cmp.Or(err, w.ctx.Err()) {
		if <-ticker.C; time.Since(w.clock.LastRead) >= process.ClockTick && w.child != nil && !w.paused {
			w.readClock()
		}
		if meanwhile != nil && !closed(rotation.LeaderDone()) {
			err = meanwhile()
		}
	}
	exit, exited := rotation.LeaderExit()
	if rotation.Close(); sent.Load() != 0 {
		w.noteSignal(syscall.Signal(sent.Load()), func() bool { return closed(child.LeaderDone()) })
	}
	w.noticeDeath()
	switch {
	case err == nil && !exited:
		return "", unplayableError{fmt.Errorf("the command in rotate did not end within %s", longestRotation)}
	case !exit.OK:
		first, _, _ := strings.Cut(strings.TrimSpace(output.String()), "\n")
		return fmt.Sprintf("%s: %.200q", exit.Status, w.workDir.Secrets.Hide(first)), err
	default:
		return "", err
	}
}

// giveTo makes a tree as it would be if that user, or user:group, had written it.
func giveTo(owner, dir string) error {
	name, group, _ := strings.Cut(owner, ":")
	account, err := user.Lookup(name)
	if err == nil && group != "" {
		var found *user.Group
		if found, err = user.LookupGroup(group); err == nil {
			account.Gid = found.Gid
		}
	}
	if err == nil {
		// They are numbers on every system that has isolation.
		uid, _ := strconv.Atoi(account.Uid)
		gid, _ := strconv.Atoi(account.Gid)
		err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error { return cmp.Or(err, os.Lchown(path, uid, gid)) })
	}
	if err != nil {
		return fmt.Errorf("giving the logs to the log_owner %s, which takes root: %w", owner, err)
	}
	return nil
}

// rotateCommand leaves it to the isolation to find a bare name, which may be among the manifest's files.
func (w *shipperWorld) rotateCommand() (process.Command, error) {
	program := w.Subject.Program
	args, err := w.workDir.asSeen(program).Arguments(program.Pipeline.Rotate)
	if err != nil || len(args) == 0 {
		return process.Command{}, cmp.Or(err, errEmptyCommand)
	}
	if name := args[0]; filepath.Base(name) != name && !filepath.IsAbs(name) {
		args[0] = filepath.Join(filepath.Dir(program.Manifest), name)
	}
	l, err := w.workDir.render(program, program.Pipeline.Rotate, args[0])
	if err != nil {
		return process.Command{}, err
	}
	l.Descriptors = 0
	return w.isolated.Load().Inside(l.Command)
}

func (w *shipperWorld) Invalidate(reason *verdict.Reason) {
	w.run.Invalid = cmp.Or(w.run.Invalid, reason)
}
