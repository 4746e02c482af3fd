package check

import (
	"cmp"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A DeliveryModel follows a shipper's history as it grows and knows which records are
// owed. [Delivery] checks with one; a workload keeps one to learn when it may stop waiting.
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
	// byFirstLine has the framed generations, also under first lines that a power loss has changed.
	byFirstLine map[string][]*generation
	// unsettled are the lines, less some that are past waiting.
	unsettled []*line
	// sameStartLines are the lines that have a sameStartAs, until both are owed.
	sameStartLines []*line
	// unended are the generations that hold more than their records.
	unended []*generation
	// unfound are the findable generations that a subject may not have had the time to find.
	unfound []*generation
	// archives are those of a container's log that are half written.
	archives []*generation

	// lacking are the claims, not made, that extend all others to the ways in which files were written.
	lacking []spec.Claim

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
	// mayHaveDropped is the tick of the last interruption that could cost a subject the lines
	// which it had read. wentDown is that of the last end of a life.
	mayHaveDropped, wentDown int
	// outage lasts until the workload has next waited for the subject, since a
	// subject cannot know at once that its sink is back.
	sinkDown, outage bool
	// hungUntil is when the subject must have given up the last connection that hung.
	hungUntil time.Duration
	// crashes are the ticks of faults after which a repeat is to be expected of a subject
	// that delivers at least once. After restarts, its own or its sink's, none is.
	crashes, restarts []int
	// impairments and healings are the ticks at which disk faults began and ended, and lastRestart that of
	// its latest start but the first.
	impairments, healings []int
	lastRestart           int
	// stateLost is the tick of the first damage to the subject's state, or zero.
	stateLost int

	process    processModel
	overtaking overtaking
	wait       wait
	arrivals   arrivals
	refusals   refusals
	unkept     map[*body]bool
	leftover   map[history.FileID]string
	held       examples

	refusedPieces []refusedPiece
	tracer        *tracer
}

// NewDeliveryModel returns the model of an empty history.
func NewDeliveryModel(claims spec.Claims) *DeliveryModel {
	return &DeliveryModel{
		claims:      claims,
		files:       map[history.FileID]*file{},
		byPath:      map[string][]*line{},
		prefixes:    map[prefixStep]*line{},
		byFirstLine: map[string][]*generation{},
		leftover:    map[history.FileID]string{},
		arrivals:    arrivals{forms: map[string]*body{}, streams: map[string]*keySet{}, pieces: map[string]bool{}, doubtful: map[string]bool{}, unordered: map[*body]bool{}},
	}
}

// replay returns the model of a whole history. The collector may be nil.
func replay(events history.History, claims spec.Claims, collector *badRecordCollector) *DeliveryModel {
	m := NewDeliveryModel(claims)
	m.arrivals.collector = collector
	for i := range events {
		m.Apply(&events[i])
	}
	return m
}

// Written is the number of lines that have been completed through path.
func (m *DeliveryModel) Written(path string) int { return len(m.byPath[path]) }

// Expects reports whether the bytes are a form in which some record may arrive.
func (m *DeliveryModel) Expects(data []byte) bool { return m.arrivals.forms[string(data)] != nil }

// Outstanding is the number of records that the current wait still needs.
func (m *DeliveryModel) Outstanding() int { return m.wait.outstanding }

// Apply takes in the next event.
func (m *DeliveryModel) Apply(e *history.Event) {
	m.now = e.At
	m.closeEndings()
	m.tick++
	m.skipping = m.skipping && (!m.reading() || m.now-m.readingSince < m.claims.Scan())
	m.scanned = m.scanned || m.reading() && m.now-m.readingSince >= m.claims.Scan()
	switch e.Kind {
	case history.Retimed:
		m.distrustTimes()
	case history.Unfinished:
		m.leaveUnfinished(e)
	case history.Created:
		m.create(e)
	case history.Closed:
		m.finishFile(e)
	case history.Opened, history.Compressing, history.Released, history.Sparse, history.Preallocated:
		m.noteWriter(e)
	case history.Placed:
		m.place(e)
	case history.Wrote:
		m.noteQuiet(e)
		m.write(e)
		m.recheckMissed()
	case history.Probed:
		// Only the last probe tests liveness. A crash came after any other.
		for _, ln := range m.lines {
			ln.probe = false
		}
		m.write(e)
	case history.Truncated:
		m.truncate(m.file(e.File))
	case history.Copied:
		m.copy(m.file(e.Source).current, m.file(e.File).current)
	case history.Synced:
		m.file(e.File).sync()
	case history.Found:
		m.found(e)
	case history.Skipped:
		m.skip()
	case history.Awaiting:
		m.await(e.Name, int(e.Offset))
	case history.Settling:
		m.settle()
	case history.Waited, history.Overdue:
		m.endWait(e)
	case history.Leftover:
		m.leftover[e.File] = e.Name
	case history.Undisturbed:
		m.file(e.File).undisturbed = true
	case history.Held:
		m.held.add(func() string { return e.Name })
	case history.Delivered:
		m.deliver(e)
	case history.Refused, history.Rejected, history.Discarded:
		m.refuse(e)
	case history.Unkept:
		m.noteUnkept(e)
	case history.StateDamaged, history.StateBlanked, history.StateRemoved:
		m.stateLost = cmp.Or(m.stateLost, m.tick)
	case history.AckLost:
		m.crashes = append(m.crashes, m.tick)
		m.noteSinkFault()
	case history.SinkDown, history.SinkUp:
		m.sinkDown, m.outage = e.Kind == history.SinkDown, true
		m.restarts = append(m.restarts, m.tick)
		m.noteSinkFault()
	case history.Hung:
		// To the subject it is an outage, which its own timeout ends.
		m.hungUntil, m.outage = m.now+m.claims.SendTimeout, true
		m.restarts = append(m.restarts, m.tick)
		m.noteSinkFault()
	case history.Started, history.Stopped, history.Killed, history.PowerLost, history.Died, history.Paused, history.Resumed, history.Impaired, history.Healed:
		m.changeReader(e.Kind)
	default:
	}
	if e.Kind == history.Wrote || e.Kind == history.Copied || e.Kind == history.Placed {
		m.noteCutCopyLookalikes()
	}
	m.process.apply(m, e)
	m.overtaking.apply(m, e)
	if m.skipping && m.impaired && (e.Kind == history.Impaired || e.Kind == history.Skipped) {
		// A fault may hide a file from the first scan, and it is then a new one.
		for _, ln := range m.lines {
			ln.skipped = false
		}
	}
}

// skip forbids the lines that a subject which starts at the end is sure to find.
func (m *DeliveryModel) skip() {
	m.skipping, m.skips = true, true
	for _, ln := range m.lines {
		// It cannot know at once that a line with no line feed will never get one.
		ln.skipped, ln.optional = ln.generation.place == history.Watched && !ln.last, true
	}
}

func (m *DeliveryModel) noteSinkFault() {
	if m.restarted, m.interrupted = m.now, true; !m.claims.Buffers {
		m.mayHaveDropped = m.tick
	}
}

func (m *DeliveryModel) reading() bool { return m.up && !m.paused && !m.impaired }

// changeReader closes the stretch of time in which the subject could read, or
// opens the next.
func (m *DeliveryModel) changeReader(kind history.Kind) {
	for _, g := range m.generations {
		m.updateOwed(g)
	}
	m.dismissMisfits()
	wasReading := m.reading()
	switch kind {
	case history.Started:
		m.readyAt = m.now + m.claims.Startup
		if m.everUp {
			m.restarted, m.interrupted, m.lastRestart = m.readyAt, true, m.tick
			m.restarts, m.mayHaveDropped = append(m.restarts, m.tick), max(m.mayHaveDropped, m.wentDown)
		}
		for _, g := range m.generations {
			g.noteStart()
		}
		m.findMissed()
		m.up, m.everUp = true, true
	case history.Paused, history.Resumed:
		m.paused = kind == history.Paused
	case history.Impaired, history.Healed:
		if m.impaired = kind == history.Impaired; m.impaired {
			m.impairments = append(m.impairments, m.tick)
		} else {
			m.healings = append(m.healings, m.tick)
		}
		m.distrustTimes()
		for _, g := range m.generations {
			// A fault may hide a log from the first scan, and its rotations are then new too.
			g.changedLate, g.stillOpen = g.changedLate || !m.scanned, false
			m.allowIfRotation(g)
			// A descriptor may have gone stale, or been given up for want of others.
			if g.mayBeClosed, g.closedUntil = true, m.now; g.movedUnseen {
				g.loseReader()
			}
		}
		m.crashes = append(m.crashes, m.tick)
	default:
		m.goDown(kind)
	}
	if !wasReading {
		m.readingSince = max(m.now, m.readyAt)
	}
}

func (m *DeliveryModel) goDown(kind history.Kind) {
	if m.up {
		m.up, m.wentDown = false, m.tick
	}
	if kind != history.Stopped {
		m.crashes = append(m.crashes, m.tick)
	}
	if kind == history.PowerLost {
		m.losePower()
		m.distrustTimes()
	}
	for _, g := range m.generations {
		if kind != history.Stopped {
			m.excuseEndingInGrace(g)
		} else {
			m.noteCleanStop(g)
		}
		emptyLog := len(g.data) == 0 && g.copyOf == nil && (g.place == history.Watched || g.noticed)
		g.loseReader()
		g.unseen, g.namesAtStop = g.unseen || emptyLog && m.scanned, g.names
	}
}
