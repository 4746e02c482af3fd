package program

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// downtime is how long the history has a shipper down before a recovery. The files keep the times of
// the recorded run, so by the shipper's clock a rotated one has been still for long enough to have ended.
const downtime = 2 * time.Second

// recoverShipper starts a shipper on the disk of start, which is a run that ends in a crash, and
// returns the two as one run. It uses the directory and the mount of host.
func recoverShipper(host *world, start *verdict.Run) (*verdict.Run, error) {
	from := *start.Recovery
	from.OtherDevice = host.machine.Device() != from.Device
	err := host.machine.Swap(from.Disk.AfterKill(faults.Options{Now: time.Now}))
	if err == nil {
		err = host.workDir.emptyOffTheMount()
	}
	if err != nil {
		return nil, fmt.Errorf("serving the disk of a crash: %w", err)
	}
	w := &shipperWorld{world: world{
		ctx: host.ctx, Case: host.Case, workDir: host.workDir, machine: host.machine, supervisor: host.supervisor, wake: host.wake,
	}}
	w.run.Claims, w.recorder = start.Claims, play.NewRecorder(start.Claims, w.watch.read)
	w.recorder.Continue(start.History)
	w.watch.reset(lastTime(start.History) + downtime)
	w.watch.run()
	// It may have stored that it is to leave the sink alone for a while.
	w.sinkFaulted.Store(start.History.Index(history.SinkDown) >= 0 || start.History.Index(history.Hung) >= 0)
	err = w.withSink(from.Port, func(has play.World, in play.Inputs) (err error) {
		w.run.Run.Run, err = play.Resume(kinds.Of(w.Script), w.Script, has, in, start.Steps, from.Account, func(account play.Account) {
			from.Account, from.Began = account, len(w.recorder.History())
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	run := w.run.Run
	run.Crashes, run.AddedCrash, run.Size, run.Recovery = start.Crashes, true, start.Size, &from
	run.CorpusUsed = max(run.CorpusUsed, start.CorpusUsed)
	// No script could lay out the disk that it began with.
	run.Process.Mounted, run.Process.SyncsUnseen, run.Process.Stderr, run.Process.Script = true, start.Process.SyncsUnseen, w.stderr.String(), nil
	w.workDir.hide(&run)
	return &run, nil
}

func (shipperProgram) recoverAgain(ctx context.Context, c Case, start *verdict.Run) (run *verdict.Run, err error) {
	c.Mounted, c.Canary = true, false
	w, recorded := &world{}, start.Recovery.Dir
	defer machine.ReserveDevice(start.Recovery.Device)()
	err = w.host(ctx, c, func() (err error) {
		if w.workDir.dir != recorded {
			return unplayableError{fmt.Errorf("the saved disk names its files below %q, which is in use or is not in the temporary directory; set TMPDIR to %q", recorded, filepath.Dir(recorded))}
		}
		run, err = recoverShipper(w, start)
		return err
	})
	return run, err
}
