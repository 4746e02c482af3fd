// Package sim is the in-process world: a simulated disk, a virtual clock and a
// subject that moves only when it is stepped. The same choices give the same
// history, byte for byte, which is what lets a sweep reach every crash state by
// playing a scenario again with other choices.
//
// Its names may change from one release to the next.
package sim

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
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
}

// A Run is one playing of a case.
type Run struct {
	verdict.Run
	// calls counts the mutating calls to the disk.
	calls int
	// reached is the state that each crash came to.
	reached []crashState
	// points are some or all of the observed crash points.
	points   []point
	observed int
}

// Play runs the case once, with decisions from source.
func (c Case) Play(ctx context.Context, source faults.Source) (*Run, error) {
	return c.play(ctx, source, crashes{}, nil)
}

// play records the history in room, if it fits.
func (c Case) play(ctx context.Context, source faults.Source, watch crashes, room history.History) (*Run, error) {
	w := &world{ctx: ctx, Case: c, choices: faults.NewChoices(source), crashes: watch}
	claims := c.Script.Claims(c.Subject.Claims)
	w.recorder = script.NewRecorder(claims, func() time.Duration { return w.elapsed })
	w.recorder.Use(room)
	w.disk = faults.New(faults.Options{Profile: c.Profile, Choices: w.choices, Now: w.now})
	w.files = w.disk.Process(faults.ProcessOptions{Exempt: true})
	if err := errors.Join(w.files.Mkdir(logsDir, 0o755), w.files.Mkdir(stateDir, 0o755)); err != nil {
		return nil, fmt.Errorf("preparing the simulated disk: %w", err)
	}
	w.disk.Sync()
	run, err := script.Play(c.Script, w, script.Inputs{Recorder: w.recorder, Choices: w.choices, Corpus: c.Corpus, Goroutines: c.Goroutines})
	choices := w.choices.Made()
	return &Run{
		Run:   verdict.Run{Run: run, Claims: claims, Choices: choices, Crashes: w.made, Size: len(choices)},
		calls: w.disk.Calls(), reached: w.reached, points: w.points, observed: w.observed,
	}, err
}

type world struct {
	ctx context.Context
	Case
	choices  *faults.Choices
	recorder *script.Recorder
	disk     *faults.Disk
	files    *faults.FS
	elapsed  time.Duration
	// mu guards the crashing of a store whose clients are goroutines.
	mu sync.Mutex

	// process is nil while the subject is down. wanted is true from Start until it
	// is brought down, so that a failed start is tried again.
	process        *faults.FS
	shipper        subject.Shipper
	store          *store
	wanted, paused bool
	setup          spec.Setup
	starts         uint64
	lastReport     string
	// replaced are the targets of its renames.
	replaced []string

	// racer is to run once the subject has made raceAfter more calls.
	racer     func()
	raceAfter int

	crashes
	sinkState
}

func (w *world) Race(calls int, act func()) { w.raceAfter, w.racer = calls, act }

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

func (w *world) now() time.Time      { return epoch.Add(w.elapsed) }
func (w *world) Files() script.Files { return w.files }
func (w *world) Logs() string        { return logsDir }
func (w *world) State() string       { return stateDir }
func (w *world) Disk() *faults.Disk  { return w.disk }
func (w *world) Pause(paused bool)   { w.paused = paused }
func (w *world) Pace() script.Pace {
	c := &w.Subject.Claims
	longest := patience + 2*c.Scan() + c.Startup + c.RetryInterval
	return script.Pace{Scan: c.Scan() + c.Startup, Patience: longest, Release: longest + c.RotateGrace}
}

func (w *world) Held() []string {
	if w.process == nil {
		return nil
	}
	return w.process.OpenDeleted()
}

func (w *world) Start(setup spec.Setup) error {
	w.setup, w.wanted = setup, true
	w.open()
	return nil
}

func (w *world) open() {
	w.starts++
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], w.starts)
	process := w.disk.Process(faults.ProcessOptions{Before: w.beforeCall, BeforeAny: w.beforeAnyCall, FirstInode: subjectInodes})
	w.process = process
	env := subject.Env{FS: process, Logs: logsDir, State: stateDir, Now: w.now, Rand: rand.NewChaCha8(seed)}
	var shipper subject.Shipper
	var opened *store
	err := w.call(func() (err error) {
		if w.Script.IsStore() {
			opened, err = w.openStore(env, process)
		} else {
			shipper, err = w.Subject.OpenShipper(env, w.setup, sink{w, process})
		}
		return err
	})
	if w.report(err); err != nil {
		w.exit()
	} else if w.process != nil {
		w.shipper, w.store = shipper, opened
	}
}

// errPanicked stands for the result of a call that did not return.
var errPanicked = errors.New("the subject panicked")

// call runs the subject's code. A panic is the subject's death, not the harness's.
func (w *world) call(code func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			if err = errPanicked; w.process != nil {
				w.die(fmt.Sprint("panic: ", cause))
			}
		}
	}()
	return code()
}

func (w *world) die(how string) {
	w.recorder.Record(history.Event{Kind: history.Died, Text: how})
	w.wanted = false
	w.exit()
}

// report notes an error of a living subject, unless it is the last one again.
func (w *world) report(err error) {
	if err == nil || w.process == nil {
		return
	}
	if text := err.Error(); text != w.lastReport || w.Script.IsStore() {
		w.lastReport = text
		w.recorder.Record(history.Event{Kind: history.Reported, Text: text})
	}
}

// exit fences the subject's process: nothing that it does from now on has effect.
func (w *world) exit() {
	if w.process != nil {
		w.process.Kill()
	}
	w.process, w.shipper, w.store = nil, nil, nil
}

func (w *world) Stop() {
	switch {
	case w.shipper != nil:
		w.report(w.call(w.shipper.Close))
	case w.store != nil:
		w.report(w.call(w.store.close))
	}
	w.wanted = false
	w.exit()
}

func (w *world) Finish() {
	w.finished = true
	w.Stop()
}

func (w *world) step() (busy bool) {
	if w.paused || !w.wanted {
		return false
	}
	if w.shipper == nil {
		w.open()
	}
	shipper := w.shipper
	if shipper == nil {
		return false
	}
	w.report(w.call(func() (err error) {
		busy, err = shipper.Step()
		return err
	}))
	if w.process != nil && w.recorder.Flooded() {
		w.die("it flooded the sink")
	}
	if !busy && w.process != nil {
		w.recovering = false
	}
	return busy
}

// Advance steps the subject until it is idle, and only then moves the clock: by
// half a scan interval at first, and ever faster while nothing happens.
func (w *world) Advance(span script.Span) error {
	// spinLimit keeps a subject that is always busy from stopping the clock.
	const spinLimit = 1000
	if w.Script.IsStore() {
		if w.elapsed += span.For; w.store != nil {
			w.report(w.call(w.store.maintain))
		}
		return nil
	}
	scan, end := w.Subject.Claims.Scan(), w.elapsed+span.For
	quietSince, spins := w.elapsed, 0
	for {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		if span.Meanwhile != nil {
			if err := span.Meanwhile(); err != nil {
				return err
			}
		}
		delivered := w.deliveries
		busy := w.step()
		if w.pending != script.NoCrash || span.Until != nil && span.Until() {
			return nil
		}
		if w.deliveries > delivered {
			quietSince, spins = w.elapsed, 0
		}
		if spins++; busy && span.Meanwhile == nil && spins < spinLimit {
			continue
		}
		if w.elapsed >= end {
			return nil
		}
		tick := max(scan/2, w.elapsed-quietSince, 1)
		if span.Meanwhile != nil && busy {
			tick = max(scan/10, 1)
		}
		w.elapsed, spins = min(end, w.elapsed+tick), 0
	}
}
