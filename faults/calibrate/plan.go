package calibrate

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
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
	cases       []testCase
	// allLitmus means that every recorded kind has a workload that provokes it.
	allLitmus bool
}

// NewPlan checks the options and lays out the cases.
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
	add := func(w workload, partial []background) {
		if !wanted.MatchString(w.name) {
			return
		}
		p.workloads++
		for _, before := range slices.Concat([]background{atOnce, afterCommit}, partial) {
			p.cases = append(p.cases, testCase{workload: w, background: before, salt: uint64(len(p.cases))})
		}
	}
	for _, w := range litmus() {
		add(w, partialWritebacks)
	}
	p.allLitmus = p.workloads == len(litmus())
	for i, w := range generate(opts.Seed, opts.Generated) {
		add(w, partialWritebacks[i%len(partialWritebacks):][:1])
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
			f.mustAllow = slices.Concat(f.mustAllow, extra)
			chosen = append(chosen, f)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("unknown filesystem %q: want one of %v", opts.Filesystem, names)
	}
	return chosen, nil
}
