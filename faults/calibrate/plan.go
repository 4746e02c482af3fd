package calibrate

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/calibrate/loop"
)

// Options choose what to calibrate. The zero value is every litmus workload on
// every filesystem.
type Options struct {
	// Generated is how many workloads to draw from Seed.
	Generated int
	Seed      int64
	// Workloads, if set, is a regular expression that selects workloads by name.
	Workloads string
	// Filesystem, if set, names the only filesystem to try.
	Filesystem string
	// Profile, if set, names a profile that must also allow every real state.
	Profile string
}

// A Plan is a calibration that is ready to run.
type Plan struct {
	filesystems []filesystem
	workloads   int
	trials      []trial
	// allLitmus means that every recorded kind has a workload that provokes it.
	allLitmus bool
}

// NewPlan checks the options and lays out the trials.
func NewPlan(opts Options) (*Plan, error) {
	if opts.Generated < 0 {
		return nil, fmt.Errorf("cannot generate %d workloads", opts.Generated)
	}
	wanted, err := regexp.Compile(opts.Workloads)
	if err != nil {
		return nil, fmt.Errorf("selecting workloads: %w", err)
	}
	p := &Plan{}
	if p.filesystems, err = chooseFilesystems(opts); err != nil {
		return nil, err
	}
	add := func(w workload, partial []prelude) {
		if !wanted.MatchString(w.name) {
			return
		}
		p.workloads++
		for _, before := range slices.Concat([]prelude{atOnce, afterCommit}, partial) {
			p.trials = append(p.trials, trial{workload: w, prelude: before, salt: uint64(len(p.trials))})
		}
	}
	for _, w := range litmus() {
		add(w, partialPreludes)
	}
	p.allLitmus = p.workloads == len(litmus())
	for i, w := range generate(opts.Seed, opts.Generated) {
		add(w, partialPreludes[i%len(partialPreludes):][:1])
	}
	if p.workloads == 0 {
		return nil, fmt.Errorf("no workload matches %q", opts.Workloads)
	}
	return p, nil
}

func chooseFilesystems(opts Options) ([]filesystem, error) {
	extra := slices.DeleteFunc(faults.Profiles(), func(p faults.Profile) bool { return p.Name != opts.Profile })
	if opts.Profile != "" && len(extra) == 0 {
		return nil, fmt.Errorf("unknown profile %q: want one of %v", opts.Profile, faults.Profiles())
	}
	var chosen []filesystem
	var names []string
	for _, f := range filesystems {
		names = append(names, f.name)
		if opts.Filesystem == "" || opts.Filesystem == f.name {
			f.gates = slices.Concat(f.gates, extra)
			chosen = append(chosen, f)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("unknown filesystem %q: want one of %v", opts.Filesystem, names)
	}
	return chosen, nil
}

// Check says what this machine lacks to run the plan.
func (p *Plan) Check() error {
	var formats []loop.Format
	for _, f := range p.filesystems {
		formats = append(formats, f.format)
	}
	return loop.Check(formats...)
}
