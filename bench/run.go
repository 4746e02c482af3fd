package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
	"github.com/shipwreck/shipwreck/bench/internal/traffic"
	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

const (
	// pollInterval is how often a run looks at its program. Arrivals are timed by the sink.
	pollInterval = 100 * time.Millisecond
	// grace lets a program read its last answer, and shows a repeat that follows at once.
	grace = 100 * time.Millisecond
)

// A run is one shipper on one workload, once.
type run struct {
	*workDir
	shipper  shipper
	rig      *program.Rig
	arrivals *arrivals

	// These are since the last start.
	began time.Time
	// sinkCPU is this process's at the start. During a backlog it does little but receive and audit.
	sinkCPU   time.Duration
	usage     process.Usage
	seesUsage bool
	// extraTime adds to the timeout.
	extraTime time.Duration
}

func (d *workDir) time(ctx context.Context, s shipper) (values []measure.Value, err error) {
	if err := d.supports(s, d.backlog); err != nil {
		return nil, err
	}
	if err := d.writeBacklog(ctx); err != nil {
		return nil, err
	}
	// No order is claimed from one generation of a file to the next.
	ordered := s.Claims.Ordered && d.main != medianLatency
	r := &run{workDir: d, shipper: s, arrivals: newArrivals(d.backlog.Audit(ordered))}
	r.arrivals.keepsLF = slices.Contains(s.Claims.Normalises, spec.KeepsLF)
	setup := spec.Setup{Glob: "*.log", Spool: d.spool}
	if s.Rotated == subject.Inside {
		setup.Glob = "*.log*"
	}
	if r.rig, err = program.NewRig(s.Program, d.dir, setup, d.backlog.Names(), r.arrivals.take); err != nil {
		return nil, err
	}
	defer func() { err = r.rig.Hide(errors.Join(err, r.rig.Close())) }()
	if err := r.start(); err != nil {
		return nil, err
	}
	if values, err = d.play(r, ctx); err != nil {
		return nil, err
	}
	r.watchForRepeats(ctx)
	if _, err := r.stop(ctx); err != nil {
		return nil, err
	}
	return values, r.checkRepeats()
}

// watchForRepeats waits for one more scan, at which a shipper that does not keep its place sends its
// lines again. That shows in any run of a workload, so only the first pays for it. The shipper's very
// first run also waits until it would try the sink again, as it does if it has missed an answer.
func (r *run) watchForRepeats(ctx context.Context) {
	if slices.Contains(r.watched, r.shipper.Subject) {
		return
	}
	r.watched = append(r.watched, r.shipper.Subject)
	watch := r.shipper.Claims.Scan()
	r.shipper.firstRun.Do(func() { watch += r.shipper.Claims.Retry() })
	watching, stop := context.WithTimeout(ctx, watch)
	defer stop()
	for now, _ := r.arrivals.snapshot(); now.Violation == nil && watching.Err() == nil; now, _ = r.arrivals.snapshot() {
		select {
		case <-r.arrivals.settled:
		case <-watching.Done():
		}
	}
}

func (r *run) start() (err error) {
	r.usage, r.sinkCPU = process.Usage{}, measure.CPUTime()
	r.began, err = r.rig.Start()
	return err
}

// stop goes on auditing until the program is gone.
func (r *run) stop(ctx context.Context) (stopped bool, err error) {
	time.Sleep(grace)
	stopped = r.rig.Stop(ctx)
	if now, _ := r.arrivals.snapshot(); now.Violation != nil {
		return stopped, r.attribute(now.Violation, "")
	}
	return stopped, r.sinkError()
}

// await returns the moment at which the last line that is owed arrived.
func (r *run) await(ctx context.Context) (time.Time, error) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for called := time.Now(); ; {
		status, exited := r.rig.Exit()
		// Looking each time catches the peak of a process that does not last.
		if usage, known := r.rig.Usage(); known {
			r.usage, r.seesUsage = process.Usage{CPU: usage.CPU, PeakBytes: max(usage.PeakBytes, r.usage.PeakBytes)}, true
		}
		now, latest := r.arrivals.snapshot()
		progress := fmt.Sprintf("%d of %d lines", now.Arrived, now.Arrived+now.Owed)
		switch {
		case now.Violation != nil:
			return time.Time{}, r.attribute(now.Violation, "")
		case exited:
			return time.Time{}, r.explain(fmt.Errorf("it ended by itself (%s) after %s", status, progress))
		case now.Owed == 0:
			return latest, nil
		case min(time.Since(called), time.Since(latest)) > r.options.Patience:
			return time.Time{}, r.stalled(progress)
		case time.Since(r.began) > r.options.Timeout+r.extraTime:
			return time.Time{}, fmt.Errorf("it had delivered %s when its %s were up", progress, r.options.Timeout)
		}
		select {
		case <-ticker.C:
		case <-r.arrivals.settled:
		case <-ctx.Done():
			return time.Time{}, ctx.Err()
		}
	}
}

// stalled calls it a loss only if later lines have passed one that is missing.
func (r *run) stalled(progress string) error {
	text := fmt.Sprintf("nothing new came for %s, after %s", r.options.Patience, progress)
	var gap error
	if r.arrivals.with(func() { gap = r.arrivals.audit.Gap() }); gap != nil {
		return r.attribute(gap, "; "+text)
	}
	return r.explain(errors.New(text))
}

// attribute blames the shipper for a violation only where the spec would.
func (r *run) attribute(violation error, detail string) error {
	switch err := r.sinkError(); {
	case err != nil:
		return err
	case errors.Is(violation, traffic.ErrRepeated) && r.rig.AckLost():
		return fmt.Errorf("%w, %s", violation, afterLostAck)
	default:
		return fmt.Errorf("%w: %w%s", measure.ErrWrong, violation, detail)
	}
}

const afterLostAck = "after an answer that the shipper did not wait for"

// checkRepeats holds those that followed a restart to the claims, as a scenario does.
func (r *run) checkRepeats() error {
	now, _ := r.arrivals.snapshot()
	claims, text := r.shipper.Claims, fmt.Sprintf("%d of its lines arrived again after a restart", now.Repeats)
	switch {
	case now.Repeats == 0:
		return nil
	case claims.Delivery != spec.ExactlyOnceDelivery && (claims.MaxRepeats == nil || now.Repeats <= *claims.MaxRepeats):
		return fmt.Errorf("%s, and %w", text, measure.ErrUnclaimed)
	case r.rig.AckLost():
		return fmt.Errorf("%s, %s", text, afterLostAck)
	default:
		return fmt.Errorf("%w: %s", measure.ErrWrong, text)
	}
}

// sinkError points to the manifest, and is no evidence against the shipper.
func (r *run) sinkError() error {
	if complaints := r.rig.Complaints(); len(complaints) > 0 {
		return fmt.Errorf("the sink complained: %s", complaints[0])
	}
	return nil
}

func (r *run) explain(err error) error {
	if complaint := r.sinkError(); complaint != nil {
		return fmt.Errorf("%w; %w", err, complaint)
	}
	if words := r.rig.LastOutput(); words != "" {
		return fmt.Errorf("%w; its last output was %.200q", err, words)
	}
	return err
}

// costs are those up to the last await.
func (r *run) costs() []measure.Value {
	if !r.seesUsage {
		return nil
	}
	return []measure.Value{
		measure.Cost("CPU time", "s", r.usage.CPU.Seconds()),
		measure.Cost("peak memory", "MiB", float64(r.usage.PeakBytes)/(1<<20)),
	}
}

// drain times a backlog, from the program's start to the arrival of its last line.
func (r *run) drain(ctx context.Context) ([]measure.Value, error) {
	done, err := r.await(ctx)
	if err != nil {
		return nil, err
	}
	values := r.speed(done.Sub(r.began))
	if r.seesUsage {
		values = append(values, measure.Rate(linesPerCPUSecond, float64(r.backlog.Lines())/r.usage.CPU.Seconds()))
	}
	return append(append(values, r.costs()...), measure.Cost("sink CPU", "s", (measure.CPUTime()-r.sinkCPU).Seconds())), nil
}

func (d *workDir) speed(elapsed time.Duration) []measure.Value {
	return []measure.Value{
		measure.Rate(linesPerSecond, float64(d.backlog.Lines())/elapsed.Seconds()),
		measure.Rate("MB/s", float64(d.backlog.Bytes())/1e6/elapsed.Seconds()),
	}
}
