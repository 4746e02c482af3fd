package program

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds/shipper"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// stopPatience is how long a program may take to obey SIGTERM.
const stopPatience = 10 * time.Second

// longestGrace is the most that a case waits for a rotated file to be let go.
const longestGrace = 10 * time.Second

// A program may deliver each line this many times over, and spareDeliveries more.
const (
	deliveriesPerLine = 8
	spareDeliveries   = 500_000
)

// stderrFlood is more than any program has to say about a few lines.
const stderrFlood = 8 << 20

// A shipperWorld belongs to the interpreter's goroutine, but for the fields that say otherwise.
type shipperWorld struct {
	world
	reproducer *reproducer
	sink       sink.Receiver
	clock      process.FairClock
	progress   progress
	// points is nil unless the run is recorded.
	points *pointRecorder
	// unwrapper is nil unless the program is a pipeline.
	unwrapper *unwrapper
	// isolated runs the program in place of the world's supervisor, if it is set. The sink reads it
	// too. bootDue says that what it shows is out of date.
	isolated atomic.Pointer[process.Supervisor]
	bootDue  bool

	// mu is held to change child, and by the sink to read it and to freeze it.
	mu         sync.Mutex
	child      *process.Process
	freezeWhen func() bool
	frozen     bool
	// The sink sets these, and then sends on wake.
	killedInDelivery, canaryArrived, sinkFaulted, sinkFlooded atomic.Bool
	deliveriesLeft                                            atomic.Int64

	// startupLeft is the startup of a start that no wait has allowed for yet.
	startupLeft time.Duration
	// hangs counts the connections that the sink was told to leave silent.
	hangs int

	// idle lasts while a wait has nothing to look for but what wakes it.
	idle           bool
	paused, gaveUp bool
	readyAt        time.Time
	backoff        time.Duration
	armed          []*sinkfault.Injection
	canaries       atomic.Int64
	unfinished     unfinished
	supervision
	signals signalling
	said    said
	// lifePeak is the most memory that the child had taken by measuredAt.
	lifePeak   atomic.Int64
	measuredAt time.Time
}

func (w *shipperWorld) Files() play.Files {
	if w.machine != nil {
		return recordedFiles{w.machine.Files(), w.reproducer}
	}
	return recordedFiles{realFiles{}, w.reproducer}
}

func (w *shipperWorld) Announce(step string) {
	w.reproducer.comment(step)
	w.timeUnfinished()
	w.points.betweenSteps()
}

func (w *shipperWorld) Start(setup spec.Setup) error {
	if err := w.boot(); err != nil {
		return err
	}
	launch, err := w.prepare(setup)
	if err != nil {
		return cannotStart(err)
	}
	w.exitedAt, w.faultFired = time.Time{}, false
	if setup.Descriptors > 0 {
		w.reproducer.ask(fmt.Sprint("start the shipper, after ulimit -n ", setup.Descriptors))
	} else {
		w.reproducer.ask("start the shipper")
	}
	w.canaryArrived.Store(false)
	w.progress.restart()
	// It may send everything again at each start.
	w.deliveriesLeft.Add(int64(shipper.Bulk(w.Script)))
	w.points.begin()
	readOutput := w.points.watching(w.sink.Output)
	if w.Subject.Program.Sink != "stdout" {
		stdout := io.MultiWriter(&w.stderr, w.said.stream())
		readOutput = func(r io.Reader) { _, _ = io.Copy(stdout, r) }
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	options := process.Options{ReadStdout: readOutput, Stderr: io.MultiWriter(&w.stderr, w.said.stream()), Disk: w.machine}
	if w.observer != nil {
		options.Observe = w.observer.observe
	}
	if w.child, err = cmp.Or(w.isolated.Load(), w.supervisor).Start(launch.Command, options); err != nil {
		return cannotStart(err)
	}
	go w.notifyAtExit(w.child)
	w.clock.LastRead = time.Now()
	w.readyAt, w.startupLeft = w.clock.LastRead.Add(w.Subject.Claims.Startup), w.Subject.Claims.Startup
	return nil
}

func (w *shipperWorld) notifyAtExit(c *process.Process) {
	<-c.LeaderDone()
	w.notify()
	<-c.Done()
	w.notify()
}

func (w *shipperWorld) Stop() {
	if !w.terminate() {
		// It had to be killed, so what follows is judged as a crash.
		w.pending = max(w.pending, play.Kill)
	}
}

func (w *shipperWorld) Finish() {
	if w.machine != nil {
		w.machine.Disarm()
	}
	w.terminate()
}

func (w *shipperWorld) terminate() (obeyed bool) {
	w.awaitSignalled()
	w.measureMemory(w.child)
	if w.noticeDeath(); w.child == nil {
		w.exitedAt = time.Time{}
		return true
	}
	w.reproducer.ask("stop the shipper with SIGTERM")
	c := w.child
	if w.Control {
		w.run.Loaded = c.LoadedFiles(w.workDir.dir)
	}
	w.points.begin()
	c.Terminate()
	w.Thaw()
	insisted := w.terminateAgain()
	// An interruption is reported when the play ends.
	obeyed, _ = w.await(stopPatience, true, func() (bool, error) {
		return closed(c.Done()) || w.flooding() != nil || w.crashDue(), nil
	})
	if !obeyed {
		w.run.Process.KilledAfter = stopPatience
	}
	if flood := w.flooding(); flood != nil {
		w.die(*flood)
	}
	w.reap()
	return obeyed && !insisted
}

func (w *shipperWorld) Kill() {
	w.noticeDeath()
	w.reproducer.ask("kill the shipper with SIGKILL")
	w.reap()
	w.pending = max(w.pending, play.Kill)
}

func (w *shipperWorld) PowerLoss() {
	w.noticeDeath()
	w.machine.BeginCrash(play.PowerLoss, verdict.AtStep)
	w.reap()
}

func (w *shipperWorld) Between() { w.noticeDeath() }

// reap ends whatever is left of the program, and takes in all that it had sent.
func (w *shipperWorld) reap() {
	kill := func() {}
	if w.exitedAt = (time.Time{}); w.child != nil {
		kill = w.child.Close
	} else if !w.crashDue() {
		return
	}
	w.measureMemory(w.child)
	w.watch.stop()
	defer w.watch.run()
	if w.machine != nil {
		switch w.finishCrash(kill) {
		case play.PowerLoss:
			w.bootDue = true
			w.reproducer.ask("cut the power, and kill the shipper")
		case play.Kill:
			w.reproducer.ask("kill the shipper with SIGKILL, at that call to the disk")
		case play.NoCrash:
		}
	} else {
		kill()
	}
	w.sink.Flush()
	w.mu.Lock()
	w.child, w.freezeWhen, w.frozen, w.paused = nil, nil, false, false
	w.mu.Unlock()
	w.signals, w.run.Process.PeakMemory = signalling{}, max(w.run.Process.PeakMemory, w.lifePeak.Swap(0))
	w.noteReport()
	if w.killedInDelivery.Swap(false) {
		w.reproducer.ask("kill the shipper with SIGKILL, in the middle of a delivery")
		w.pending = max(w.pending, play.Kill)
	}
}

func (w *shipperWorld) flooding() *verdict.Death {
	switch {
	case w.overfull() || w.sinkFlooded.Load():
		return &verdict.Death{Cause: verdict.FloodedSink}
	case w.Control && w.stderr.size() > stderrFlood:
		return &verdict.Death{Cause: verdict.FloodedStderr}
	default:
		return w.overMemory()
	}
}

// noticeDeath records a child that has ended by itself, or ends one that floods or grows too large.
func (w *shipperWorld) noticeDeath() {
	if w.child == nil {
		return
	}
	// A kill in a delivery is marked before it is done, so the exit has to be read first.
	exit, exited := w.child.LeaderExit()
	switch flood := w.flooding(); {
	case w.killedInDelivery.Load() || w.crashDue():
		w.reap()
	case flood != nil:
		w.die(*flood)
	case w.endedBySignal():
		w.reap()
		w.reproducer.comment("here the signal ended the shipper")
		w.pending = max(w.pending, play.Kill)
	case exited && exit.OK && exit.Survivors:
		w.die(verdict.Death{Cause: verdict.Daemonised, Status: exit.Status})
	case exited && (w.excusesExit() || w.stateWasDamaged()):
		w.exitAfterDiskError(exit.Status)
	case exited && exit.Killed:
		w.die(verdict.Death{Cause: verdict.KilledFromOutside, Status: exit.Status})
	case exited:
		w.die(verdict.Death{Cause: verdict.Exited, Status: exit.Status})
	}
}

// deaths are the texts of the events for those that an exit status does not tell.
var deaths = map[verdict.DeathCause]string{
	verdict.Daemonised: "it went into the background", verdict.FloodedSink: "it flooded the sink", verdict.FloodedStderr: "it flooded standard error",
}

func (w *shipperWorld) die(death verdict.Death) {
	w.reap()
	if w.run.Process.Death == nil {
		w.run.Process.Death = &death
	}
	how := cmp.Or(deaths[death.Cause], death.Status)
	if death.Cause == verdict.TookTooMuchMemory {
		how = "it took more than " + death.Status + " of memory"
	}
	w.reproducer.comment("here the shipper died: " + how)
	w.recorder.Record(history.Event{Kind: history.Died, Text: how})
}

func (w *shipperWorld) Pause(paused bool) {
	w.noticeDeath()
	if w.paused = paused && (w.child != nil || !w.exitedAt.IsZero()); w.child == nil {
		return
	}
	if !paused {
		w.reproducer.ask("let the shipper go on, with SIGCONT")
		w.child.Signal(syscall.SIGCONT)
		w.clock.LastRead = time.Now()
		return
	}
	w.reproducer.ask("hold the shipper still, with SIGSTOP")
	// A thread that waits for a frozen disk cannot halt, and is about to be killed.
	if !w.child.Pause(w.crashDue) {
		w.run.Invalid = &verdict.Reason{Code: verdict.NotPaused}
	}
}

func (w *shipperWorld) Held() []string {
	p := w.Subject.Pipeline()
	switch {
	case w.child == nil || !ChecksRelease(w.Subject):
		return nil
	case !p.HasLogs():
		return w.child.OpenDeleted(w.workDir.Logs)
	}
	// Its own files may lie among the logs.
	return slices.DeleteFunc(w.child.OpenDeleted(""), func(name string) bool {
		holds := func(dir string) bool { return within("/"+name, dir) }
		return !slices.ContainsFunc(logDirs(p), holds) || slices.ContainsFunc(p.State, holds)
	})
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
