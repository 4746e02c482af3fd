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

func (shipperProgram) variations(first machine.Summary, states int) []machine.Plan {
	// A run takes seconds, so it counts for this many states of a budget.
	const statesPerRun = 100
	return first.Variations(max(states/statesPerRun-1, 0))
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
	c.Canary = c.Canary && !c.Mounted
	w := &shipperWorld{}
	err = w.host(ctx, c, func() (err error) {
		run, err = w.playOnce(w.play)
		return err
	})
	return run, err
}

func (w *shipperWorld) play() (err error) {
	c, f, program := w.Case, w.workDir, w.Subject.Program
	has := play.World{Host: w, Realtime: w, HostShipper: func(play.ShipperOpener) play.ShipperHost { return w }}
	if c.Mounted {
		has.Machine, has.Mount = w, w
	}
	w.reproducer = &reproducer{logs: f.Logs, syncs: c.Mounted}
	w.unfinished.from, w.unfinished.to = shipper.Unfinished(c.Script)
	w.deliveriesLeft.Store(deliveriesPerLine*int64(shipper.Bulk(c.Script)) + spareDeliveries)
	w.sink, err = sink.Open(program.Sink, sink.Options{
		Record: w.receive, Capacity: w.recorder.Capacity, Flooded: func() { w.sinkFlooded.Store(true) }, File: f.SinkFile, Field: program.SinkField,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.sink.Close()) }()
	defer w.reap()
	files := shipper.WatchedPaths(c.Script)
	if canary := shipper.CanaryPath(c.Script); c.Canary && canary != "" {
		files = append(slices.Clip(files), canary)
	}
	f.SinkPort = w.sink.Port()
	f.Watch(c.Script.Setup.Glob, files)
	err = w.interpret(c.Script, has, play.Inputs{Corpus: c.Corpus, Canary: c.Canary})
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
	p.Sink, p.Complaints = program.Sink, w.sink.Complaints()
	p.Starved, p.LongestStall = w.clock.Withheld, w.clock.LongestStall
	p.Script = w.reproducer.script(c.Script.Summary, c.Script.Setup.Glob)
	p.UnreadAnswer = result.History.Index(history.AckLost) >= 0 && !slices.Contains(c.Script.Capabilities(), spec.SinkFaults) &&
		result.History.Index(history.Killed) < 0 && result.History.Index(history.PowerLost) < 0
	return nil
}
