// Package sim is the in-process world: a simulated disk, a virtual clock and a
// subject that moves only when it is stepped. The same choices give the same
// history, byte for byte, which is what lets a sweep reach every crash state by
// playing a scenario again with other choices.
//
// It runs Go subjects of any kind, which must start no goroutines and use only their
// [subject.Env]. One that does not repeat itself makes its runs invalid.
//
// Its names may change from one release to the next.
package sim

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

const (
	logsDir  = "/logs"
	stateDir = "/state"
	// subjectInodes keeps the subject's files off the numbers that a scenario reuses.
	subjectInodes = 512
	// patience is virtual, so it can outlast any backoff or idle timer for free.
	patience = 5 * time.Minute
)

var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// A Case is one scenario for one subject.
type Case struct {
	Script  *script.Script
	Subject *subject.Subject
	Profile faults.Profile
	Corpus  [][]byte
	// Goroutines runs concurrent clients for real. Such a run cannot be repeated.
	Goroutines bool
	// rehearsal has every start fail, whatever the kind.
	rehearsal bool
}

// A Run is one playing of a case.
type Run struct {
	verdict.Run
	// Panic is the first of the subject's, or nil.
	Panic *Panic
	// calls counts the mutating calls to the disk.
	calls int
	crashes
}

// Play runs the case once, with decisions from source.
func (c Case) Play(ctx context.Context, source faults.Source) (*Run, error) {
	return c.playIn(ctx, source, crashes{}, nil)
}

// Rehearse plays a script with a subject that never starts, and reports a step that cannot apply.
func Rehearse(s *script.Script) error {
	nobody := &subject.Subject{Claims: spec.Claims{Delivery: spec.ExactlyOnceDelivery, PowerLoss: true, ReadsInPlace: true}}
	_, err := Case{Script: s, Subject: nobody, rehearsal: true}.Play(context.Background(), faults.Benign())
	return err
}

// playIn records the history in buffer, if it fits.
func (c Case) playIn(ctx context.Context, source faults.Source, watch crashes, buffer history.History) (*Run, error) {
	w := &world{ctx: ctx, Case: c, choices: faults.NewChoices(source), crashes: watch}
	claims := c.Script.Claims(c.Subject.Claims)
	w.recorder = play.NewRecorder(claims, func() time.Duration { return w.elapsed })
	w.recorder.Reuse(buffer)
	w.disk = faults.New(faults.Options{Profile: c.Profile, Choices: w.choices, Now: w.now})
	w.files = w.disk.Process(faults.ProcessOptions{Exempt: true})
	if err := errors.Join(w.files.Mkdir(logsDir, 0o755), w.files.Mkdir(stateDir, 0o755)); err != nil {
		return nil, fmt.Errorf("preparing the simulated disk: %w", err)
	}
	w.disk.Sync()
	has := play.World{Host: w, Machine: w, Race: w.race, HostShipper: w.hostShipper, HostStore: w.hostStore}
	run, err := play.Play(kinds.Of(c.Script), c.Script, has, play.Inputs{Recorder: w.recorder, Choices: w.choices, Corpus: c.Corpus, Goroutines: c.Goroutines})
	choices := w.choices.Made()
	return &Run{
		Run:   verdict.Run{Run: run, Claims: claims, Choices: choices, Crashes: w.made, Size: len(choices)},
		Panic: w.panic, calls: w.disk.Calls(), crashes: w.crashes,
	}, err
}

type world struct {
	ctx context.Context
	Case
	choices  *faults.Choices
	recorder *play.Recorder
	disk     *faults.Disk
	files    *faults.FS
	elapsed  time.Duration
	// mu guards the crashing of a store whose clients are goroutines.
	mu sync.Mutex

	host host
	// process is nil while the subject is down, and opened also while it starts.
	process *faults.FS
	opened  io.Closer
	// wanted is true from Start until it is brought down, so that a failed start is tried again.
	wanted bool
	setup  spec.Setup
	starts uint64
	panic  *Panic
	// replaced are the targets of its renames.
	replaced []string

	// racer is to run once the subject has made raceAfter more calls.
	racer     func()
	raceAfter int

	crashes
}

// A host runs the subject in the way that its workload has asked for.
type host interface {
	// open runs the subject's own code to start it.
	open(subject.Env, *faults.FS) (io.Closer, error)
	advance(play.Span) error
	// report notes an error of a living subject.
	report(error)
	// idleBetweenSteps reports whether the subject has finished recovering by the next step.
	idleBetweenSteps() bool
}

func (w *world) race(calls int, act func()) { w.raceAfter, w.racer = calls, act }

func (w *world) beforeAnyCall(faults.Call) {
	if w.racer == nil {
		return
	}
	if w.raceAfter--; w.raceAfter < 0 {
		act := w.racer
		w.racer = nil
		act()
	}
}

func (w *world) now() time.Time     { return epoch.Add(w.elapsed) }
func (w *world) Files() play.Files  { return w.files }
func (w *world) Logs() string       { return logsDir }
func (w *world) State() string      { return stateDir }
func (w *world) Disk() *faults.Disk { return w.disk }
func (w *world) Pace() play.Pace {
	c := &w.Subject.Claims
	longest := patience + 2*c.Scan() + c.Startup + c.RetryInterval
	return play.Pace{Scan: c.Scan() + c.Startup, Patience: longest, Release: longest + c.RotateGrace}
}

func (w *world) Start(setup spec.Setup) error {
	w.setup, w.wanted = setup, true
	w.launch()
	return nil
}

var errRehearsal = errors.New("a rehearsal has no subject")

func (w *world) launch() {
	w.starts++
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], w.starts)
	process := w.disk.Process(faults.ProcessOptions{Before: w.beforeCall, BeforeAny: w.beforeAnyCall, AfterRead: w.limitHoles(), FirstInode: subjectInodes})
	w.process = process
	env := subject.Env{FS: process, Logs: logsDir, State: stateDir, Now: w.now, Rand: rand.NewChaCha8(seed)}
	var opened io.Closer
	err := w.callAndReport(func() (err error) {
		if w.rehearsal {
			return errRehearsal
		}
		opened, err = w.host.open(env, process)
		return err
	})
	if err != nil {
		w.exit()
	} else if w.process != nil {
		w.opened = opened
	}
}

// limitHoles ends a life that reads through a huge hole, before what it keeps can exhaust the
// machine. No scenario writes that much, so only a hole makes a file so large.
func (w *world) limitHoles() func(n int, size int64) {
	read := 0
	return func(n int, size int64) {
		if size <= script.MaxBytes {
			return
		}
		if read += n; read > script.MaxBytes {
			w.die("it was ended for reading through a huge hole")
		}
	}
}

// callAndReport runs code of the subject's whose errors no client hears.
func (w *world) callAndReport(code func() error) error {
	err := w.call(code)
	if err != nil && w.process != nil {
		w.host.report(err)
	}
	return err
}

func (w *world) Advance(span play.Span) error { return w.host.advance(span) }

func (w *world) die(how string) {
	w.recorder.Record(history.Event{Kind: history.Died, Text: how})
	w.wanted = false
	w.exit()
}

// exit fences the subject's process: nothing that it does from now on has effect.
func (w *world) exit() {
	if w.process != nil {
		w.process.Kill()
	}
	w.process, w.opened = nil, nil
}

func (w *world) Stop() {
	if w.opened != nil {
		_ = w.callAndReport(w.opened.Close) // It is in the history.
	}
	w.wanted = false
	w.exit()
}

func (w *world) Finish() {
	w.finished = true
	w.Stop()
}
