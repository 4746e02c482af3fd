package mutants

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/fuzz/mutants/worker"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

const (
	workerCommand = "./fuzz/mutants/cmd/worker"
	// playLimit ends a mutant that loops. A scenario takes a second or so.
	playLimit = 5 * time.Minute
)

var shipperFamilies = strings.Fields("basic rotation identity encoding framing crash io sink signal pair spool")

// familiesOf gives the families of scenarios that concern each part.
var familiesOf = map[string][]string{
	"wal": {"wal"}, "broker": {"broker"}, "flow": {"flow"},
	"taildir": shipperFamilies, "spooldir": shipperFamilies, "lines": shipperFamilies, "shipper": shipperFamilies,
}

// A Status says what became of a mutant.
type Status string

// Every status but Caught is a failure.
const (
	Caught      Status = "caught"
	Survived    Status = "survived"
	WrongClause Status = "wrong clause"
	Stale       Status = "no longer applies"
	// Errored mutants do not compile, fail at plain use or could not be run.
	Errored Status = "error"
)

// A Result is a mutant's status, and the evidence for it.
type Result struct {
	Mutant Mutant
	Status Status
	// Scenario is the one that caught it, and Detail explains any other status.
	Scenario, Detail string
}

// A player runs a scenario, by its name, for one subject.
type player func(ctx context.Context, scenario string) (spec.Result, error)

// A Runner plays the catalogue's scenarios for mutants.
type Runner struct {
	root      string
	catalogue []string
	// unmutated plays the reference as it is.
	unmutated player
}

// NewRunner takes the root of the module that this program was built from, and the
// scenarios to use.
func NewRunner(root string, catalogue []*scenarios.Scenario) *Runner {
	r := &Runner{root: root, unmutated: inProcess(reference)}
	for _, s := range catalogue {
		r.catalogue = append(r.catalogue, s.Name())
	}
	return r
}

// All tries so many mutants at once, and hands each result to found, in the order
// of the mutants.
func (r *Runner) All(ctx context.Context, mutants []Mutant, atOnce int, found func(Result)) {
	outcomes := make([]chan Result, len(mutants))
	for i := range outcomes {
		outcomes[i] = make(chan Result, 1)
	}
	go func() {
		var group errgroup.Group
		group.SetLimit(atOnce)
		for i, m := range mutants {
			group.Go(func() error {
				outcomes[i] <- r.One(ctx, m)
				return nil
			})
		}
	}()
	for _, outcome := range outcomes {
		found(<-outcome)
	}
}

// One plays scenarios until one catches the mutant.
func (r *Runner) One(ctx context.Context, m Mutant) Result {
	sources, err := m.sources(r.root)
	if err != nil {
		return Result{Mutant: m, Status: Stale, Detail: err.Error()}
	}
	outcome, err := r.buildAndSearch(ctx, m, sources)
	if err != nil {
		outcome = Result{Status: Errored, Detail: cmp.Or(ctx.Err(), err).Error()}
	}
	outcome.Mutant = m
	return outcome
}

func (r *Runner) buildAndSearch(ctx context.Context, m Mutant, sources map[string]string) (Result, error) {
	if len(sources) == 0 {
		return r.search(ctx, m, inProcess(m.Subject()))
	}
	dir, err := os.MkdirTemp("", "mutant-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir)
	if m.Program {
		return r.searchAsProgram(ctx, m, sources, dir)
	}
	binary, err := build(ctx, r.root, workerCommand, sources, dir)
	if err != nil {
		return Result{}, err
	}
	return r.search(ctx, m, inChild(binary))
}

func (r *Runner) search(ctx context.Context, m Mutant, play player) (Result, error) {
	if result, err := play(ctx, worker.Control); err != nil {
		return Result{}, err
	} else if result.Verdict != spec.Pass {
		return Result{}, fmt.Errorf("it fails the control run, and so measures nothing: %s", describe(result))
	}
	outcome := Result{Status: Survived}
	candidates := r.candidates(m)
	for _, scenario := range candidates {
		result, err := play(ctx, scenario)
		if err != nil {
			return Result{}, fmt.Errorf("playing %s: %w", scenario, err)
		}
		if result.Verdict != spec.Fail {
			continue
		}
		if unmutated, err := r.unmutated(ctx, scenario); err != nil {
			return Result{}, fmt.Errorf("playing %s for the reference: %w", scenario, err)
		} else if unmutated.Verdict != spec.Pass {
			return Result{}, fmt.Errorf("the reference itself does not pass: %s", describe(unmutated))
		}
		if slices.ContainsFunc(result.Breaks, func(v spec.Violation) bool { return v.Claimed && v.Clause == m.Clause }) {
			return Result{Status: Caught, Scenario: scenario}, nil
		}
		if outcome.Status == Survived {
			outcome = Result{Status: WrongClause, Detail: fmt.Sprintf("nothing violated %s, but %s", m.Clause, describe(result))}
		}
	}
	outcome.Detail = cmp.Or(outcome.Detail, fmt.Sprintf("none of %d scenarios failed", len(candidates)))
	return outcome, nil
}

// candidates lists the scenarios of the mutant's kind: the one that it names, the
// rest of that family, and then the others.
func (r *Runner) candidates(m Mutant) []string {
	distance := func(scenario string) int {
		switch {
		case scenario == m.Scenario:
			return 0
		case path.Dir(scenario) == path.Dir(m.Scenario):
			return 1
		default:
			return 2
		}
	}
	names := slices.DeleteFunc(slices.Clone(r.catalogue), func(s string) bool {
		return !slices.Contains(familiesOf[m.Part], path.Dir(s)) || m.Pinned && s != m.Scenario
	})
	slices.SortStableFunc(names, func(a, v string) int { return distance(a) - distance(v) })
	return names
}

func describe(result spec.Result) string {
	text := fmt.Sprintf("%s gave %s", result.Scenario, result.Verdict)
	for _, v := range result.Breaks {
		text += fmt.Sprintf("; %s: %s", v.Clause, v.Detail)
	}
	if result.Reason != "" {
		text += "; " + result.Reason
	}
	return text
}

func inProcess(subject string) player {
	return func(ctx context.Context, scenario string) (spec.Result, error) {
		ctx, cancel := context.WithTimeout(ctx, playLimit)
		defer cancel()
		return worker.Play(ctx, subject, scenario)
	}
}

func inChild(binary string) player {
	return func(ctx context.Context, scenario string) (result spec.Result, err error) {
		ctx, cancel := context.WithTimeout(ctx, playLimit)
		defer cancel()
		out, err := output(exec.CommandContext(ctx, binary, reference, scenario))
		if err != nil {
			return result, cmp.Or(ctx.Err(), err)
		}
		err = json.Unmarshal(out, &result)
		return result, err
	}
}
