package calibrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/calibrate/loop"
	"github.com/shipwreck/shipwreck/faults/calibrate/seen"
)

// maxFindings is how many forbidden states of one filesystem are shrunk and shown.
const maxFindings = 5

// A result is what one filesystem did over all trials.
type result struct {
	filesystem
	mkfs string
	// lossy counts the cuts after which the tree was not as the program left it.
	cuts, lossy int
	// outside counts, by profile name, the real states that the profile forbids.
	outside map[string]int
	// forbidden counts the cuts that broke a gate; findings holds the first few.
	forbidden int
	findings  []finding
	// kinds is nil unless the filesystem vouches for them.
	kinds *tally
}

// Run carries out the plan, in a process that [loop.Isolate] started. Its error
// means that it could not; for what it found, see [Report.Err].
func (p *Plan) Run(ctx context.Context) (*Report, error) {
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return nil, fmt.Errorf("reading the kernel's version: %w", err)
	}
	report := &Report{kernel: unix.ByteSliceToString(system.Release[:]), workloads: p.workloads, allLitmus: p.allLitmus, recorded: seen.OnExt4}
	for _, f := range p.filesystems {
		r, err := p.runOn(ctx, f)
		if err != nil {
			return nil, fmt.Errorf("calibrating against %s: %w", f.name, err)
		}
		report.results = append(report.results, r)
	}
	return report, nil
}

func (p *Plan) runOn(ctx context.Context, f filesystem) (r *result, err error) {
	volume, err := loop.New(ctx, f.format)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, volume.Close()) }()
	if r, err = compare(ctx, f, realMachine(volume), p.trials); err != nil {
		return nil, err
	}
	r.mkfs, err = loop.MkfsVersion(ctx, f.format)
	return r, err
}

// compare plays every trial on the machine, and holds the model to what it left.
func compare(ctx context.Context, f filesystem, play machine, trials []trial) (*result, error) {
	r := &result{filesystem: f, outside: map[string]int{}}
	if f.vouches {
		r.kinds = newTally()
	}
	interruptible := func(t trial) (faults.Listing, error) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return play(t)
	}
	for _, t := range trials {
		state, err := interruptible(t)
		if err != nil {
			return nil, fmt.Errorf("playing %s: %w", t.name, err)
		}
		if err := r.judge(t, state); err != nil {
			return nil, err
		}
	}
	for i, found := range r.findings {
		var err error
		if r.findings[i], err = found.shrink(interruptible); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *result) judge(t trial, state faults.Listing) error {
	var broken []faults.Profile
	for _, profile := range faults.Profiles() {
		crash, err := t.model(profile)
		if err != nil {
			return err
		}
		if _, allowed := crash.Match(state); !allowed {
			r.outside[profile.Name]++
			if slices.Contains(r.gates, profile) {
				broken = append(broken, profile)
			}
		}
		if profile == faults.Ext4 {
			r.count(t, crash, state)
		}
	}
	if len(broken) == 0 {
		return nil
	}
	r.forbidden++
	shown := slices.ContainsFunc(r.findings, func(f finding) bool { return f.trial.name == t.name })
	if !shown && len(r.findings) < maxFindings {
		// The loosest profile that breaks says the most.
		r.findings = append(r.findings, finding{profile: broken[len(broken)-1], trial: t, state: state})
	}
	return nil
}

func (r *result) count(t trial, crash *faults.Crash, state faults.Listing) {
	r.cuts++
	// With no choices to make, a power loss keeps everything.
	if !maps.Equal(state, crash.AfterKill(faults.Options{}).PowerLoss().List()) {
		r.lossy++
	}
	if r.kinds != nil {
		r.kinds.add(t.name, crash, state)
	}
}
