package search

import (
	"sort"

	"github.com/shipwreck/shipwreck/faults"
)

// A run is one recording: of the workload, of the workload with a fault, or of a recovery.
type run struct {
	id     RunID
	points []faults.Point
	// start is the crashed disk that a recovery began on, and nil for a workload.
	start *target
	// offset is the position of its first moment.
	offset int
	fault  *Fault
	// where is what it takes to bring about the start.
	where Where
	uses  fileUses
	// calls digests the kinds of point of a recovery.
	calls uint64

	// The searcher's lock guards the rest.
	progress []pointProgress
	// windows are the stretches of it in which a kill is known to be bad.
	windows []window
}

type pointProgress struct {
	reached, killIsBad bool
	// recovered says that the recovery from its kill has been recorded.
	recovered bool
	// walked says that every state was handed out, and cut that one of them got no answer.
	walked, cut bool
}

func newRun(id RunID, recording faults.Recording, start *target) *run {
	r := &run{id: id, points: recording.Points, start: start, uses: usesOf(recording), progress: make([]pointProgress, len(recording.Points))}
	if start != nil {
		r.offset, r.fault, r.where = start.position+1, start.run.fault, start.where()
	}
	return r
}

// depth counts the crashes in a row that a crash of the run makes.
func (r *run) depth() int {
	if r.start == nil {
		return 1
	}
	return r.start.run.depth() + 1
}

// A moment is a time at which a run can crash. Each point has two: as the call before it
// returns, and once the program has made the promises that precede its next call. The positions
// of a recovery carry on from that of its crash, so that a change which was still pending at a
// kill can be followed into the recovery.
type moment struct {
	run      *run
	position int
}

// atPoint is the later moment of a point, which is the stricter.
func (r *run) atPoint(point int) moment { return moment{r, r.offset + 2*point + 1} }

func (r *run) first() moment { return moment{r, r.offset} }

func (r *run) last() moment { return r.atPoint(len(r.points) - 1) }

// at returns the moment at another position, which may lie in a run that led to this one.
func (m moment) at(position int) moment {
	for m.position = position; position < m.run.offset; {
		m.run = m.run.start.run
	}
	return m
}

func (m moment) point() int { return (m.position - m.run.offset) / 2 }

// isLate reports whether the moment is in the second half of its run, when there is more to lose.
func (m moment) isLate() bool { return 2*m.point() >= len(m.run.points) }

func (m moment) crash() *faults.Crash { return m.run.points[m.point()].Crash }

func (m moment) mark() int {
	if m.position == m.run.offset {
		return 0
	}
	return m.run.points[(m.position-m.run.offset-1)/2].Mark
}

// call returns the call that follows a point, which is zero if there is none.
func (r *run) call(point int) Call {
	if point < 0 || point == len(r.points)-1 {
		return Call{}
	}
	return Call{r.points[point].Next, r.points[point].Crash.Calls() + 1}
}

// event is what tells the moment from the one before it. It is zero if nothing does.
func (m moment) event() Event {
	after := m.run.call(m.point() - 1)
	if (m.position-m.run.offset)%2 == 0 {
		return Event{Call: after}
	}
	if from, to := m.at(m.position-1).mark(), m.mark(); to > from {
		return Event{Call: after, Promise: true, Run: m.run.id, From: from, To: to}
	}
	return Event{}
}

// syncBefore is the number of the call before which a sync precedes the moment's event.
func (m moment) syncBefore() int {
	if e := m.event(); !e.Promise {
		return e.Call.Number
	}
	return m.crash().Calls() + 1
}

// afterCall returns the moment, up to this one, at which a call returned.
func (m moment) afterCall(number int) moment {
	return m.at(sort.Search(m.position, func(position int) bool { return m.at(position).crash().Calls() >= number }))
}

// A target is one disk to check: a moment, and what a power loss left then, or nil for a kill.
type target struct {
	moment
	state *faults.State
	// midCall says that the state is what a kill left in the middle of a write.
	midCall bool
}

func (m moment) killed() target { return target{moment: m} }

// interrupted returns the kills in the middle of the call that led to a point.
func (r *run) interrupted(point int) (targets []target) {
	if point == 0 || r.points[point-1].Stores || r.points[point-1].Next.Op != faults.OpWrite {
		return nil
	}
	m := r.atPoint(point)
	for _, state := range m.crash().Interrupted() {
		targets = append(targets, target{moment: m.at(m.position - 1), state: state, midCall: true})
	}
	return targets
}

// crashes lists those that lead to the target.
func (t target) crashes() (crashes []Crash) {
	if t.run.start != nil {
		crashes = t.run.start.crashes()
	}
	return append(crashes, Crash{Run: t.run.id, Mark: t.mark(), After: t.run.call(t.point() - 1), Next: t.run.call(t.point()), State: t.state, MidCall: t.midCall})
}

// A key is all that a check's answer may rest on. Only the last run with a promise is named, since
// the promises of those before it are the same for all of its moments.
type key struct {
	image uint64
	run   RunID
	mark  int
}

func (t target) key() key {
	k := key{image: t.crash().Digest()}
	if t.state != nil {
		k.image = t.state.Digest()
	}
	m := t.moment
	for m.mark() == 0 && m.run.start != nil {
		m = m.run.start.moment
	}
	if m.mark() > 0 {
		k.run, k.mark = m.run.id, m.mark()
	}
	return k
}

func (t target) boot(opts faults.Options) *faults.Disk {
	var disk *faults.Disk
	// The state may come from a milder view, and its recovery must not inherit that.
	if opts.Profile = t.crash().Profile(); t.state != nil {
		disk = t.state.Boot(opts)
	} else {
		disk = t.crash().AfterKill(opts)
	}
	// Whoever filled the disk has made room by the time of the recovery.
	disk.SetCapacity(0)
	return disk
}
