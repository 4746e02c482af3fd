package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds/shipper"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A shipperProgram reads files and delivers to a sink, on the real clock.
type shipperProgram struct{}

func (shipperProgram) needsMount(needed []spec.Capability) (bool, spec.Capability) {
	for _, capability := range slices.Backward(needed) {
		if capability.OfTheDisk() {
			return true, capability
		}
	}
	return false, ""
}

func (shipperProgram) policy(*script.Script) verdict.Policy { return verdict.Policy{Timed: true} }

func (shipperProgram) releasesUnchecked(subj *subject.Subject) bool { return !ChecksRelease(subj) }

// A run takes memory for each line, so the large ones of a process take turns.
const (
	largeRun    = 5_000
	linesAtOnce = 450_000
)

var linesInPlay = semaphore.NewWeighted(linesAtOnce)

// TakesTurns reports whether the runs of a script are among those.
func TakesTurns(s *script.Script) bool { return shipper.Bulk(s) >= largeRun }

func awaitRoom(ctx context.Context, s *script.Script) (done func(), err error) {
	if !TakesTurns(s) {
		return func() {}, nil
	}
	// One that needed all the room would keep it empty while it waits.
	lines := int64(min(shipper.Bulk(s), linesAtOnce/2))
	return func() { linesInPlay.Release(lines) }, linesInPlay.Acquire(ctx, lines)
}

func (shipperProgram) play(ctx context.Context, c Case) (run *Run, err error) {
	done, err := awaitRoom(ctx, c.Script)
	if err != nil {
		return nil, err
	}
	defer done()
	c.Canary = c.allowsCanary()
	w := &shipperWorld{}
	err = w.host(ctx, c, func() (err error) {
		run, err = w.playOnce(w.play)
		return err
	})
	return run, err
}

// allowsCanary is false where its lines could harm the scenario's, as by ending one that is half written.
func (c Case) allowsCanary() bool {
	return c.Canary && !c.Mounted && (!shipper.LeavesLineOpen(c.Script) || !sink.JoinsFiles(c.Subject.Program.Sink))
}

func (w *shipperWorld) play() error {
	if shipper.StateIsPrefix(w.Script) && !w.Mounted {
		if err := w.workDir.shortenState(); err != nil {
			return err
		}
	}
	w.unfinished.from, w.unfinished.to = shipper.Unfinished(w.Script)
	return w.withSink(0, func(has play.World, in play.Inputs) error { return w.interpret(w.Script, has, in) })
}

// withSink gives the world a sink while act lasts, on any free port if that is zero, and then
// completes the run.
func (w *shipperWorld) withSink(port int, act func(play.World, play.Inputs) error) (err error) {
	c, f, program := w.Case, w.workDir, w.Subject.Program
	has := play.World{Host: w, Realtime: w, HostShipper: func(play.ShipperOpener) play.ShipperHost { return w }}
	if c.Mounted {
		has.Machine, has.Mount = w, w
	}
	w.reproducer = &reproducer{logs: f.Logs, syncs: c.Mounted}
	if w.points != nil {
		has.Watch = func(account func() play.Account) { w.points.account = account }
		defer w.points.end()
	}
	w.deliveriesLeft.Store(deliveriesPerLine*int64(shipper.Bulk(c.Script)) + spareDeliveries)
	if err := w.boot(); err != nil {
		return err
	}
	if w.isolated.Load() != nil {
		defer func() { w.isolated.Load().Close() }()
	}
	if p := program.Pipeline; p != nil {
		w.unwrapper = newUnwrapper(p, w.recorder)
		// What a power loss makes of a line could not be known again at the sink.
		c.writerSyncs = c.writerSyncs || p.ChangesRecords() || p.HasShapes()
		for _, dir := range logDirs(p) {
			w.reproducer.line("mkdir -p %s", w.reproducer.name(dir))
		}
	}
	options := sink.Options{
		Record: w.receive, Capacity: w.recorder.Capacity, Flooded: func() { w.sinkFlooded.Store(true) }, File: f.SinkFile, Field: program.SinkField,
		Port: port,
	}
	w.placeSink(&options)
	w.sink, err = sink.Open(program.Sink, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.sink.Close()) }()
	defer w.observer.answerLookups(w.isolated.Load())()
	defer w.observer.conclude(w)
	defer w.reap()
	files := shipper.WatchedPaths(c.Script)
	if canary := shipper.CanaryPath(c.Script); c.Canary && canary != "" {
		files = append(slices.Clip(files), canary)
		if err := f.reserveCanary(); err != nil {
			return fmt.Errorf("making the canary: %w", err)
		}
	}
	f.SinkPort = w.sink.Port()
	f.watch(c.Script, files)
	err = act(has, play.Inputs{Recorder: w.recorder, Corpus: c.Corpus, Canary: c.Canary, WriterSyncs: c.writerSyncs})
	if _, explained := errors.AsType[unplayableError](err); !explained && errors.Is(err, fs.ErrNotExist) {
		err = unplayableError{fmt.Errorf("a log file is gone, though the program may not remove or rename one that it follows: %w", err)}
	}
	if err = cmp.Or(w.ctx.Err(), w.failure, err); err != nil {
		return err
	}
	result, p := &w.run, &w.run.Process
	if c.Mounted {
		p.OutsideMount = f.offTheMount()
	}
	if reviser, ok := w.sink.(sink.Withdrawer); ok {
		withdraw(&result.Run.Run, reviser.Withdrawn())
	}
	p.Sink, p.Complaints, p.Malformed = program.Sink, w.sink.Complaints(), sink.OnlyMalformed(w.sink)
	if result.heard = sink.HeardBy(w.sink); w.unwrapper != nil {
		result.inputs, result.foreign, p.Joined = w.unwrapper.learnt()
	}
	if w.unwrapper != nil && sink.IsSpecialCase(result.heard.Fits, program.Sink) {
		p.FitterSink = result.heard.Fits
	}
	p.Starved, p.LongestStall = w.clock.Withheld, w.clock.LongestStall
	p.Script = w.reproducer.script(c.Script.Summary, c.Script.Setup.Glob)
	p.UnreadAnswer = result.History.Index(history.AckLost) >= 0 && !slices.Contains(c.Script.Capabilities(), spec.SinkFaults) &&
		result.History.Index(history.Killed) < 0 && result.History.Index(history.PowerLost) < 0
	return nil
}
