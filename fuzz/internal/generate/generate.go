// Package generate makes up scenarios, and proposes simpler ones.
//
// A scenario is made from numbers: a plan, which picks the settings and how often
// each move is made, and one cell for each move. Changing a cell changes one move,
// which suits a fuzzer; changing the plan leaves whole kinds of move out and
// makes others common, which reaches states that an even mixture never does.
//
// No step asserts anything that depends on another step, so a scenario stays fair
// whichever steps are taken out of it.
package generate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Scenario is the lines of a scenario.
type Scenario struct{ Settings, Steps []string }

// Text is the scenario as a scenario file, without a last line feed.
func (s Scenario) Text() string { return strings.Join(slices.Concat(s.Settings, s.Steps), "\n") }

// A Kind is the moves that scenarios for one kind of subject are made of.
type Kind struct {
	// Plain is a scenario in which nothing goes wrong.
	Plain Scenario
	// open picks the settings and makes the first steps.
	open  func(*generator)
	moves []move
	// extreme, if set, adds a step past the limits that the moves keep within.
	extreme func(*generator)
}

// A move adds a few steps, or none if they would make no sense now.
type move struct {
	weight int
	make   func(*generator)
}

// Generate makes up a scenario that needs no features but those given.
func (k Kind) Generate(features []spec.Feature, plan uint64, cells []uint32) Scenario {
	g := &generator{features: features, lines: map[string]int{}}
	g.rng = rand.New(&g.source)
	g.source.Seed(plan, 0)
	k.open(g)
	// bounds are the running sums of this plan's weights.
	bounds, total := make([]int, len(k.moves)), 0
	for i, m := range k.moves {
		if i == 0 {
			total = m.weight // The first move adds data, without which nothing is tested.
		} else {
			total += m.weight * oneOf(g, 0, 0, 0, 1, 1, 1, 1, 5)
		}
		bounds[i] = total
	}
	for _, cell := range cells {
		g.source.Seed(uint64(cell), 1)
		i, _ := slices.BinarySearch(bounds, g.rng.IntN(total)+1)
		k.moves[i].make(g)
		// These are dear to play, so they are rare.
		if k.extreme != nil && g.oneIn(100) {
			k.extreme(g)
		}
	}
	return g.Scenario
}

// A generator keeps a rough account of the world, so that most steps can apply. Where
// a crash has made it wrong, the interpreter drops the step.
type generator struct {
	Scenario
	features []spec.Feature
	source   rand.PCG
	rng      *rand.Rand

	up, paused, sinkDown, faulty bool
	// files are the names that exist, and lines how many were written to each.
	files []string
	lines map[string]int
	// open are the spool files that their producers have not closed.
	open []string
	text
	storeShape
}

var rotatingVerbs = []string{"truncate", "remove", "rename", "copy", "link", "gzip", "symlink"}

func (g *generator) step(format string, args ...any) {
	step := fmt.Sprintf(format, args...)
	// If a last fragment is destroyed unread, no reader can know what not to join.
	if verb, _, _ := strings.Cut(step, " "); !g.fragments || !slices.Contains(rotatingVerbs, verb) {
		g.Steps = append(g.Steps, step)
	}
}

// set adds a setting one time in n, if the subject has the feature.
func (g *generator) set(feature spec.Feature, n int, setting string) bool {
	if !g.oneIn(n) || !slices.Contains(g.features, feature) {
		return false
	}
	g.Settings = append(g.Settings, setting)
	return true
}

// oneIn is true one time in n.
func (g *generator) oneIn(n int) bool { return g.rng.IntN(n) == 0 }

// sometimes gives an option one time in n, with a space before it.
func (g *generator) sometimes(n int, option string) string {
	if g.oneIn(n) {
		return " " + option
	}
	return ""
}

func oneOf[T any](g *generator, options ...T) T { return options[g.rng.IntN(len(options))] }
