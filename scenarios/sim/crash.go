package sim

import (
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// CrashLabel names the choice that is made at every crash point: to go on, to
// kill the subject, or to cut the power, numbered as a [play.Crash] is.
const CrashLabel = "crash"

type crashes struct {
	// pending is the crash that the interpreter has yet to hear of.
	pending play.Crash
	// made are the crashes so far, and reached the state that each came to.
	made    []verdict.Crash
	reached []crashState
	armed   []*armedCrash
	// offered counts the crash points so far. finished ends them.
	offered  int
	finished bool
	// recovering lasts from a crash until the subject is next idle.
	recovering bool

	// observing keeps the crash points, and the disk of each that comes after at least
	// observeAfter crashes.
	observing    bool
	observeAfter int
	// points are those of the observed that are kept: one in 1<<thinned.
	points            []point
	observed, thinned int
}

// A crashState shows that a sweep came to the state that it meant to.
type crashState struct {
	crash  play.Crash
	disk   uint64
	events int
}

type armedCrash struct {
	crash    play.Crash
	moment   string
	happened bool
}

// A point is a moment of an observed run at which a sweep can crash another.
type point struct {
	// nth numbers its crash choice. It is written for a power loss that the
	// scenario itself orders, where only the state is left to choose.
	nth int
	// events is the length of the history, and crashes the crashes, before it.
	events, crashes   int
	alive, recovering bool
	disk              uint64
	crash             *faults.Crash
}

const written = -1

// mostPoints bounds the points that a long run keeps, since each holds a disk.
const mostPoints = 1 << 14

func (w *world) observe(nth int) {
	if !w.observing {
		return
	}
	w.observed++
	skipped := func(nth int) bool { return nth != written && nth%(1<<w.thinned) != 0 }
	if skipped(nth) {
		return
	}
	p := point{nth: nth, events: len(w.recorder.History()), crashes: len(w.made), alive: w.process != nil, recovering: w.recovering}
	if p.crashes >= w.observeAfter {
		p.disk, p.crash = w.disk.Digest(), w.disk.Crash()
	}
	w.points = append(w.points, p)
	if len(w.points) == mostPoints {
		w.thinned++
		w.points = slices.DeleteFunc(w.points, func(p point) bool { return skipped(p.nth) })
	}
}

func (w *world) beforeCall(call faults.Call) {
	if call.Op == faults.OpRename {
		w.mu.Lock()
		w.replaced = append(w.replaced, call.NewPath)
		w.mu.Unlock()
	}
	w.offerCrash(call.Op.String(), verdict.Crash{When: verdict.BeforeCall, Next: call})
}

func (w *world) Between() {
	w.recovering = w.recovering && !w.host.idleBetweenSteps()
	w.offerCrash("", verdict.Crash{When: verdict.BetweenSteps})
}

// mostCrashes ends the chosen crashes of a run. Choices that crash every recovery
// would otherwise never let it finish.
const mostCrashes = 1000

func (w *world) offerCrash(moment string, at verdict.Crash) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finished || w.pending != play.NoCrash {
		return
	}
	for _, a := range w.armed {
		if !a.happened && a.moment == moment {
			a.happened = true
			w.crashAsWritten(a.crash, at)
			return
		}
	}
	if len(w.made) >= mostCrashes {
		return
	}
	w.observe(w.offered)
	w.offered++
	crash := play.Crash(w.choices.Pick(CrashLabel, int(play.PowerLoss)+1))
	if crash == play.PowerLoss || crash == play.Kill && w.process != nil {
		w.crashNow(crash, at)
	}
}

func (w *world) crashAsWritten(crash play.Crash, at verdict.Crash) {
	if crash == play.PowerLoss {
		w.observe(written)
	}
	w.crashNow(crash, at)
}

func (w *world) crashNow(crash play.Crash, at verdict.Crash) {
	at.Calls = w.disk.Calls()
	reached := crashState{crash: crash, events: len(w.recorder.History())}
	if crash == play.Kill {
		reached.disk = w.disk.Digest()
	} else {
		at.State = w.disk.PowerLoss()
		reached.disk = at.State.Digest()
		w.files = w.disk.Process(faults.ProcessOptions{Exempt: true})
	}
	w.exit()
	w.wanted, w.pending, w.recovering = false, crash, true
	w.made, w.reached = append(w.made, at), append(w.reached, reached)
}

func (w *world) Kill()      { w.crashAsWritten(play.Kill, verdict.Crash{When: verdict.AtStep}) }
func (w *world) PowerLoss() { w.crashAsWritten(play.PowerLoss, verdict.Crash{When: verdict.AtStep}) }

func (w *world) Arm(crash play.Crash, moment string) func() bool {
	a := &armedCrash{crash: crash, moment: moment}
	w.armed = append(w.armed, a)
	return func() bool { return a.happened }
}

func (w *world) Crash() play.Crash {
	crash := w.pending
	w.pending = play.NoCrash
	return crash
}
