package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/fuzz/internal/generate"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A Campaign says what [Explore] is to do. It needs a Duration or a number of
// Scenarios, and ends at whichever comes first.
type Campaign struct {
	// Duration is how long scenarios are played. Shrinking may go on after it.
	Duration time.Duration
	// Scenarios is how many to generate, over all shards.
	Scenarios int
	// Seed and a scenario's number decide that scenario.
	Seed uint64
	// Shard, of Shards, plays the numbers that leave that remainder.
	Shard, Shards int
	// Kinds are those to generate; by default, all that the subject can play.
	Kinds []Kind
	// Profile is the crash model of the simulated disk. The zero value is posix.
	Profile faults.Profile
	// Findings is how many end the campaign; 25 by default.
	Findings int
	// Progress hears of the totals after each scenario, and Found of each finding.
	// They are called one at a time, and may be nil.
	Progress func(Totals)
	Found    func(*Finding)
}

// Totals are what a campaign has done.
type Totals struct {
	// Scenarios were played, of which Conclusive tested something.
	Scenarios, Conclusive int
	// CrashStates were recovered and checked.
	CrashStates int
	// Failures counts the scenarios that failed. One that has the same clause and
	// the steps of an earlier finding, in their order, is taken for the same bug.
	Failures int
	Findings []*Finding
}

// Explore plays generated scenarios on all cores. With an error, which may be that
// of ctx, it still returns what it has done and found.
func Explore(ctx context.Context, subj *subject.Subject, c Campaign) (Totals, error) {
	const usualFindings = 25
	c.Shards, c.Findings = cmp.Or(c.Shards, 1), cmp.Or(c.Findings, usualFindings)
	if len(c.Kinds) == 0 {
		c.Kinds = Kinds(subj)
	}
	if err := c.check(subj); err != nil {
		return Totals{}, err
	}
	e := &explorer{Campaign: c, subj: subj, began: time.Now()}
	if err := e.control(ctx); err != nil {
		return Totals{}, err
	}
	workers := runtime.GOMAXPROCS(0)
	if subj.Program != nil {
		workers = min(4*workers, 16) // Programs mostly wait.
	}
	e.shrinking, e.enough = context.WithCancel(ctx)
	defer e.enough()
	group, playing := errgroup.WithContext(e.shrinking)
	if c.Duration > 0 {
		var cancel func()
		playing, cancel = context.WithTimeout(playing, c.Duration)
		defer cancel()
	}
	for range workers {
		group.Go(func() error { return e.work(playing) })
	}
	err := group.Wait()
	return e.totals, cmp.Or(err, ctx.Err())
}

func (c *Campaign) check(subj *subject.Subject) error {
	playable := Kinds(subj)
	switch {
	case c.Duration <= 0 && c.Scenarios <= 0:
		return errors.New("a campaign needs a duration or a number of scenarios")
	case c.Shard < 0 || c.Shard >= c.Shards:
		return fmt.Errorf("there is no shard %d of %d; they count from 0", c.Shard, c.Shards)
	case len(playable) == 0:
		return fmt.Errorf("%s can play no kind of scenario", subj.Name)
	}
	for _, kind := range c.Kinds {
		if !slices.Contains(playable, kind) {
			return fmt.Errorf("%s cannot play scenarios of the kind %q, only %v", subj.Name, kind, playable)
		}
	}
	return nil
}

type explorer struct {
	Campaign
	subj  *subject.Subject
	began time.Time
	taken atomic.Int64
	// shrinking outlasts the duration, and ends when there are enough findings.
	shrinking context.Context
	enough    func()

	mu     sync.Mutex
	totals Totals
}

// control finds a program that cannot be judged, before the time is spent on it.
func (e *explorer) control(ctx context.Context) error {
	if e.subj.Program == nil {
		return nil
	}
	outcome, err := player{subj: e.subj, name: "control"}.play(ctx, generators[e.Kinds[0]].Plain, scenarios.Options{})
	if err == nil && outcome.Verdict == spec.Inconclusive {
		return fmt.Errorf("%s cannot be judged: %s", e.subj.Name, outcome.Reason)
	}
	return err
}

func (e *explorer) work(ctx context.Context) error {
	for ctx.Err() == nil {
		number := int(e.taken.Add(1)-1)*e.Shards + e.Shard
		if e.Scenarios > 0 && number >= e.Scenarios {
			break
		}
		if err := e.explore(ctx, number); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func (e *explorer) explore(ctx context.Context, number int) error {
	rng := rand.New(rand.NewPCG(e.Seed, uint64(number)))
	p := player{subj: e.subj, kind: e.pickKind(rng), seed: rng.Uint64(), profile: e.Profile}
	p.name = fmt.Sprintf("generated/%s-%d-%d", p.kind, e.Seed, number)
	cells := make([]uint32, 2+rng.IntN(1+rng.IntN(24)))
	for i := range cells {
		cells[i] = rng.Uint32()
	}
	s := p.kind.generate(e.subj, rng.Uint64(), cells)
	var outcome *scenarios.Outcome
	states, conclusive := 0, false
	for _, options := range p.runOptions(rng) {
		var err error
		if outcome, err = p.play(ctx, s, options); err != nil {
			return err
		}
		states, conclusive = states+outcome.CrashStates, conclusive || proved(outcome)
		if outcome.Verdict == spec.Fail {
			break
		}
	}
	after := time.Since(e.began)
	if e.count(states, conclusive, outcome); outcome.Verdict == spec.Fail && !e.knows(p.kind, failedClause(outcome), s.Verbs()) {
		e.keep(p, s, outcome, after)
	}
	return nil
}

// proved reports whether an outcome says anything of its subject.
func proved(outcome *scenarios.Outcome) bool {
	return outcome.Verdict != spec.Inconclusive && outcome.Verdict != spec.Unsupported && outcome.Owed > 0
}

// pickKind favours followed files, to which the most can happen.
func (e *explorer) pickKind(rng *rand.Rand) Kind {
	if rng.IntN(4) == 0 && slices.Contains(e.Kinds, Taildir) {
		return Taildir
	}
	return e.Kinds[rng.IntN(len(e.Kinds))]
}

// runOptions are the runs that one scenario gets. Some bugs need a rare scenario and some a rare
// crash, so most scenarios get a few runs and a few get a deep sweep. A sweep has one
// crash or two; the random runs can have many.
func (p player) runOptions(rng *rand.Rand) []scenarios.Options {
	if !p.simulated() {
		return []scenarios.Options{{}}
	}
	budgets := []int{2, 2, 2, 2, 2, 2, 2, 2, 12, 12, 12, 12, 50, 50, 200}
	return []scenarios.Options{
		{States: budgets[rng.IntN(len(budgets))]},
		{Choices: p.crashing(faults.Seeded(rng.Uint64()), 200)},
		{Choices: p.crashing(faults.Seeded(rng.Uint64()), 40)},
	}
}

func (e *explorer) count(states int, conclusive bool, last *scenarios.Outcome) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.totals.Scenarios++
	e.totals.CrashStates += states
	if last.Verdict == spec.Fail {
		e.totals.Failures++
	}
	if conclusive || last.Verdict == spec.Fail {
		e.totals.Conclusive++
	}
	if e.Progress != nil {
		e.Progress(e.totals)
	}
}

func (e *explorer) knows(kind Kind, clause spec.Clause, verbs []string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.totals.explain(kind, clause, verbs)
}

// explain reports whether a finding accounts for a failure.
func (t *Totals) explain(kind Kind, clause spec.Clause, verbs []string) bool {
	return slices.ContainsFunc(t.Findings, func(f *Finding) bool {
		needed := f.verbs
		for _, verb := range verbs {
			if len(needed) > 0 && verb == needed[0] {
				needed = needed[1:]
			}
		}
		return f.Kind == kind && failedClause(f.Outcome) == clause && len(needed) == 0
	})
}

func (e *explorer) keep(p player, s generate.Scenario, outcome *scenarios.Outcome, after time.Duration) {
	patience := 30 * time.Second
	if !p.simulated() {
		patience = 3 * time.Minute
	}
	f := p.shrink(e.shrinking, s, outcome, patience)
	f.After = after
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.totals.Findings) == e.Findings || e.totals.explain(f.Kind, failedClause(f.Outcome), f.verbs) {
		return
	}
	if e.totals.Findings = append(e.totals.Findings, f); len(e.totals.Findings) == e.Findings {
		e.enough()
	}
	if e.Found != nil {
		e.Found(f)
	}
}
