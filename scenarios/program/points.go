package program

import (
	"cmp"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// An interval is a part of a shipper's run in which the workload stands still, so that the disk
// and the history agree at each of its points. In the middle of a step they do not.
type interval struct {
	faults.Recording
	account play.Account
	// began is the length of the history, and crashes the number of the machine's, as it began.
	began, crashes int
}

// A pointRecorder records the intervals of one run. Its methods do nothing if it is nil.
type pointRecorder struct {
	world *shipperWorld
	// account asks the workload, and output is the pipe of a program whose sink that is.
	account func() play.Account
	output  atomic.Pointer[answerPipe]

	intervals []*interval
	open      *interval
	steps     int
	// skipped says that the workload had no account for some time.
	skipped bool
	err     error
}

// begin is called whenever the workload starts to wait for the program.
func (r *pointRecorder) begin() {
	if r == nil || r.open != nil || r.err != nil {
		return
	}
	w := r.world
	if w.recorder.History().Index(history.Started) < 0 {
		return
	}
	account := r.account()
	if r.skipped = r.skipped || account == nil; account != nil {
		in := &interval{account: account, crashes: w.machine.Crashes()}
		r.open = in
		// The program goes on meanwhile, so only the recording's own first mark fits its disk.
		w.machine.Record(func() int {
			mark := r.mark()
			in.began = cmp.Or(in.began, mark)
			return mark
		})
	}
}

// end is called before the workload changes anything, and once the program is gone.
func (r *pointRecorder) end() {
	if r == nil || r.open == nil {
		return
	}
	recording, err := r.world.machine.StopRecording()
	r.open.Recording, r.err = recording, cmp.Or(r.err, err)
	r.intervals, r.open = append(r.intervals, r.open), nil
}

// betweenSteps takes a point there. An account grows with the files, so a scenario that takes
// thousands of steps to make them gets points only between its first, and in its waits.
func (r *pointRecorder) betweenSteps() {
	const mostSteps = 200
	if r == nil {
		return
	}
	if r.steps++; r.steps <= mostSteps {
		r.begin()
	}
	r.end()
}

// mark is the length of the history, once that has all which the program counts as delivered.
// With acknowledgements it has, since a delivery is recorded before it is answered.
func (r *pointRecorder) mark() int {
	w := r.world
	switch {
	case w.Subject.Program.Sink == "stdout":
		pipe := r.output.Load()
		for deadline := time.Now().Add(stopPatience); pipe != nil && !closed(pipe.done) && !pipe.drained() && time.Now().Before(deadline); {
			time.Sleep(20 * time.Microsecond)
		}
	case !sink.Awaited(w.sink):
		sink.CatchUp(w.sink)
	}
	return len(w.recorder.History())
}

// watching lets mark see into the pipe that a reader of standard output is given.
func (r *pointRecorder) watching(read func(io.Reader)) func(io.Reader) {
	if r == nil {
		return read
	}
	return func(output io.Reader) {
		pipe := newAnswerPipe(output.(*os.File))
		r.output.Store(pipe)
		pipe.feed(read)
	}
}

// A crashPoint is a moment of a recorded run.
type crashPoint struct {
	*interval
	disk *faults.Crash
	// events is the length of the history by then.
	events int
	when   verdict.Moment
	// after and next are the program's calls on either side, if it made any in the interval.
	after, next faults.Call
	alive       bool
}

// crashPoints lists those on both sides of each call, and of each delivery and its answer.
func (r *pointRecorder) crashPoints(events history.History) (points []crashPoint) {
	alive := aliveAfter(events)
	for _, in := range r.intervals {
		// A step may go on to change files once it has waited. The events for that come first among the kinds.
		last := in.began
		for last < len(events) && events[last].Kind >= history.Awaiting {
			last++
		}
		before := faults.Point{Mark: in.began}
		for _, p := range in.Points {
			add := func(mark int, when verdict.Moment) {
				if mark <= last {
					points = append(points, crashPoint{in, p.Crash, mark, when, before.Next, p.Next, alive[mark]})
				}
			}
			// The disk stayed as it is from the last call to this one, but stores to a mapping
			// may have come at any time in between.
			for mark := before.Mark; mark < p.Mark && !before.Stores; mark++ {
				switch {
				case events[mark].Kind == history.Delivered && events[mark-1].Kind != history.Delivered:
					add(mark, verdict.BeforeDelivery)
				case events[mark].Kind == history.Acknowledged:
					add(mark, verdict.BeforeAck)
				}
			}
			if p.Next.Op == 0 {
				add(p.Mark, verdict.BetweenSteps)
			} else {
				add(p.Mark, verdict.BeforeCall)
			}
			before = p
		}
	}
	return points
}

// aliveAfter tells, for each length of a history, whether the program was running.
func aliveAfter(events history.History) []bool {
	alive := make([]bool, len(events)+1)
	for i, e := range events {
		alive[i+1] = e.Kind == history.Started || alive[i] && !endsALife(e) && e.Kind != history.Died
	}
	return alive
}
