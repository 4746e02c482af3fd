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
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A Campaign says what [Explore] is to do. It needs a Duration or a number of
// Scenarios, and ends at whichever comes first.
type Campaign struct {
	// Duration bounds the whole campaign. A scenario that is under way at its end is left
	// out, and a failure that is being shrunk is a finding as it stands.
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
	// Jobs is how many scenarios are played side by side. Zero means one for each core, and for a
	// program, which mostly waits, twelve for each core and 32 at most.
	Jobs int
	// Baseline, if set, has the causes that are known. Their failures are only counted, and the
	// end of the Duration is kept for shrinking, without which they cannot be told from new ones.
	Baseline *Baseline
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
	// Failures counts the scenarios that failed for a cause that the baseline lacks. Those with one
	// cause give one finding.
	Failures int
	Findings []*Finding
	// Known counts, for each cause of the baseline, the scenarios that failed for it.
	Known []int
	// Unconfirmed counts the scenarios that had broken a promise, and were cut off before their verdict.
	Unconfirmed int
	// Unjudged has the reason of each control run that failed, and so left some scenarios without a verdict.
	Unjudged []string
}

// Explore plays generated scenarios. With an error, which may be that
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
	e := &explorer{Campaign: c, subj: subj, session: scenarios.NewSession(subj), began: time.Now()}
	if c.Baseline != nil {
		e.known, e.totals.Known = c.Baseline.Causes, make([]int, len(c.Baseline.Causes))
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	if e.stop = stop; c.Duration > 0 {
		defer time.AfterFunc(c.Duration, stop).Stop()
	}
	if err := e.control(running); err != nil {
		return Totals{}, cmp.Or(ctx.Err(), err)
	}
	jobs := runtime.GOMAXPROCS(0)
	if subj.Program != nil {
		jobs = min(12*jobs, 32)
	}
	group, running := errgroup.WithContext(running)
	for range cmp.Or(max(c.Jobs, 0), jobs) {
		group.Go(func() error { return e.work(running) })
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
	case c.Baseline != nil && c.Baseline.Subject != subj.Name:
		return fmt.Errorf("the baseline is of the subject %q, and not of %q", c.Baseline.Subject, subj.Name)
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
	subj    *subject.Subject
	session *scenarios.Session
	began   time.Time
	taken   atomic.Int64
	stop    func()
	known   []Cause

	mu     sync.Mutex
	totals Totals
}

// control finds a program that cannot be judged, before the time is spent on it.
func (e *explorer) control(ctx context.Context) error {
	if e.subj.Program == nil {
		return nil
	}
	p := player{subj: e.subj, session: e.session, name: "control"}
	decision, err := p.play(ctx, generators[e.Kinds[0]].Plain, scenarios.Options{States: scenarios.AsWritten})
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("the time was up before the control runs of %s had ended", e.subj.Name)
	case err != nil || decision.Verdict != spec.Inconclusive:
		return err
	}
	outcome, err := decision.Outcome()
	if err != nil {
		return err
	}
	return fmt.Errorf("%s cannot be judged: %s", e.subj.Name, outcome.Reason)
}

// patience is the longest that one failure is shrunk.
func (e *explorer) patience() time.Duration {
	if e.subj.Program != nil {
		// Each try takes seconds, and a long scenario needs dozens.
		return max(5*time.Minute, e.Duration/4)
	}
	return 30 * time.Second
}

// windsDown reports whether the time that is left is kept for shrinking.
func (e *explorer) windsDown() bool {
	return e.Baseline != nil && e.Duration > 0 && e.Duration-time.Since(e.began) < min(e.patience(), e.Duration/4)
}

func (e *explorer) work(ctx context.Context) error {
	for ctx.Err() == nil && !e.windsDown() {
		number := int(e.taken.Add(1)-1)*e.Shards + e.Shard
		if e.Scenarios > 0 && number >= e.Scenarios {
			break
		}
		if err := e.explore(ctx, number); err != nil {
			return err
		}
	}
	return nil
}

func (e *explorer) explore(ctx context.Context, number int) error {
	rng := rand.New(rand.NewPCG(e.Seed, uint64(number)))
	p := player{subj: e.subj, session: e.session, kind: e.pickKind(rng), seed: rng.Uint64(), profile: e.Profile}
	p.name = fmt.Sprintf("generated/%s-%d-%d", p.kind, e.Seed, number)
	cells := make([]uint32, 2+rng.IntN(1+rng.IntN(24)))
	for i := range cells {
		cells[i] = rng.Uint32()
	}
	s := p.kind.generate(e.subj, rng.Uint64(), cells)
	t := tally{known: map[int]bool{}}
	// A known failure ends one run and not the others, which may show a new one.
	for _, options := range p.runOptions(rng) {
		decision, err := p.play(ctx, s, options)
		if err != nil {
			if ctx.Err() == nil {
				return err
			}
			if t.unconfirmed = errors.Is(err, scenarios.ErrUnconfirmed); !t.unconfirmed && len(t.known) == 0 {
				return nil // It was cut off before it showed anything.
			}
			break
		}
		if decision.Control != nil {
			return e.noteUnjudged(decision)
		}
		t.states, t.conclusive = t.states+decision.CrashStates, t.conclusive || proved(decision)
		if decision.Verdict != spec.Fail {
			continue
		}
		met := time.Now()
		// The patience is no deadline of ctx, which would spoil a control run that others share.
		shrunk := p.shrink(ctx, s, decision, func(c Cause) bool { return e.hasMet(c) || time.Since(met) > e.patience() })
		if i := slices.IndexFunc(e.known, shrunk.cause.coveredBy); i >= 0 {
			t.known[i] = true
			continue
		}
		t.failed = true
		e.count(t)
		return e.keep(ctx, shrunk, met)
	}
	e.count(t)
	return nil
}

// A tally is what one scenario adds to the totals.
type tally struct {
	states                          int
	conclusive, failed, unconfirmed bool
	// known are the indexes of the baseline's causes that it met.
	known map[int]bool
}

// proved reports whether a verdict says anything of its subject.
func proved(d *scenarios.Decision) bool {
	return d.Verdict != spec.Inconclusive && d.Verdict != spec.Unsupported && d.Run.Checked.Owed > 0
}

// pickKind favours followed files, to which the most can happen.
func (e *explorer) pickKind(rng *rand.Rand) Kind {
	if rng.IntN(4) == 0 && slices.Contains(e.Kinds, Taildir) {
		return Taildir
	}
	return e.Kinds[rng.IntN(len(e.Kinds))]
}

// programBudgets give a shipper one recovery for each 240, and a log's driver as many as they say.
var programBudgets = []int{240, 240, 240, 480, 480, 720, 720, 1200}

// runOptions are the runs that one scenario gets. Some bugs need a rare scenario and some a rare
// crash, so most scenarios get a few runs and a few get a deep sweep. A sweep has one
// crash or two; the random runs can have many.
func (p player) runOptions(rng *rand.Rand) []scenarios.Options {
	if !p.simulated() {
		return []scenarios.Options{{States: programBudgets[rng.IntN(len(programBudgets))]}}
	}
	budgets := []int{2, 2, 2, 2, 2, 2, 2, 2, 12, 12, 12, 12, 50, 50, 200}
	return []scenarios.Options{
		{States: budgets[rng.IntN(len(budgets))]},
		{Choices: p.crashing(faults.Seeded(rng.Uint64()), 200)},
		{Choices: p.crashing(faults.Seeded(rng.Uint64()), 40)},
	}
}

func (e *explorer) count(t tally) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.totals.Scenarios++
	e.totals.CrashStates += t.states
	if t.failed {
		e.totals.Failures++
	}
	if t.unconfirmed {
		e.totals.Unconfirmed++
	}
	for i := range t.known {
		e.totals.Known[i]++
	}
	if t.conclusive || t.failed || len(t.known) > 0 {
		e.totals.Conclusive++
	}
	if e.Progress != nil {
		totals := e.totals
		totals.Known = slices.Clone(totals.Known)
		e.Progress(totals)
	}
}

func (e *explorer) noteUnjudged(d *scenarios.Decision) error {
	outcome, err := d.Outcome()
	if err != nil {
		return err
	}
	e.count(tally{})
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Contains(e.totals.Unjudged, outcome.Reason) {
		e.totals.Unjudged = append(e.totals.Unjudged, outcome.Reason)
	}
	return nil
}

// hasMet reports whether the baseline or a finding has the cause. A failure that has been shrunk to
// it is shrunk no further, since most of that work goes into proving that nothing more can go.
func (e *explorer) hasMet(c Cause) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.ContainsFunc(e.known, c.coveredBy) || e.totals.has(c)
}

func (t *Totals) has(c Cause) bool {
	return slices.ContainsFunc(t.Findings, func(f *Finding) bool { return c.coveredBy(f.Signature) })
}

func (e *explorer) keep(ctx context.Context, shrunk *shrinker, met time.Time) error {
	if e.hasMet(shrunk.cause) {
		return nil
	}
	f, err := shrunk.finding(ctx)
	if err != nil {
		return err
	}
	f.After = met.Sub(e.began)
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.totals.Findings) == e.Findings || e.totals.has(f.Signature) {
		return nil
	}
	if e.totals.Findings = append(e.totals.Findings, f); len(e.totals.Findings) == e.Findings {
		e.stop()
	}
	if e.Found != nil {
		e.Found(f)
	}
	return nil
}
