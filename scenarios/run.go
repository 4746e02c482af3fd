package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/sim"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// DefaultStates is the budget of a sweep whose [Options] name none.
const DefaultStates = 1200

// DefaultDuration is the time for a shipper's sweeps, if [Options] name none.
const DefaultDuration = 3 * time.Minute

// AsWritten is the States of [Options] that plays a scenario once and adds no crashes.
const AsWritten = -1

// Options adjust a run. The zero value is ready to use.
type Options struct {
	// Seed decides interleavings, short reads and samples.
	Seed uint64
	// Profile is the crash model of the simulated disk. With the zero value a Go subject gets
	// posix, and a log's driver is held to what a real ext4 has been seen to do. A shipper that
	// is a program always is.
	Profile faults.Profile
	// States is the most crash states to check for a small scenario. A large one
	// gets proportionally fewer. A Go subject spends on second crashes all that the single ones
	// leave, but only a little of [DefaultStates] if this is zero. A shipper that is a program gets one for each
	// 240. A log's driver gets just that many, and
	// fewer than [DefaultStates] if this is zero.
	States int
	// Duration is about how long the sweeps of each shipper that is a program may take, with
	// its cases side by side. Zero means [DefaultDuration].
	Duration time.Duration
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
	// Jobs is how many cases of programs run side by side. Zero means twenty for each
	// core, and 40 at most.
	Jobs int
	// Choices, if set, makes every decision of a single run, in place of a sweep.
	// The choice labelled "crash" goes on with 0, kills with 1 and cuts the power
	// with 2. A program follows the choices that are saved in the scenario, if it has
	// any, and otherwise gets one added crash at most.
	Choices faults.Source
	// Waiting, if set, hears when a case begins to wait for a program's lines, and when that ends.
	// Cases call it side by side.
	Waiting func(Case, Wait) (ended func())
}

// A Wait says how long a case will wait for lines that do not come.
type Wait = program.Wait

func (o Options) jobs() int { return cmp.Or(max(o.Jobs, 0), min(20*runtime.GOMAXPROCS(0), 40)) }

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

// RunAll runs cases side by side, and returns their outcomes in the same order.
// finished, if not nil, hears of each as it ends, one at a time. With an error,
// it returns the outcomes of those that had ended.
//
// A program first gets control runs with no faults. If it does not pass those, its
// cases are inconclusive: nothing is known of a shipper that is set up wrongly. A
// case in which it violates a clause is repeated. What its templates take from the
// environment is secret, and is in no outcome.
func RunAll(ctx context.Context, cases []Case, options Options, finished func(*Outcome)) ([]*Outcome, error) {
	outcomes := make([]*Outcome, len(cases))
	runners := map[*subject.Subject]*runner{}
	var programs []*subject.Program
	for _, c := range cases {
		if runners[c.Subject] == nil {
			runners[c.Subject] = &runner{conditions: conditionsOf(c.Subject, options)}
			programs = append(programs, c.Subject.Program)
		}
		if c.Subject.Program != nil && c.Unsupported() == nil {
			runners[c.Subject].cases++
		}
	}
	secrets := manifest.Secrets(programs...)
	options.Corpus = hideInCorpus(options.Corpus, secrets)
	for subj, r := range runners {
		r.controls = program.NewControls(subj, options.Corpus...)
	}
	var mu sync.Mutex
	// Simulations fill the cores, which would make programs miss their deadlines,
	// so the two take turns. Programs mostly wait, and many can share a core.
	runEach := func(programs bool, atOnce int) error {
		group, ctx := errgroup.WithContext(ctx)
		q := newQueue(cases, programs, atOnce)
		for range atOnce {
			group.Go(func() error {
				for i := range q.take {
					c := cases[i]
					outcome, err := runners[c.Subject].run(ctx, c, options)
					if err != nil {
						return fmt.Errorf("running %s for %s: %w", c.Scenario.name, c.Subject.Name, err)
					}
					if c.Subject.Program != nil {
						hideInWords(&outcome.Result, secrets)
					}
					mu.Lock()
					if outcomes[i] = outcome; finished != nil {
						finished(outcome)
					}
					mu.Unlock()
				}
				return nil
			})
		}
		return group.Wait()
	}
	err := runEach(false, runtime.GOMAXPROCS(0))
	if err == nil {
		err = runEach(true, options.jobs())
	}
	return slices.DeleteFunc(outcomes, func(o *Outcome) bool { return o == nil }), err
}

// A runner runs the cases of one subject, and holds what they share.
type runner struct {
	conditions map[string]string
	controls   *program.Controls
	// cases counts those that a program can run.
	cases int

	mu sync.Mutex
	// evidence is that of each failed control run, which may be large.
	evidence map[*verdict.ControlFailure]*Evidence
}

func (r *runner) run(ctx context.Context, c Case, options Options) (*Outcome, error) {
	p, err := r.play(ctx, c, options)
	if err != nil {
		return nil, err
	}
	o, err := p.outcome()
	if err != nil {
		return nil, err
	}
	if failure := p.facts.Control; failure != nil && failure.Run != nil {
		o.Evidence = r.controlEvidence(p, failure)
	}
	o.Seed, o.Conditions = options.Seed, maps.Clone(r.conditions)
	o.Conditions["steps"] = c.Scenario.Digest()
	if keeps := p.facts.Coverage.Keeps; keeps != nil {
		o.Conditions["keeps"] = strings.Join(keeps, ",")
	}
	if p.policy.Timed && options.States >= 0 && program.CanRecord() && !p.facts.Coverage.Unswept.Lasts() {
		o.Conditions["swept"] = "true"
	}
	return o, nil
}

// play picks the backend, which is all that tells a Go subject from a program.
func (r *runner) play(ctx context.Context, c Case, options Options) (p *played, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.Scenario = &Scenario{name: c.Scenario.name, script: c.Scenario.kind().Fit(c.Scenario.script, c.Subject), builtIn: c.Scenario.builtIn}
	p = &played{Case: c, facts: &verdict.Facts{Unsupported: c.Unsupported()}, script: c.Scenario.script, corpus: corpusFor(c.Scenario.name, options)}
	if len(p.script.Bodies) > 0 {
		p.corpus = p.script.Bodies
	}
	switch states := cmp.Or(options.States, DefaultStates); {
	case p.facts.Unsupported != nil:
	case c.Subject.Program == nil:
		profile := cmp.Or(options.Profile, faults.Posix)
		b := sim.NewBackend(
			sim.Case{Script: p.script, Subject: c.Subject, Profile: profile, Corpus: p.corpus, Goroutines: options.Goroutines},
			sim.Search{Seed: options.Seed, States: states, FewSecondCrashes: options.States == 0, Choices: options.Choices})
		p.policy, p.world, p.profile = c.policy(b.Policy()), spec.WorldSimulated, profile.Name
		p.policy.Thorough = options.Thorough
		p.facts, err = search(ctx, b, p.policy)
		p.panic = b.Panic()
	default:
		var waiting func(Wait) func()
		if options.Waiting != nil {
			waiting = func(w Wait) func() { return options.Waiting(c, w) }
		}
		b := r.controls.NewBackend(p.script, p.corpus, program.Search{
			Waiting: waiting, States: states, ByDefault: options.States == 0, Choices: options.Choices, Profile: options.Profile, Seed: options.Seed,
			Time: cmp.Or(options.Duration, DefaultDuration) / time.Duration(max(r.cases, options.jobs())) * time.Duration(options.jobs()),
		})
		p.policy, p.world = c.policy(b.Policy()), spec.WorldProcess
		p.facts, err = search(ctx, b, p.policy)
		p.script, p.profile = b.Script(), b.Profile(p.facts.Worst())
		p.version, p.loaded = r.controls.Program()
	}
	return p, err
}

func (r *runner) controlEvidence(p *played, failure *verdict.ControlFailure) *Evidence {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.evidence == nil {
		r.evidence = map[*verdict.ControlFailure]*Evidence{}
	}
	if r.evidence[failure] == nil {
		r.evidence[failure], _ = p.evidence(failure.Run, failure.Reason.Control.Name(), "", nil)
	}
	return r.evidence[failure]
}
