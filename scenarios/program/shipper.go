package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/kinds/shipper"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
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

func (shipperProgram) method(s *script.Script, _ int) spec.Search {
	if slices.Contains(s.Capabilities(), spec.PowerLosses) {
		return spec.SamplePowerLosses
	}
	return spec.NoSearch
}

func (shipperProgram) variations(first machine.Record, states int) []machine.Plan {
	// A run takes seconds, so it counts for this many states of a budget.
	const statesPerRun = 100
	return first.Variations(max(states/statesPerRun-1, 0), false)
}

// A run takes memory for each line, so the large ones of a process take turns.
const (
	largeRun    = 5_000
	linesAtOnce = 150_000
)

var linesInPlay = semaphore.NewWeighted(linesAtOnce)

func (shipperProgram) play(ctx context.Context, c Case) (run *Run, err error) {
	if lines := int64(min(shipper.Bulk(c.Script), linesAtOnce)); lines >= largeRun {
		if err := linesInPlay.Acquire(ctx, lines); err != nil {
			return nil, err
		}
		defer linesInPlay.Release(lines)
	}
	program := c.Subject.Program
	f, err := newWorkDir(program)
	if err != nil {
		return nil, err
	}
	defer func() { err = f.Secrets.HideError(errors.Join(err, process.RemoveAll(f.dir))) }()
	c.Canary = c.Canary && !c.Mounted
	w := &shipperWorld{ctx: ctx, Case: c, workDir: f, wake: make(chan struct{}, 1)}
	has := play.World{Host: w, Realtime: w, HostShipper: func(play.ShipperOpener) play.ShipperHost { return w }}
	if c.Mounted {
		if w.machine, err = f.mount(c.Plan, w.noteCrashBegun); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, w.machine.Close()) }()
		has.Machine, has.Mount = mounted{w}, mounted{w}
	}
	w.reproducer = &reproducer{logs: f.Logs, syncs: c.Mounted}
	w.watch.run()
	w.recorder = play.NewRecorder(c.Script.Claims(c.Subject.Claims), w.watch.read)
	w.unfinished.from, w.unfinished.to = shipper.Unfinished(c.Script)
	w.deliveriesLeft.Store(deliveriesPerLine*int64(shipper.Bulk(c.Script)) + spareDeliveries)
	w.sink, err = sink.Open(program.Sink, sink.Options{
		Record: w.receive, Room: w.recorder.Capacity, Flooded: func() { w.sinkFlooded.Store(true) }, File: f.SinkFile, Field: program.SinkField,
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, w.sink.Close()) }()
	defer w.reap()
	files := shipper.WatchedPaths(c.Script)
	if canary := shipper.CanaryPath(c.Script); c.Canary && canary != "" {
		files = append(slices.Clip(files), canary)
	}
	f.SinkPort = w.sink.Port()
	f.Watch(c.Script.Setup.Glob, files)
	w.run.Run.Run, err = play.Play(kinds.Of(c.Script), c.Script, has, play.Inputs{Recorder: w.recorder, Corpus: c.Corpus, Canary: c.Canary})
	if _, explained := errors.AsType[unplayableError](err); !explained && errors.Is(err, fs.ErrNotExist) {
		err = unplayableError{fmt.Errorf("a log file is gone, though the program may not remove or rename one that it follows: %w", err)}
	}
	if err = cmp.Or(ctx.Err(), w.failure, err); err != nil {
		return nil, err
	}
	result := w.run
	p := &result.Process
	if c.Mounted {
		result.record, p.OutsideMount = w.machine.Record(), f.offTheMount()
	}
	if reviser, ok := w.sink.(sink.Reviser); ok {
		withdraw(&result.Run.Run, reviser.Withdrawn())
	}
	p.Sink, p.Stderr, p.Complaints = program.Sink, w.stderr.String(), w.sink.Complaints()
	p.Starved, p.LongestStall = w.clock.Withheld, w.clock.LongestStall
	p.Script = w.reproducer.script(c.Script.Summary, c.Script.Setup.Glob)
	p.UnreadAnswer = result.History.Index(history.AckLost) >= 0 && !slices.Contains(c.Script.Capabilities(), spec.SinkFaults) &&
		result.History.Index(history.Killed) < 0 && result.History.Index(history.PowerLost) < 0
	f.hide(&result.Run)
	return &result, nil
}
