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
	"sync"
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

var shipperFamilies = strings.Fields("basic rotation identity encoding framing crash io sink spool")

// kinds gives the families of scenarios that concern each part.
var kinds = map[string][]string{
	"wal": {"wal"}, "broker": {"broker"}, "flow": {"flow"},
	"taildir": shipperFamilies, "spooldir": shipperFamilies, "lines": shipperFamilies, "shipper": shipperFamilies,
}

// A Fate is what became of a mutant.
type Fate string

// Every fate but Caught is a failure.
const (
	Caught      Fate = "caught"
	Survived    Fate = "survived"
	WrongClause Fate = "wrong clause"
	Stale       Fate = "no longer applies"
	// Unjudged mutants do not compile, fail at plain use or could not be run.
	Unjudged Fate = "error"
)

// A Finding is a mutant's fate, and the evidence for it.
type Finding struct {
	Mutant Mutant
	Fate   Fate
	// Scenario is the one that caught it, and Detail explains any other fate.
	Scenario, Detail string
}

// A player runs a scenario, by its name, for one subject.
type player func(ctx context.Context, scenario string) (spec.Result, error)

// A Hunt sets the catalogue on mutants.
type Hunt struct {
	root      string
	catalogue []string
	// unmutated plays the reference as it is.
	unmutated player
}

// NewHunt takes the root of the module that this program was built from, and the
// scenarios to use.
func NewHunt(root string, catalogue []*scenarios.Scenario) *Hunt {
	h := &Hunt{root: root, unmutated: remembering(inProcess(reference))}
	for _, s := range catalogue {
		h.catalogue = append(h.catalogue, s.Name())
	}
	return h
}

// All hunts so many mutants at once, and hands each finding to found, in the order
// of the mutants.
func (h *Hunt) All(ctx context.Context, mutants []Mutant, atOnce int, found func(Finding)) {
	findings := make([]chan Finding, len(mutants))
	for i := range findings {
		findings[i] = make(chan Finding, 1)
	}
	go func() {
		var group errgroup.Group
		group.SetLimit(atOnce)
		for i, m := range mutants {
			group.Go(func() error {
				findings[i] <- h.One(ctx, m)
				return nil
			})
		}
	}()
	for _, finding := range findings {
		found(<-finding)
	}
}

// One plays scenarios until one catches the mutant.
func (h *Hunt) One(ctx context.Context, m Mutant) Finding {
	sources, err := m.sources(h.root)
	if err != nil {
		return Finding{Mutant: m, Fate: Stale, Detail: err.Error()}
	}
	finding, err := h.buildAndChase(ctx, m, sources)
	if err != nil {
		finding = Finding{Fate: Unjudged, Detail: cmp.Or(ctx.Err(), err).Error()}
	}
	finding.Mutant = m
	return finding
}

func (h *Hunt) buildAndChase(ctx context.Context, m Mutant, sources map[string]string) (Finding, error) {
	if len(sources) == 0 {
		return h.chase(ctx, m, inProcess(m.Subject()))
	}
	dir, err := os.MkdirTemp("", "mutant-")
	if err != nil {
		return Finding{}, err
	}
	defer os.RemoveAll(dir)
	binary, err := build(ctx, h.root, workerCommand, sources, dir)
	if err != nil {
		return Finding{}, err
	}
	return h.chase(ctx, m, inChild(binary))
}

func (h *Hunt) chase(ctx context.Context, m Mutant, play player) (Finding, error) {
	if result, err := play(ctx, worker.Control); err != nil {
		return Finding{}, err
	} else if result.Verdict != spec.Pass {
		return Finding{}, fmt.Errorf("it is too gross to measure anything: %s", describe(result))
	}
	finding := Finding{Fate: Survived}
	candidates := h.candidates(m)
	for _, scenario := range candidates {
		result, err := play(ctx, scenario)
		if err != nil {
			return Finding{}, fmt.Errorf("playing %s: %w", scenario, err)
		}
		if result.Verdict != spec.Fail {
			continue
		}
		if sound, err := h.unmutated(ctx, scenario); err != nil {
			return Finding{}, fmt.Errorf("playing %s for the reference: %w", scenario, err)
		} else if sound.Verdict != spec.Pass {
			return Finding{}, fmt.Errorf("the reference itself does not pass: %s", describe(sound))
		}
		if slices.ContainsFunc(result.Breaks, func(b spec.Violation) bool { return b.Claimed && b.Clause == m.Clause }) {
			return Finding{Fate: Caught, Scenario: scenario}, nil
		}
		if finding.Fate == Survived {
			finding = Finding{Fate: WrongClause, Detail: fmt.Sprintf("nothing broke %s, but %s", m.Clause, describe(result))}
		}
	}
	finding.Detail = cmp.Or(finding.Detail, fmt.Sprintf("none of %d scenarios failed", len(candidates)))
	return finding, nil
}

// candidates lists the scenarios of the mutant's kind: the one that it names, the
// rest of that family, and then the others.
func (h *Hunt) candidates(m Mutant) []string {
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
	names := slices.DeleteFunc(slices.Clone(h.catalogue), func(s string) bool { return !slices.Contains(kinds[m.Part], path.Dir(s)) })
	slices.SortStableFunc(names, func(a, b string) int { return distance(a) - distance(b) })
	return names
}

func describe(result spec.Result) string {
	text := fmt.Sprintf("%s gave %s", result.Scenario, result.Verdict)
	for _, b := range result.Breaks {
		text += fmt.Sprintf("; %s: %s", b.Clause, b.Detail)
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

// remembering plays each scenario once, however many mutants it catches.
func remembering(play player) player {
	var mu sync.Mutex
	results := map[string]func() (spec.Result, error){}
	return func(ctx context.Context, scenario string) (spec.Result, error) {
		mu.Lock()
		if results[scenario] == nil {
			results[scenario] = sync.OnceValues(func() (spec.Result, error) { return play(ctx, scenario) })
		}
		result := results[scenario]
		mu.Unlock()
		return result()
	}
}
