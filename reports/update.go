package reports

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Outdated reports whether [Comparison.Updated] gives another baseline than the one compared.
func (c *Comparison) Outdated() bool {
	updated, err := c.Updated()
	return err == nil && !bytes.Equal(updated.text(), c.baseline.text())
}

// Updated is the baseline that the results call for, with the old one's comments and
// flaky marks. An inconclusive case keeps its lines. It is an error if the results
// are incomplete, or hold something that can never be known.
func (c *Comparison) Updated() (*Baseline, error) {
	if len(c.gaps) > 0 {
		return nil, errors.New(c.gaps[0])
	}
	if slices.ContainsFunc(c.saved.Parts, func(p spec.Part) bool { return p.Campaign != nil }) || len(c.saved.Results.Results) == 0 {
		return nil, errors.New("only `run` gives the same cases each time, and these results are of another command")
	}
	if wrong := problems(figureResults(c.saved.Figures), spec.Fail, spec.Inconclusive); len(wrong) > 0 {
		return nil, fmt.Errorf("an unverified benchmark never counts as known, and %.200s has one: %.400s", wrong[0].Subject, wrong[0].Reason)
	}
	b := newBaseline()
	b.head, b.tail = c.baseline.head, c.baseline.tail
	for _, r := range c.saved.Results.Results {
		switch {
		case isSetUpError(r):
			return nil, fmt.Errorf("a set-up error never counts as known, and %.200s has one: %.400s", r.Subject, r.Reason)
		case lacksKnownClause(r):
			return nil, fmt.Errorf("%s names no clause that this shipwreck knows", nameOf(r))
		}
		if lines := update(c.baseline.cases[nameOf(r)], r); len(lines) > 0 {
			b.cases[nameOf(r)] = lines
			for name, s := range c.baseline.updatedSizes(r, lines) {
				b.sizes.set(nameOf(r), name, attribute{value: s.String()})
			}
		}
	}
	b.conditions = c.baseline.updatedConditions(c.saved, b.names())
	orphaned := slices.Concat(b.conditions.keepComments(c.baseline.conditions), b.sizes.keepComments(c.baseline.sizes))
	for _, subject := range slices.Sorted(maps.Keys(c.baseline.searches)) {
		for _, line := range c.baseline.searches[subject] {
			orphaned = append(orphaned, line.above...)
		}
	}
	if len(b.conditions) > 0 {
		// The conditions follow the head, so the comments stand above the first of them.
		b.head = slices.Concat(b.head, orphaned)
	} else {
		b.tail = slices.Concat(orphaned, b.tail)
	}
	return b, nil
}

func (b *Baseline) updatedSizes(r spec.Result, lines []expectation) map[string]size {
	s := b.compareSizes(r, conditions(r.Conditions).isComplete())
	if !r.IsConclusive() {
		s.now = map[string]size{}
		if slices.EqualFunc(lines, s.known, expectation.sameAs) {
			return s.was
		}
	} else if s.ranged != conditions(b.conditions.of(nameOf(r))).isComplete() {
		s.was = nil // They were measured in another way.
	}
	return s.updated(lines)
}

func update(known []expectation, r spec.Result) (lines []expectation) {
	// Three runs that differ may be one stall, but tries that do show a race.
	races := func(e expectation) bool { return e.clause != "" && triesThatBroke(r, e.clause) < r.Tries }
	unchanged := len(compareCase(known, r, nil)) == 0
	if r.Verdict == spec.Inconclusive || unchanged && !slices.ContainsFunc(expectationsOf(r), races) {
		return known
	}
	for _, e := range expectationsOf(r) {
		e.rare = isRare(r, e.clause) && tellsRate(r)
		if was, ok := find(known, e); ok {
			if !was.flaky || e.verdict == spec.Fail {
				was.verdict = e.verdict
			}
			if !was.flaky || was.rare && isCertain(r, e) && tellsRate(r) {
				was.flaky, was.rare = races(e), e.rare
			}
			e = was
		}
		lines = append(lines, e)
	}
	var orphaned []string
	for _, was := range known {
		if _, kept := find(lines, was); !kept && was.flaky {
			lines = append(lines, was)
		} else if !kept {
			orphaned = append(orphaned, was.above...)
		}
	}
	// A comment above a line may be about all that follow, so it outlives that line.
	lines[0].above = append(orphaned, lines[0].above...)
	slices.SortStableFunc(lines, func(a, b expectation) int {
		return cmp.Compare(slices.Index(spec.Clauses(), a.clause), slices.Index(spec.Clauses(), b.clause))
	})
	return lines
}
