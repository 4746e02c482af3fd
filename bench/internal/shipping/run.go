package shipping

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
	"github.com/shipwreck/shipwreck/bench/internal/traffic"
	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

const (
	// glance is how often a run looks at its program. Arrivals are timed by the sink.
	glance = 100 * time.Millisecond
	// grace lets a program read its last answer, and shows a repeat that follows at once.
	grace = 100 * time.Millisecond
	// longestLinger bounds the wait for a program's next scan.
	longestLinger = 2 * time.Second
)

func acknowledges(s Shipper) bool { return sink.Refuses(s.Program.Sink) }

// A run is one shipper on one workload, once.
type run struct {
	*yard
	shipper Shipper
	rig     *program.Rig
	tally   *tally

	// These are since the last start.
	began     time.Time
	ownCPU    time.Duration
	usage     process.Usage
	seesUsage bool
	// overtime adds to the timeout.
	overtime time.Duration
}

func (y *yard) time(ctx context.Context, s Shipper) (values []measure.Value, err error) {
	if err := y.suits(s, y.backlog); err != nil {
		return nil, err
	}
	if err := y.stock(ctx); err != nil {
		return nil, err
	}
	// No order is claimed from one generation of a file to the next.
	ordered := s.Claims.Ordered && y.main != medianLatency
	r := &run{yard: y, shipper: s, tally: newTally(y.backlog.Audit(ordered))}
	r.tally.keepsLF = slices.Contains(s.Claims.Normalises, spec.KeepsLF)
	setup := spec.Setup{Glob: "*.log", Spool: y.spool}
	if s.Rotated == subject.Inside {
		setup.Glob = "*.log*"
	}
	if r.rig, err = program.NewRig(s.Program, y.dir, setup, y.backlog.Names(), r.tally.take); err != nil {
		return nil, err
	}
	defer func() { err = r.rig.Hide(errors.Join(err, r.rig.Close())) }()
	if err := r.start(); err != nil {
		return nil, err
	}
	if values, err = y.play(r, ctx); err != nil {
		return nil, err
	}
	r.linger(ctx)
	if _, err := r.stop(ctx); err != nil {
		return nil, err
	}
	return values, r.judgeRepeats()
}

// linger waits for one more scan, at which a shipper that does not keep its place sends
// its lines again. That shows in any run, so only the first pays for it.
func (r *run) linger(ctx context.Context) {
	if slices.Contains(r.lingered, r.shipper.Subject) {
		return
	}
	r.lingered = append(r.lingered, r.shipper.Subject)
	select {
	case <-time.After(min(r.shipper.Claims.Scan(), longestLinger)):
	case <-ctx.Done():
	}
}

func (r *run) start() (err error) {
	r.usage, r.ownCPU = process.Usage{}, ownCPU()
	r.began, err = r.rig.Start()
	return err
}

// stop goes on auditing until the program is gone.
func (r *run) stop(ctx context.Context) (obeyed bool, err error) {
	time.Sleep(grace)
	obeyed = r.rig.Stop(ctx)
	if flaw := r.tally.standing().flaw; flaw != nil {
		return obeyed, r.blame(flaw, "")
	}
	return obeyed, r.misunderstanding()
}

// await returns the moment at which the last line that is owed arrived.
func (r *run) await(ctx context.Context) (time.Time, error) {
	ticker := time.NewTicker(glance)
	defer ticker.Stop()
	for moved, arrived := time.Now(), 0; ; {
		status, exited := r.rig.Exit()
		// Looking each time catches the peak of a process that does not last.
		if usage, known := r.rig.Usage(); known {
			r.usage, r.seesUsage = process.Usage{CPU: usage.CPU, PeakBytes: max(usage.PeakBytes, r.usage.PeakBytes)}, true
		}
		now := r.tally.standing()
		if now.arrived > arrived {
			moved, arrived = time.Now(), now.arrived
		}
		progress := fmt.Sprintf("%d of %d lines", now.arrived, now.arrived+now.owed)
		switch {
		case now.flaw != nil:
			return time.Time{}, r.blame(now.flaw, "")
		case exited:
			return time.Time{}, r.explain(fmt.Errorf("it ended by itself (%s) after %s", status, progress))
		case now.owed == 0:
			return now.latest, nil
		case time.Since(moved) > r.options.Patience:
			return time.Time{}, r.stalled(progress)
		case time.Since(r.began) > r.options.Timeout+r.overtime:
			return time.Time{}, fmt.Errorf("it had delivered %s when its %s were up", progress, r.options.Timeout)
		}
		select {
		case <-ticker.C:
		case <-r.tally.news:
		case <-ctx.Done():
			return time.Time{}, ctx.Err()
		}
	}
}

// stalled calls it a loss only if later lines have passed one that is missing.
func (r *run) stalled(progress string) error {
	text := fmt.Sprintf("nothing new came for %s, after %s", r.options.Patience, progress)
	var gap *traffic.Flaw
	if r.tally.with(func() { gap = r.tally.audit.Gap() }); gap != nil {
		return r.blame(gap, "; "+text)
	}
	return r.explain(errors.New(text))
}

// blame holds a flaw against the shipper as far as the spec would.
func (r *run) blame(flaw *traffic.Flaw, detail string) error {
	switch err := r.misunderstanding(); {
	case err != nil:
		return err
	case flaw.Kind == traffic.Repeated && r.rig.AckLost():
		return fmt.Errorf("%w, %s", flaw, afterLostAck)
	default:
		return fmt.Errorf("%w: %w%s", measure.ErrWrong, flaw, detail)
	}
}

const afterLostAck = "after an answer that the shipper did not wait for"

// judgeRepeats holds those that followed a restart to the claims, as a scenario does.
func (r *run) judgeRepeats() error {
	var repeats int
	r.tally.with(func() { repeats = r.tally.audit.Repeats() })
	claims, text := r.shipper.Claims, fmt.Sprintf("%d of its lines arrived again after a restart", repeats)
	switch {
	case repeats == 0:
		return nil
	case claims.Delivery != spec.ExactlyOnceDelivery && (claims.MaxRepeats == nil || repeats <= *claims.MaxRepeats):
		return fmt.Errorf("%s, and %w", text, measure.ErrUnclaimed)
	case r.rig.AckLost():
		return fmt.Errorf("%s, %s", text, afterLostAck)
	default:
		return fmt.Errorf("%w: %s", measure.ErrWrong, text)
	}
}

// misunderstanding points to the manifest, and is no evidence against the shipper.
func (r *run) misunderstanding() error {
	if complaints := r.rig.Complaints(); len(complaints) > 0 {
		return fmt.Errorf("the sink complained: %s", complaints[0])
	}
	return nil
}

func (r *run) explain(err error) error {
	if complaint := r.misunderstanding(); complaint != nil {
		return fmt.Errorf("%w; %w", err, complaint)
	}
	if words := r.rig.LastWords(); words != "" {
		return fmt.Errorf("%w; its last words were %.200q", err, words)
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

// ownCPU is this process's, which during a backlog does little but receive and audit.
func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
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
	return append(append(values, r.costs()...), measure.Cost("sink CPU", "s", (ownCPU()-r.ownCPU).Seconds())), nil
}

func (y *yard) speed(elapsed time.Duration) []measure.Value {
	return []measure.Value{
		measure.Rate(linesPerSecond, float64(y.backlog.Lines())/elapsed.Seconds()),
		measure.Rate("MB/s", float64(y.backlog.Bytes())/1e6/elapsed.Seconds()),
	}
}
