package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A shipper's run takes seconds, so it counts for this many states of a budget.
const statesPerShipperRun = 100

// runsAtOnce bounds the runs that one search plays side by side.
const runsAtOnce = 4

// A search plays a scenario with a power loss again and again, with other crash
// points and states, and keeps the worst run.
type search struct {
	*trial
	worst *attempt
	// runs counts those that proved something, and added those of them with an added crash.
	runs, added int
	states      map[uint64]bool
	// spoiled has the reason of each run that proved nothing, and unplayable that of
	// the first which the program kept from being played.
	spoiled    []string
	unplayable string
	// mostRepeats is the most that an added crash caused within the subject's claims.
	mostRepeats int
}

// search starts from the run with the harshest state at each written power loss.
func (t *trial) search(ctx context.Context, first *attempt, budget int) (*search, error) {
	s := &search{trial: t, worst: first, states: map[uint64]bool{}}
	s.visit(first)
	plans := first.run.Machine.Variations(max(budget/statesPerShipperRun-1, 0), false)
	if saved := t.Scenario.script.Choices; len(saved) > 0 {
		plans = slices.Insert(plans, 0, machine.Plan(saved))
	}
	for wave := range slices.Chunk(plans, runsAtOnce) {
		if s.settled() {
			break
		}
		attempts, err := s.play(ctx, wave)
		if err != nil {
			return nil, err
		}
		for _, a := range attempts {
			s.visit(a)
		}
	}
	return s, s.blame(ctx)
}

// play runs the case once for each plan, and once more if a stall spoils that.
func (s *search) play(ctx context.Context, plans []machine.Plan) (series, error) {
	attempts := make(series, len(plans))
	refusals := make([]string, len(plans))
	var group errgroup.Group
	for i, plan := range plans {
		c := s.worst.played
		c.Plan = plan
		group.Go(func() (err error) {
			if attempts[i], err = s.attempt(ctx, c); err == nil && attempts[i].void != "" && !attempts[i].breached() {
				attempts[i], err = s.attempt(ctx, c)
			}
			if cannot, ok := errors.AsType[*program.UnplayableError](err); ok {
				refusals[i] = cannot.Error()
				return nil // A fail in another run stands.
			}
			return err
		})
	}
	err := group.Wait()
	s.unplayable = cmp.Or(s.unplayable, cmp.Or(refusals...))
	return slices.DeleteFunc(attempts, func(a *attempt) bool { return a == nil }), err
}

func (s *search) visit(a *attempt) {
	added := a.run.Machine.Plan.AddsCrash()
	if a.counts() {
		if s.runs++; added {
			s.added++
		}
		for _, crash := range a.run.Machine.Crashes {
			if crash.State != nil {
				s.states[crash.State.Digest()] = true
			}
		}
	} else {
		s.spoiled = append(s.spoiled, a.doubt)
	}
	switch {
	case added && gravity(a.judgement) == repeating:
		// As in a sweep, those repeats are held to the claimed bound, and no more.
		s.mostRepeats = max(s.mostRepeats, a.judgement.Repeated)
	case a.severity() > s.worst.severity():
		s.worst = a
	}
}

// doubt says why the absence of a fail proves too little.
func (s *search) doubt() string {
	switch {
	case s.unplayable != "":
		return "in a run with another crash: " + s.unplayable
	case len(s.spoiled) > s.runs:
		return fmt.Sprintf("%d of %d runs proved nothing: %s", len(s.spoiled), len(s.spoiled)+s.runs, s.spoiled[0])
	default:
		return ""
	}
}

// damages reports whether records were lost, mangled or stalled.
func damages(j check.Result) bool {
	return slices.ContainsFunc(j.Violations, func(b spec.Violation) bool {
		return b.Clause == spec.NoLoss || b.Clause == spec.Intact || b.Clause == spec.Live
	})
}

// sure reports whether no trouble of the machine can explain what went wrong.
func (a *attempt) sure() bool { return a.calm() && !a.killedFromOutside() || a.failsToRestart() }

// outcome orders runs by what they show: a fail, then one that is void and so keeps the
// case from passing, then a limit. Equals go by gravity, and then by damage.
func (a *attempt) outcome() int {
	outcome := gravity(a.judgement)
	switch {
	case outcome == harmless || outcome < failing && !a.counts():
		return 0
	case a.accuses():
		outcome += losing
	}
	if outcome *= 2; damages(a.judgement) {
		outcome++
	}
	return outcome
}

// severity orders runs by outcome, and then by whether a stall could explain it.
func (a *attempt) severity() int {
	severity := 2 * a.outcome()
	if severity > 0 && a.sure() {
		severity++
	}
	return severity
}

// settled reports whether no further run could change the verdict, or tell much more.
func (s *search) settled() bool {
	a := s.worst
	return a.counts() && a.sure() && (a.accuses() || !s.Subject.Claims.PowerLoss && damages(a.judgement))
}

// blame looks for a run that goes as wrong with less lost, so that what the report
// lists is what did the harm.
func (s *search) blame(ctx context.Context) error {
	if !s.worst.counts() || len(s.worst.judgement.Violations) == 0 {
		return nil
	}
	rounds, tries := 2, 2*runsAtOnce
	if !s.worst.accuses() && !damages(s.worst.judgement) {
		rounds, tries = 1, runsAtOnce/2
	}
	for range rounds {
		before := s.worst
		attempts, err := s.play(ctx, before.run.Machine.Milder(tries))
		if err != nil {
			return err
		}
		for _, a := range attempts {
			s.narrow(a)
		}
		if s.worst.outcome() > before.outcome() {
			return s.blame(ctx)
		}
		// One round has tried all that there is to drop from a single crash.
		if s.worst == before || len(before.run.Machine.Crashes) == 1 {
			break
		}
	}
	return nil
}

// narrow takes a milder run that went as wrong, or worse: to lose less may do more
// harm, or leave a state that no longer excuses the break.
func (s *search) narrow(a *attempt) {
	worst := s.worst
	asWrong := a.severity() >= worst.severity() && breaksAll(a.judgement, gravest(worst.judgement))
	if a.counts() && (a.outcome() > worst.outcome() || asWrong && a.run.Machine.Harm() < worst.run.Machine.Harm()) {
		s.worst = a
	}
}

// gravest leaves out the breaks that only come along with a worse one.
func gravest(j check.Result) check.Result {
	worst := gravity(j)
	j.Violations = slices.DeleteFunc(slices.Clone(j.Violations), func(b spec.Violation) bool {
		return gravity(check.Result{Violations: []spec.Violation{b}}) < worst
	})
	return j
}

func (s *search) String() string {
	text := fmt.Sprintf("power losses are sampled, harshest first: %d runs, %d with one added before a call", s.runs, s.added)
	if len(s.spoiled) > 0 {
		text += fmt.Sprintf(", and %d more that proved nothing", len(s.spoiled))
	}
	if s.mostRepeats > 0 {
		text += fmt.Sprintf("; repeats after an added crash, within its claims: at most %d", s.mostRepeats)
	}
	return text
}
