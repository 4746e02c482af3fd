package sim

import (
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// CrashLabel names the choice that is made at every crash point: to go on, to
// kill the subject, or to cut the power, numbered as a [script.Crash] is.
const CrashLabel = "crash"

type crashes struct {
	// pending is the crash that the interpreter has yet to hear of.
	pending   script.Crash
	incidents []Incident
	armed     []*armedCrash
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

type armedCrash struct {
	crash    script.Crash
	moment   string
	happened bool
}

// An Incident is one crash of a run.
type Incident struct {
	Crash script.Crash
	// When says where in the run it fell.
	When string
	// State is what a power loss left.
	State *faults.State
	// disk and events show that a sweep came to the state that it meant to.
	disk   uint64
	events int
}

// Explain says what happened and, line by line, what did not survive it.
func (i Incident) Explain() []string { return script.ExplainCrash(i.When, i.State) }

// A point is a moment of an observed run at which a sweep can crash another.
type point struct {
	// nth numbers its crash choice. It is written for a power loss that the
	// scenario itself orders, where only the state is left to choose.
	nth int
	// events is the length of the history, and crashes the incidents, before it.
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
	p := point{nth: nth, events: len(w.recorder.History()), crashes: len(w.incidents), alive: w.process != nil, recovering: w.recovering}
	if p.crashes >= w.observeAfter {
		p.disk, p.crash = w.disk.Digest(), w.disk.Crash()
	}
	w.points = append(w.points, p)
	if len(w.points) == mostPoints {
		w.thinned++
		w.points = slices.DeleteFunc(w.points, func(p point) bool { return skipped(p.nth) })
	}
}

func (w *world) Replaced(path string) bool { return slices.Contains(w.replaced, path) }

func (w *world) beforeCall(call faults.Call) {
	if call.Op == faults.OpRename {
		w.mu.Lock()
		w.replaced = append(w.replaced, call.NewPath)
		w.mu.Unlock()
	}
	w.offerCrash(call.Op.String(), func() string { return fmt.Sprintf("before call %d (%s)", w.disk.Calls()+1, call) })
}

func (w *world) Between() {
	w.recovering = w.recovering && !w.Script.IsStore()
	w.offerCrash("", func() string { return fmt.Sprintf("between two steps, after call %d", w.disk.Calls()) })
}

// mostCrashes ends the chosen crashes of a run. Choices that crash every recovery
// would otherwise never let it finish.
const mostCrashes = 1000

func (w *world) offerCrash(moment string, when func() string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finished || w.pending != script.NoCrash {
		return
	}
	for _, a := range w.armed {
		if !a.happened && a.moment == moment {
			a.happened = true
			w.crashAsWritten(a.crash, when())
			return
		}
	}
	if len(w.incidents) >= mostCrashes {
		return
	}
	w.observe(w.offered)
	w.offered++
	crash := script.Crash(w.choices.Pick(CrashLabel, int(script.PowerLoss)+1))
	if crash == script.PowerLoss || crash == script.Kill && w.process != nil {
		w.strike(crash, when())
	}
}

func (w *world) crashAsWritten(crash script.Crash, when string) {
	if crash == script.PowerLoss {
		w.observe(written)
	}
	w.strike(crash, when)
}

func (w *world) strike(crash script.Crash, when string) {
	incident := Incident{Crash: crash, When: when, events: len(w.recorder.History())}
	if crash == script.Kill {
		incident.disk = w.disk.Digest()
	} else {
		incident.State = w.disk.PowerLoss()
		incident.disk = incident.State.Digest()
		w.files = w.disk.Process(faults.ProcessOptions{Exempt: true})
	}
	w.exit()
	w.wanted, w.pending, w.recovering = false, crash, true
	w.incidents = append(w.incidents, incident)
}

func (w *world) Kill()      { w.crashAsWritten(script.Kill, script.AsOrdered) }
func (w *world) PowerLoss() { w.crashAsWritten(script.PowerLoss, script.AsOrdered) }

func (w *world) Arm(crash script.Crash, moment string) func() bool {
	a := &armedCrash{crash: crash, moment: moment}
	w.armed = append(w.armed, a)
	return func() bool { return a.happened }
}

func (w *world) Crash() script.Crash {
	crash := w.pending
	w.pending = script.NoCrash
	return crash
}
