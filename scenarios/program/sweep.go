package program

import (
	"context"
	"errors"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds/shipper"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// These keep one scenario from taking the time of hundreds. Each look at a file on the mount is a
// request, and a shipper may look at all of them for each batch.
const (
	mostRecordedLines = 120_000
	mostRecordedFiles = 1_000
	mostRecordedSteps = 10_000
)

// longestRecording bounds a recorded run, in which each delivery would otherwise renew a wait.
func longestRecording(asWritten time.Duration) time.Duration { return 10*asWritten + time.Minute }

// A sweep plays a shipper's scenario once more, recorded on a mount, and then starts the shipper on
// one crash state of that run after another. All are served by that same mount, since a shipper may
// know its files by their device and their paths. The sweeps of several cases run side by side.
type sweep struct {
	*Backend
	host   *world
	policy verdict.Policy
	facts  *verdict.Facts
	// recorded is the run that the crashes are added to, and port that of its sink.
	recorded *Run
	port     int
	// broken is that run, if it broke a promise with no crash added.
	broken *verdict.Judged
}

func (shipperProgram) search(ctx context.Context, b *Backend, p verdict.Policy, facts *verdict.Facts) error {
	if facts.Worst().Accuses() {
		return nil
	}
	c := b.c
	c.Script, c.Plan, c.Mounted, c.Canary = b.written, machine.Harsh(1), true, false
	// Most states would otherwise lose the log itself, and leave nothing to owe. A scenario that
	// cuts the power says for itself what is synced.
	c.writerSyncs = c.Subject.Claims.PowerLoss && !slices.Contains(c.Script.Capabilities(), spec.PowerLosses)
	if b.unswept = b.obstacle(ctx, &c); b.unswept != nil {
		return ctx.Err()
	}
	b.onMount = c
	s := &sweep{Backend: b, policy: p, facts: facts}
	if err := s.recordAndRun(ctx, c); err != nil || s.broken == nil {
		return err
	}
	return s.weighBroken(ctx, c)
}

// weighBroken tells a race, which counts as it would in any run, from what a program does only
// on FUSE, such as waiting long for a writer that it cannot ask the kernel about. That shows in
// every run on the mount, and in none on real files.
func (s *sweep) weighBroken(ctx context.Context, onMount Case) error {
	if s.c.Mounted {
		s.facts.VaryJudged(s.policy, s.broken)
		return nil
	}
	cases := []Case{s.c, s.c, onMount}
	again := make([]*verdict.Judged, len(cases))
	var group errgroup.Group
	for i, c := range cases {
		group.Go(func() error {
			run, err := playCase(ctx, c)
			if err == nil {
				again[i] = verdict.Judge(s.policy, &run.Run)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var counts *verdict.Judged
	if counts, s.unswept = weigh(s.broken, again[2], again[:2]); counts != nil {
		s.facts.VaryJudged(s.policy, counts)
	} else if s.unswept.Reason != nil {
		s.facts.LeaveUnconfirmed(s.unswept.Reason)
	}
	return nil
}

// weigh returns either the run that counts against the program, or why none does.
func weigh(broken, onMount *verdict.Judged, onRealFiles []*verdict.Judged) (*verdict.Judged, *verdict.Unswept) {
	proves := func(j *verdict.Judged) bool { return j.Inconclusive == nil }
	shownAgain := onMount.Accuses() || outlasts(onMount.Run.History, broken.Run.History)
	switch i := slices.IndexFunc(onRealFiles, (*verdict.Judged).Accuses); {
	case i >= 0:
		return onRealFiles[i], nil
	case !shownAgain && proves(onMount):
		return broken, nil
	case !shownAgain:
		return nil, &verdict.Unswept{Why: verdict.RecordedRunInvalid, Reason: onMount.Inconclusive}
	case !slices.ContainsFunc(onRealFiles, proves):
		return nil, &verdict.Unswept{Why: verdict.RecordedRunInvalid, Reason: onRealFiles[0].Inconclusive}
	default:
		return nil, &verdict.Unswept{Why: verdict.BreaksOnlyOnTheMount, Text: string(verdict.SignatureOf(broken, nil).Clause)}
	}
}

// outlasts reports whether a run waited for records as long as the other did before it gave up. It then
// passed only because a busy machine lengthened its wait.
func outlasts(run, other history.History) bool {
	gaveUpAfter := longestWait(other, history.Overdue)
	return gaveUpAfter > 0 && longestWait(run, history.Waited) >= gaveUpAfter
}

// longestWait is of those that ended in the given way.
func longestWait(events history.History, end history.Kind) (longest time.Duration) {
	var began time.Duration
	for i := range events {
		switch e := &events[i]; e.Kind {
		case history.Awaiting, history.Settling:
			began = e.At
		case end:
			longest = max(longest, e.At-began)
		default:
		}
	}
	return longest
}

func (s *sweep) recordAndRun(ctx context.Context, c Case) error {
	done, err := awaitRoom(ctx, c.Script)
	if err != nil {
		return err
	}
	defer done()
	w := &shipperWorld{}
	return w.host(ctx, c, func() (err error) {
		s.host = &w.world
		w.points = &pointRecorder{world: w}
		w.gone = w.points.end
		limited, cancel := context.WithTimeout(ctx, longestRecording(lastTime(s.last.History)))
		defer cancel()
		w.ctx = limited
		s.recorded, err = w.playOnce(w.play)
		if w.ctx = ctx; errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			s.unswept = &verdict.Unswept{Why: verdict.TooLongToRecord}
			return nil
		} else if err != nil {
			return err
		}
		if s.unswept = s.judgeRecorded(w.points.err); s.unswept != nil || s.broken != nil {
			return nil
		}
		s.port, s.unresumable = w.workDir.SinkPort, w.points.skipped
		return s.run(w.points.crashPoints(s.recorded.History))
	})
}

// CanRecord reports whether this machine can record a program's run.
func CanRecord() bool { return machine.Available() == nil }

// obstacle fits the case to the mount, or says why it cannot be recorded there.
func (b *Backend) obstacle(ctx context.Context, c *Case) *verdict.Unswept {
	if c.Subject.Program.Sink == "file" {
		return &verdict.Unswept{Why: verdict.KeepsFilesOutside, Text: "its output"}
	}
	if shipper.Bulk(c.Script) > mostRecordedLines || len(shipper.WatchedPaths(c.Script)) > mostRecordedFiles || len(c.Script.Steps) > mostRecordedSteps {
		return &verdict.Unswept{Why: verdict.TooLongToRecord}
	}
	if err := machine.Available(); err != nil {
		return &verdict.Unswept{Why: verdict.NoMount, Text: err.Error()}
	}
	fit := b.runner.mountControls(ctx, b.controls)
	if !fit.passed() {
		return &verdict.Unswept{Why: verdict.FailsOnTheMount}
	}
	c.Subject = fit.subject
	return nil
}

// judgeRecorded keeps a crash from being blamed for what went wrong without one.
func (s *sweep) judgeRecorded(tooLong error) *verdict.Unswept {
	run := &s.recorded.Run
	if tooLong != nil {
		// The mount has failed the calls that it could not record.
		return &verdict.Unswept{Why: verdict.TooLongToRecord}
	}
	switch j := verdict.Judge(s.policy, run); {
	case j.Accuses():
		s.broken = j
		return nil
	case j.Invalid != nil:
		return &verdict.Unswept{Why: verdict.RecordedRunInvalid, Reason: j.Invalid}
	case len(run.Process.OutsideMount) > 0:
		return &verdict.Unswept{Why: verdict.KeepsFilesOutside, Text: run.Process.OutsideMount[0]}
	default:
		return nil
	}
}

// budget is smaller for a long history, since each recovery checks it all.
func (s *sweep) budget() int {
	const usualEvents, fewest = 2000, 2
	states := (s.search.States + statesPerRun - 1) / statesPerRun
	return max(states*usualEvents/max(len(s.recorded.History), usualEvents), min(states, fewest))
}

func (s *sweep) run(points []crashPoint) error {
	digest := fnv.New64()
	digest.Write([]byte(s.written.Digest()))
	order := newStateOrder(points, !s.recorded.Claims.PowerLoss, rand.New(rand.NewPCG(s.search.Seed, digest.Sum64())))
	c := &search.Coverage{}
	s.coverage = c
	defer order.cover(c)
	for began := time.Now(); ; {
		if c.States >= s.budget() {
			c.Ended = search.OutOfStates
			return nil
		}
		if c.States > 0 && time.Since(began) > s.search.Time {
			c.Ended = search.OutOfTime
			return nil
		}
		next, more := order.next()
		if !more {
			return nil
		}
		j, err := s.recoverValidly(next)
		if err != nil {
			return err
		}
		if c.States++; next.state == nil {
			c.Kills++
		}
		if s.facts.VaryJudged(s.policy, j); j.Accuses() {
			c.Bad++
			return s.confirm(next)
		}
	}
}

// recoverValidly tries once more if a promise seemed broken in a run that proves nothing.
func (s *sweep) recoverValidly(at crashState) (j *verdict.Judged, err error) {
	for range 2 {
		run, err := s.recover(s.startOf(at))
		if err != nil {
			return nil, err
		}
		if j = verdict.Judge(s.policy, run); j.Invalid == nil || !j.Suspects() {
			break
		}
	}
	return j, nil
}

// confirm looks for a milder crash at the same point that goes as wrong, and repeats the worst.
// The runner would do that with a new mount.
func (s *sweep) confirm(bad crashState) error {
	if bad.state != nil {
		for _, milder := range milderStates(bad) {
			run, err := s.recover(s.startOf(crashState{bad.crashPoint, milder}))
			if err != nil {
				return err
			}
			if s.facts.Shrink(s.policy, run); s.facts.Worst().Run == run {
				break
			}
		}
	}
	for s.facts.WantsRepeats(s.policy) {
		runs := make([]*verdict.Run, 2)
		for i := range runs {
			var err error
			if runs[i], err = s.recover(startOf(s.facts.Worst().Run)); err != nil {
				return err
			}
		}
		s.facts.Repeat(s.policy, runs...)
	}
	return nil
}

// milderStates are the kill, and a few states that lose only part of what a bad one did, least first.
func milderStates(bad crashState) []*faults.State {
	const most = 5
	milder := slices.DeleteFunc(machine.Ranked(bad.disk), func(s *faults.State) bool {
		return !machine.LosesLess(s, bad.state) || len(machine.Unseen(s)) > 0
	})
	slices.SortStableFunc(milder, func(a, b *faults.State) int { return len(a.Lost()) - len(b.Lost()) })
	if bad.alive {
		milder = slices.Insert(milder, 0, nil)
	}
	return milder[:min(len(milder), most)]
}

// startOf is the recorded run up to a crash.
func (s *sweep) startOf(at crashState) *verdict.Run {
	recorded := &s.recorded.Run
	start := prefix(recorded, at.events)
	start.Crashes = slices.Clip(recorded.Crashes[:at.crashes])
	addCrash(start, verdict.Crash{When: at.when, Calls: at.disk.Calls(), Next: at.next, State: at.state})
	disk := at.disk
	if start.Size, start.Missed, start.Choices = 1, nil, nil; at.state != nil {
		disk, start.Size = at.state.Boot(faults.Options{}).Crash(), 2+len(at.state.Lost())
	}
	// A stall of the recorded run is in each of its recoveries, so no repeat could rule it out.
	if !recorded.Calm() {
		start.Claims.ScanInterval = start.Claims.Scan() + recorded.Process.LongestStall
	}
	start.Recovery = &verdict.Recovery{
		Disk: disk, Began: len(start.History), Dir: s.host.workDir.dir,
		PowerLoss: at.state != nil, Account: at.account, Port: s.port, Device: s.host.machine.Device(),
	}
	return start
}

// recover waits a little for the port, which another case may have been given for a moment.
func (s *sweep) recover(start *verdict.Run) (*verdict.Run, error) {
	for tries := 50; ; tries-- {
		run, err := recoverShipper(s.host, start)
		if tries == 1 || !errors.Is(err, syscall.EADDRINUSE) {
			return run, err
		}
		time.Sleep(200 * time.Millisecond)
	}
}
