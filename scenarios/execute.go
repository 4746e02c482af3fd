package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// backlogs are the lengths that a backlog gets, in turn, until a step lands inside it.
var backlogs = []int{3_000, 40_000, 150_000}

// firstAttempt plays a case until its preconditions hold. On a real machine one
// can miss by bad luck. If they never can, it returns the run that broke most.
func (t *trial) firstAttempt(ctx context.Context, c program.Case, fit *checkup) (*attempt, error) {
	const misses = 3
	longer := backlogs
	var worstMoot *attempt
	for missed := 0; ; {
		a, err := t.attempt(ctx, c)
		if err != nil {
			return nil, err
		}
		if a.moot() && !a.run.CanaryLost && (worstMoot == nil || gravity(a.judgement) > gravity(worstMoot.judgement)) {
			worstMoot = a
		}
		switch {
		case a.run.CanaryLost:
			// Whatever became of it must not count against the program.
			c.Canary = false
		case a.counts() || a.breached():
			return a, nil
		case a.run.ShortBacklog && len(longer) > 0:
			c.Script, longer = t.Scenario.script.WithBacklog(longer[0]), longer[1:]
		case !c.Mounted && c.Script.ReusesInodes() && len(a.run.Unmet) > 0 && fit.worksOnMount():
			// The real filesystem chooses its own inode numbers.
			c.Mounted, c.Subject = true, fit.onMount().subject
		case missed+1 < misses:
			missed++
		case a.moot():
			return worstMoot, nil
		default:
			return a, nil
		}
	}
}

// execute judges a program, which has passed its control runs.
func (t *trial) execute(ctx context.Context, fit *checkup, options Options) error {
	t.World = "proc"
	c := program.Case{Script: t.Scenario.script, Subject: t.Subject, Corpus: t.corpus, Canary: fit.canary}
	if c.Mounted = c.Script.NeedsDisk(); c.Mounted {
		mount := fit.onMount()
		if mount.unfit != nil || mount.err != nil {
			t.refuse(mount.unfit)
			return mount.err
		}
		c.Subject, c.Plan = mount.subject, firstPlan(c.Script, options)
	}
	first, err := t.firstAttempt(ctx, c, fit)
	if cannot, ok := errors.AsType[*program.UnplayableError](err); ok {
		t.Reason = cannot.Error()
		return nil
	} else if err != nil {
		return err
	}
	var searched *search
	if first.counts() && options.Choices == nil && slices.Contains(c.Script.Powers(), script.PowerLosses) {
		if searched, err = t.search(ctx, first, options.States); err != nil {
			return err
		}
		first = searched.worst
	}
	all := series{first}
	if len(first.judgement.Violations) > 0 {
		if unfit, err := fit.features(t.Scenario.script); unfit != nil || err != nil {
			t.refuse(unfit)
			return err
		}
	}
	for round := 1; first.counts() && all.wantsRound(round); round++ {
		more, err := t.repeat(ctx, first.played, round)
		if err != nil {
			return err
		}
		all = append(all, more...)
	}
	if t.conclude(all); searched != nil {
		t.CrashStates, t.Coverage = len(searched.states), searched.String()+"; the one that decided: "+t.Coverage
		if why := searched.doubt(); why != "" && (t.Verdict == spec.Pass || t.Verdict == spec.Limit) {
			t.Verdict, t.Reason = spec.Inconclusive, why
		}
	}
	if fit.scanMeasured {
		t.Coverage += fmt.Sprintf("; scan_interval is taken as %s, from the control run", t.Subject.Claims.ScanInterval)
	}
	return nil
}

// repeat plays a round of two runs, and returns those that count.
func (t *trial) repeat(ctx context.Context, c program.Case, round int) (series, error) {
	pair := make(series, 2)
	var group errgroup.Group
	for i := range pair {
		group.Go(func() (err error) {
			if pair[i], err = t.attempt(ctx, c); err == nil {
				pair[i].round = round
			} else if _, cannot := errors.AsType[*program.UnplayableError](err); cannot {
				return nil // The other runs stand.
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pair, func(a *attempt) bool { return a == nil || !a.counts() || a.run.CanaryLost }), nil
}
