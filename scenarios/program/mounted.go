package program

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/verdict"

	"github.com/shipwreck/shipwreck/scenarios/play"
)

// mount moves the work directory's logs and state onto a simulated disk. From then on this
// process must reach them only through the machine's Files.
func (f *workDir) mount(plan machine.Plan, notify func()) (_ *machine.Machine, err error) {
	dir := filepath.Join(f.dir, "disk")
	if err := errors.Join(os.Remove(f.Logs), os.Remove(f.State), os.Mkdir(dir, 0o755)); err != nil {
		return nil, fmt.Errorf("preparing the mount point: %w", err)
	}
	f.Logs, f.State = filepath.Join(dir, "logs"), filepath.Join(dir, "state")
	f.disk = dir
	f.machine, err = machine.New(dir, plan, notify, f.Logs, f.State)
	return f.machine, err
}

// offTheMount lists the first few files with data that the program has left beside the mount.
func (f *workDir) offTheMount() (names []string) {
	const few = 3
	_ = filepath.WalkDir(f.dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case len(names) == few:
			return fs.SkipAll
		case path == f.disk:
			return fs.SkipDir
		case err == nil && entry.Type().IsRegular() && path != f.Config && !strings.HasPrefix(path, f.SinkFile):
			if info, err := entry.Info(); err == nil && info.Size() > 0 {
				names = append(names, strings.TrimPrefix(path, f.dir+"/"))
			}
		}
		return nil // What cannot be read is left out.
	})
	return names
}

// A mounted world is one that has a machine.
type mounted struct{ *shipperWorld }

func (w mounted) Disk() *faults.Disk        { return w.machine.Disk() }
func (w mounted) State() string             { return w.workDir.State }
func (w mounted) OnDisk(path string) string { return w.machine.OnDisk(path) }
func (w mounted) NewDevice() error          { return w.machine.NewDevice() }
func (w mounted) Between()                  { w.noticeDeath() }

func (w mounted) PowerLoss() {
	w.noticeDeath()
	w.machine.BeginCrash(play.PowerLoss, verdict.AtStep)
	w.reap()
}

// armOnMount is Arm for a world that has a machine.
func (w *shipperWorld) armOnMount(crash play.Crash, moment string) func() bool {
	at, inDelivery := deliveryMoments[moment]
	if !inDelivery {
		return w.machine.Arm(crash, moment)
	}
	when := verdict.BeforeDelivery
	if at == sink.BeforeAck {
		when = verdict.BeforeAck
	}
	crashBegun := make(chan struct{})
	w.injector().Trap(at, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		// A delivery may outlive its sender. The kill keeps the program from seeing
		// the connection go, and the rest of the crash is the interpreter's to notice.
		if w.child != nil && !closed(w.child.LeaderDone()) && w.machine.BeginCrash(crash, when) {
			w.child.Signal(syscall.SIGKILL)
			close(crashBegun)
		}
	})
	return func() bool { return closed(crashBegun) }
}

// noteCrashBegun runs on the goroutine that has frozen the disk.
func (w *shipperWorld) noteCrashBegun() {
	w.watch.stop()
	w.notify()
}

// crashDue reports whether the program is frozen at the moment of a crash.
func (w *shipperWorld) crashDue() bool { return w.machine != nil && w.machine.Due() }

// finishCrash ends the program's life on the mount, with the crash that is due, if any.
func (w *shipperWorld) finishCrash(kill func()) {
	crash, err := w.machine.FinishCrash(kill)
	w.pending, w.failure = max(w.pending, crash), cmp.Or(w.failure, err)
	switch crash {
	case play.PowerLoss:
		w.reproducer.ask("cut the power, and kill the shipper")
	case play.Kill:
		w.reproducer.ask("kill the shipper with SIGKILL, at that call to the disk")
	case play.NoCrash:
	}
}
