package check

import (
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A DeliveryModel follows a shipper's history as it grows and knows which records are
// owed. [Check] judges with one; a workload keeps one to learn when it may stop
// waiting.
type DeliveryModel struct {
	claims spec.Claims
	now    time.Duration
	// tick orders lines, arrivals and faults strictly, also within one event.
	tick int

	files       map[history.FileID]*file
	generations []*generation
	lines       []*line
	byPath      map[string][]*line
	prefixes    map[prefixStep]*line
	// unsettled are the lines, less some that are past waiting.
	unsettled []*line
	// lookalikes are the lines that have one and are not owed yet.
	lookalikes []*line
	// unended are the generations that hold more than their records.
	unended []*generation

	// writtenInPlace: a producer has written a spool file under its final name.
	writtenInPlace bool

	up, paused, impaired  bool
	everUp                bool
	readyAt, readingSince time.Duration
	// skipping lasts until a subject that starts at the end has had a scan to find it.
	skipping, skips bool
	// scanned: it has had a whole scan. timesMoved: file times no longer say what came
	// after that.
	scanned, timesMoved bool
	// restarted is when the subject last came back, or its sink did.
	restarted   time.Duration
	interrupted bool
	// outage lasts until the workload has next waited for the subject, since a
	// subject cannot know at once that its sink is back.
	sinkDown, outage bool
	// crashes and hiccups are the ticks of faults after which a repeat is, and is
	// not, to be expected of a subject that delivers at least once.
	crashes, hiccups []int

	wait     wait
	arrivals arrivals
	leftover map[history.FileID]string
	held     examples
}

// NewDeliveryModel returns the ledger of an empty history.
func NewDeliveryModel(claims spec.Claims) *DeliveryModel {
	return &DeliveryModel{
		claims:   claims,
		files:    map[history.FileID]*file{},
		byPath:   map[string][]*line{},
		prefixes: map[prefixStep]*line{},
		leftover: map[history.FileID]string{},
		arrivals: arrivals{forms: map[string]*body{}, streams: map[string]*keySet{}},
	}
}

// Written is the number of lines that have been completed through path.
func (l *DeliveryModel) Written(path string) int { return len(l.byPath[path]) }

// Outstanding is the number of records that the current wait still needs.
func (l *DeliveryModel) Outstanding() int { return l.wait.outstanding }

// Apply takes in the next event.
func (l *DeliveryModel) Apply(e *history.Event) {
	l.now = e.At
	l.closeEndings()
	l.tick++
	l.skipping = l.skipping && (!l.reading() || l.now-l.readingSince < l.claims.Scan())
	l.scanned = l.scanned || l.reading() && l.now-l.readingSince >= l.claims.Scan()
	switch e.Kind {
	case history.Retimed:
		l.distrustTimes()
	case history.Unfinished:
		g := l.file(e.File).current
		g.ending.fragments = e.Records
		l.noteEnding(g)
	case history.Created:
		l.create(e)
	case history.Closed:
		l.finishFile(e)
	case history.Placed:
		l.place(e)
	case history.Wrote:
		l.write(e)
	case history.Probed:
		// Only the last probe tests liveness. A crash came after any other.
		for _, ln := range l.lines {
			ln.probe = false
		}
		l.write(e)
	case history.Truncated:
		l.truncate(l.file(e.File))
	case history.Copied:
		l.copy(l.file(e.Source).current, l.file(e.File).current)
	case history.Synced:
		l.file(e.File).sync()
	case history.Found:
		l.found(e)
	case history.Skipped:
		l.skip()
	case history.Awaiting:
		l.await(e.Name, int(e.Offset))
	case history.Settling:
		l.settle()
	case history.Waited, history.Overdue:
		l.endWait(e)
	case history.Leftover:
		l.leftover[e.File] = e.Name
	case history.Undisturbed:
		l.file(e.File).undisturbed = true
	case history.Held:
		l.held.add(func() string { return e.Name })
	case history.Delivered:
		l.deliver(e)
	case history.AckLost:
		l.crashes = append(l.crashes, l.tick)
		l.restarted, l.interrupted = l.now, true
	case history.SinkDown, history.SinkUp:
		l.sinkDown, l.outage = e.Kind == history.SinkDown, true
		l.hiccups = append(l.hiccups, l.tick)
		l.restarted, l.interrupted = l.now, true
	case history.Started, history.Stopped, history.Killed, history.PowerLost, history.Died, history.Paused, history.Resumed, history.Impaired, history.Healed:
		l.changeReader(e.Kind)
	default:
	}
	if l.skipping && l.impaired && (e.Kind == history.Impaired || e.Kind == history.Skipped) {
		// A fault may hide a file from the first scan, and it is then a new one.
		for _, ln := range l.lines {
			ln.skipped = false
		}
	}
}

// skip forbids the lines that a subject which starts at the end is sure to find.
func (l *DeliveryModel) skip() {
	l.skipping, l.skips = true, true
	for _, ln := range l.lines {
		ln.skipped, ln.optional = ln.generation.place == history.Watched, true
	}
}

func (l *DeliveryModel) reading() bool { return l.up && !l.paused && !l.impaired }

// changeReader closes the stretch of time in which the subject could read, or
// opens the next.
func (l *DeliveryModel) changeReader(kind history.Kind) {
	for _, g := range l.generations {
		l.accrue(g)
	}
	wasReading := l.reading()
	switch kind {
	case history.Started:
		l.readyAt = l.now + l.claims.Startup
		if l.everUp {
			l.restarted, l.interrupted = l.readyAt, true
			l.hiccups = append(l.hiccups, l.tick)
		}
		for _, g := range l.generations {
			g.hide()
		}
		l.findMissed()
		l.up, l.everUp = true, true
	case history.Paused, history.Resumed:
		l.paused = kind == history.Paused
	case history.Impaired, history.Healed:
		l.impaired = kind == history.Impaired
		l.distrustTimes()
		for _, g := range l.generations {
			// A fault may hide a log from the first scan, and its rotations are then new too.
			g.changedLate = g.changedLate || !l.scanned
			l.expose(g)
		}
		l.crashes = append(l.crashes, l.tick)
	default:
		l.goDown(kind)
	}
	if !wasReading {
		l.readingSince = max(l.now, l.readyAt)
	}
}

func (l *DeliveryModel) goDown(kind history.Kind) {
	l.up = false
	if kind != history.Stopped {
		l.crashes = append(l.crashes, l.tick)
	}
	if kind == history.PowerLost {
		l.losePower()
		l.distrustTimes()
	}
	for _, g := range l.generations {
		g.loseReader()
		g.unseen = g.unseen || len(g.data) == 0 && l.scanned
	}
}
