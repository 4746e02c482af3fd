package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// DefaultStates is the budget of a sweep whose [Options] name none.
const DefaultStates = 1200

// Options adjust a run. The zero value is ready to use.
type Options struct {
	// Seed decides interleavings, short reads and samples.
	Seed uint64
	// Profile is the crash model of the simulated disk. The zero value is posix. A
	// program is always judged under ext4.
	Profile faults.Profile
	// States is the most crash states to check for a small scenario. A large one
	// gets proportionally fewer. A shipper that is a program gets one run for each
	// hundred, in a scenario with a power loss.
	States int
	// Thorough makes the sweep of a Go subject go on after a fail, so that its extents
	// show what that fail would hide. The verdict and its evidence stay the same.
	Thorough bool
	// Corpus, if not empty, gives the bodies of plain records. No line may hold a
	// line feed.
	Corpus [][]byte
	// Goroutines runs the concurrent clients of a scenario as real goroutines, with
	// crashes at random in place of a sweep. The subject must be safe for that, and
	// a failure cannot be replayed.
	Goroutines bool
	// Jobs is how many cases of programs run side by side. Zero means twelve for each
	// core, and 32 at most.
	Jobs int
	// Choices, if set, makes every decision of a single run, in place of a sweep.
	// The choice labelled "crash" goes on with 0, kills with 1 and cuts the power
	// with 2. A program follows the choices that are saved in the scenario, if it has
	// any, and otherwise gets one added crash at most.
	Choices faults.Source
}

// An Outcome is a result with the evidence for it.
type Outcome struct {
	spec.Result
	// Saved is a scenario file that repeats the run in which a clause broke. It is
	// nil if none did.
	Saved []byte
	// Transcript tells that run step by step.
	Transcript []string
	// View is porcupine's HTML view of that run, if it was not linearizable.
	View []byte
	// Evidence is that run, if the subject is a program and did not pass.
	Evidence *Evidence
	// Loaded are the paths of the files that a program was seen to run.
	Loaded []string
}

// Run plays one scenario for one subject, which it must concern.
func Run(ctx context.Context, subj *subject.Subject, scenario *Scenario, options Options) (*Outcome, error) {
	if !scenario.Concerns(subj) {
		return nil, fmt.Errorf("the scenario %s is not for the kind of subject that %s is", scenario.name, subj.Name)
	}
	outcomes, err := RunAll(ctx, []Case{{subj, scenario}}, options, nil)
	if err != nil {
		return nil, err
	}
	return outcomes[0], nil
}

// A Case is a subject and a scenario that concerns it.
type Case struct {
	Subject  *subject.Subject
	Scenario *Scenario
}

// Cases pairs each subject with the scenarios that concern it.
func Cases(subjects []*subject.Subject, scenarios []*Scenario) []Case {
	var cases []Case
	for _, subj := range subjects {
		for _, scenario := range scenarios {
			if scenario.Concerns(subj) {
				cases = append(cases, Case{subj, scenario})
			}
		}
	}
	return cases
}

// RunAll runs cases side by side, and returns their outcomes in the same order.
// finished, if not nil, hears of each as it ends, one at a time. With an error,
// it returns the outcomes of those that had ended.
//
// A program first gets control runs with no faults. If it does not pass those, its
// cases are inconclusive: nothing is known of a shipper that is set up wrongly. A
// case in which it breaks a clause is repeated. What its templates take from the
// environment is secret, and is in no outcome.
func RunAll(ctx context.Context, cases []Case, options Options, finished func(*Outcome)) ([]*Outcome, error) {
	outcomes := make([]*Outcome, len(cases))
	controls := map[*subject.Subject]func() (*checkup, error){}
	conditions := map[*subject.Subject]map[string]string{}
	var programs []*subject.Program
	for _, c := range cases {
		if controls[c.Subject] == nil {
			controls[c.Subject] = sync.OnceValues(func() (*checkup, error) { return control(ctx, c.Subject) })
			conditions[c.Subject] = conditionsOf(c.Subject, options)
			programs = append(programs, c.Subject.Program)
		}
	}
	secrets := manifest.Secrets(programs...)
	options.Corpus = hideInCorpus(options.Corpus, secrets)
	var mu sync.Mutex
	// Simulations fill the cores, which would make programs miss their deadlines,
	// so the two take turns. Programs mostly wait, and many can share a core.
	runEach := func(programs bool, atOnce int) error {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(atOnce)
		for _, i := range slowFirst(cases) {
			c := cases[i]
			if (c.Subject.Program != nil) != programs {
				continue
			}
			group.Go(func() error {
				outcome, err := c.run(ctx, options, controls[c.Subject])
				if err != nil {
					return fmt.Errorf("running %s for %s: %w", c.Scenario.name, c.Subject.Name, err)
				}
				if c.Subject.Program != nil {
					hideInWords(&outcome.Result, secrets)
				}
				outcome.Conditions = maps.Clone(conditions[c.Subject])
				outcome.Conditions["steps"] = c.Scenario.Digest()
				mu.Lock()
				defer mu.Unlock()
				if outcomes[i] = outcome; finished != nil {
					finished(outcome)
				}
				return nil
			})
		}
		return group.Wait()
	}
	cores := runtime.GOMAXPROCS(0)
	err := runEach(false, cores)
	if err == nil {
		err = runEach(true, cmp.Or(max(options.Jobs, 0), min(12*cores, 32)))
	}
	return slices.DeleteFunc(outcomes, func(o *Outcome) bool { return o == nil }), err
}

// slowFirst orders the cases of each program so that those which may wait out a
// retry interval, or are played many times, do not hold up the end of the run.
func slowFirst(cases []Case) []int {
	order, rank, first := make([]int, len(cases)), make([]int, len(cases)), map[*subject.Subject]int{}
	for i, c := range cases {
		if _, seen := first[c.Subject]; !seen {
			first[c.Subject] = i
		}
		order[i], rank[i] = i, 2*first[c.Subject]
		slow := func(p script.Power) bool { return p == script.SinkFaults || p.OfTheDisk() }
		if c.Subject.Program == nil || !slices.ContainsFunc(c.Scenario.script.Powers(), slow) {
			rank[i]++
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank[a], rank[b]) })
	return order
}

func (c Case) run(ctx context.Context, options Options, control func() (*checkup, error)) (*Outcome, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if c.Subject.Rotated == subject.Inside {
		c.Scenario = &Scenario{name: c.Scenario.name, script: cmp.Or(c.Scenario.script.KeepingRotated(), c.Scenario.script)}
	}
	t := &trial{Case: c, corpus: corpusFor(c.Scenario.name, options)}
	if bodies := c.Scenario.script.Bodies; len(bodies) > 0 {
		t.corpus = bodies
	}
	t.Result = spec.Result{Subject: c.Subject.Name, Scenario: c.Scenario.name, Broken: []spec.Clause{}, Seed: options.Seed}
	if t.Reason = c.Unsupported(); t.Reason != "" {
		t.Verdict = spec.Unsupported
		return &t.Outcome, nil
	}
	if options.States = cmp.Or(options.States, DefaultStates); c.Subject.Program == nil {
		return &t.Outcome, t.simulate(ctx, options)
	}
	checked, err := control()
	if err != nil {
		return nil, err
	}
	t.Subject, t.Version, t.Loaded = checked.subject, checked.version, checked.loaded
	if checked.unfit != nil {
		t.refuse(checked.unfit)
		return &t.Outcome, nil
	}
	if t.Subject.Program.Log {
		return &t.Outcome, t.executeLog(ctx, options)
	}
	return &t.Outcome, t.execute(ctx, checked, options)
}

// Unsupported says what the case needs that its subject or its world lacks. It is
// empty for a case that can run.
func (c Case) Unsupported() string {
	s, subj := c.Scenario.script, c.Subject
	for _, feature := range s.Features() {
		if !slices.Contains(subj.Features, feature) {
			return fmt.Sprintf("needs the feature %q", feature)
		}
	}
	if name := s.Setup.Encoding; name != "" && len(subj.Encodings) > 0 && !slices.Contains(subj.Encodings, name) {
		return "needs the encoding " + name
	}
	if policy := s.Setup.Decode; policy != "" && len(subj.Decodes) > 0 && !slices.Contains(subj.Decodes, policy) {
		return fmt.Sprintf("needs the decode policy %q", policy)
	}
	if subj.Rotated == subject.Outside && s.RotatesInsideGlob() {
		return "keeps rotated files in the glob"
	}
	if s.Resends() && subj.Claims.Delivery != spec.ExactlyOnceDelivery {
		return "needs idempotent producers"
	}
	if subj.Rotated == subject.Inside && s.KeepingRotated() == nil {
		return "rotates files out of the glob"
	}
	if subj.Program == nil {
		return ""
	}
	if subj.Program.Log {
		return c.logLacks()
	}
	if s.Setup.Multiline != "" && !program.Frames(subj.Program) {
		return "needs a sink that frames records"
	}
	for _, power := range s.Powers() {
		if why := program.Lacks(subj.Program, power); why != "" {
			return why
		}
	}
	return ""
}
