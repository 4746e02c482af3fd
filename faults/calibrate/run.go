package calibrate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
)

// maxCounterexamples is how many forbidden states of one filesystem are shrunk and shown.
const maxCounterexamples = 5

// A result is what one filesystem did over all cases.
type result struct {
	filesystem
	mkfs string
	// lossy counts the cuts after which the tree was not as the program left it.
	cuts, lossy int
	// outside counts, by profile name, the real states that the profile forbids.
	outside map[string]int
	// forbidden counts the cuts whose state a profile in mustAllow forbids, and
	// counterexamples holds the first few.
	forbidden       int
	counterexamples []counterexample
	// kinds is nil unless the filesystem counts them.
	kinds *kindCounts
}

// A machine plays a case and returns what is there after the reboot.
type machine func(testCase) (faults.Listing, error)

// compare plays every case on the machine, and holds the model to what it left.
func compare(ctx context.Context, f filesystem, play machine, cases []testCase) (*result, error) {
	r := &result{filesystem: f, outside: map[string]int{}}
	if f.countsKinds {
		r.kinds = newKindCounts()
	}
	interruptible := func(t testCase) (faults.Listing, error) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return play(t)
	}
	for _, t := range cases {
		state, err := interruptible(t)
		if err != nil {
			return nil, fmt.Errorf("playing %s: %w", t.name, err)
		}
		if err := r.check(t, state); err != nil {
			return nil, err
		}
	}
	for i, found := range r.counterexamples {
		var err error
		if r.counterexamples[i], err = found.shrink(interruptible); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *result) check(t testCase, state faults.Listing) error {
	var forbidding []faults.Profile
	for _, profile := range faults.Profiles() {
		crash, err := t.model(profile)
		if err != nil {
			return err
		}
		if _, allowed := crash.Match(state); !allowed {
			r.outside[profile.Name]++
			if slices.Contains(r.mustAllow, profile) {
				forbidding = append(forbidding, profile)
			}
		}
		if profile == faults.Ext4 {
			r.count(t, crash, state)
		}
	}
	if len(forbidding) == 0 {
		return nil
	}
	r.forbidden++
	shown := slices.ContainsFunc(r.counterexamples, func(f counterexample) bool { return f.testCase.name == t.name })
	if !shown && len(r.counterexamples) < maxCounterexamples {
		// The loosest profile that forbids it says the most.
		r.counterexamples = append(r.counterexamples, counterexample{profile: forbidding[len(forbidding)-1], testCase: t, state: state})
	}
	return nil
}

func (r *result) count(t testCase, crash *faults.Crash, state faults.Listing) {
	r.cuts++
	// With no choices to make, a power loss keeps everything.
	if !maps.Equal(state, crash.AfterKill(faults.Options{}).PowerLoss().List()) {
		r.lossy++
	}
	if r.kinds != nil {
		r.kinds.add(t.name, crash, state)
	}
}
