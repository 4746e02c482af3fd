package reports

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A size is how many records, files or calls a clause's violations concerned, over a case's runs.
type size struct{ least, most int }

// limitPrefix starts the name of a size that a sweep found only as a limit.
const limitPrefix = "limit:"

var sizeForm = regexp.MustCompile(`^(\d{1,9})(?:\.\.(\d{1,9}))?$`)

func parseSize(text string) (s size, err error) {
	if parts := sizeForm.FindStringSubmatch(text); parts != nil {
		s.least, _ = strconv.Atoi(parts[1]) // The form allows only digits.
		if s.most, _ = strconv.Atoi(cmp.Or(parts[2], parts[1])); s.least <= s.most {
			return s, nil
		}
	}
	return s, errors.New("a size is a count such as 4, or a range such as 1..4")
}

func checkSizeName(name string) error {
	if !slices.Contains(spec.Clauses(), clauseOf(name)) {
		return suggest.Unknown("clause", name, spec.Clauses())
	}
	return nil
}

func clauseOf(name string) spec.Clause { return spec.Clause(strings.TrimPrefix(name, limitPrefix)) }

func (s size) isSteady() bool { return s.least == s.most }

func (s size) words() string {
	if s.isSteady() {
		return grouped(s.most)
	}
	return grouped(s.least) + " to " + grouped(s.most)
}

func (s size) String() string {
	if s.isSteady() {
		return strconv.Itoa(s.most)
	}
	return fmt.Sprintf("%d..%d", s.least, s.most)
}

// isRepeatable holds if the same subject under the same conditions always gives this result.
func isRepeatable(r spec.Result) bool {
	return r.World == spec.WorldSimulated && r.Conditions["goroutines"] == ""
}

// sizesOf goes by the extents. Without those, or for a baseline that was made without, it
// has only the counts of the run that decided.
func sizesOf(r spec.Result, byExtents bool) map[string]size {
	sizes := map[string]size{}
	add := func(name string, least, most int) {
		const largest = 999_999_999
		if 0 < least && least <= most && most <= largest && checkSizeName(name) == nil {
			sizes[name] = size{max(least, sizes[name].least), max(most, sizes[name].most)}
		}
	}
	if !byExtents {
		counts := map[spec.Clause]int{spec.NoLoss: r.Lost, spec.Intact: r.Corrupt, spec.NoRepeat: r.Repeated, spec.ExactlyOnce: r.Repeated}
		for _, clause := range r.Broken {
			add(string(clause), counts[clause], counts[clause])
		}
		return sizes
	}
	for _, e := range r.Extents {
		switch {
		case isRepeatable(r) && !e.Claimed:
			add(limitPrefix+string(e.Clause), e.Least, e.Most)
		case isRepeatable(r) || slices.Contains(r.Broken, e.Clause):
			add(string(e.Clause), e.Least, e.Most)
		}
	}
	return sizes
}

// A sizeComparison is a case's sizes beside those of the baseline.
type sizeComparison struct {
	spec.Result
	known    []expectation
	now, was map[string]size
	// ranged says that the sizes are over all of the case's runs.
	ranged bool
}

func (b *Baseline) compareSizes(r spec.Result, ranged bool) sizeComparison {
	s := sizeComparison{Result: r, known: b.cases[nameOf(r)], now: sizesOf(r, ranged), was: map[string]size{}, ranged: ranged}
	for name, f := range b.sizes[nameOf(r)] {
		s.was[name], _ = parseSize(f.value) // It was checked when it was read.
	}
	return s
}

func (s sizeComparison) isFlaky(name string) bool {
	like := expectation{clause: clauseOf(name)}
	was, _ := find(s.known, like)
	now, _ := find(expectationsOf(s.Result), like)
	return was.flaky || now.flaky
}

// allowed is the size that the smallest of the runs may have. A few runs say little of a race,
// so it leaves the more room the more is left to chance, and none if nothing seems to be.
func (s sizeComparison) allowed(name string) int {
	const backlog, buffer = 1000, 100
	now, was := s.now[name], s.was[name]
	interrupted := slices.ContainsFunc(s.Extents, func(e spec.Extent) bool { return e.Interrupted })
	// A few records, the same in every run, are no buffer that a fault happened to catch.
	exact := s.ranged && s.Runs >= 2 && now.isSteady() && was.isSteady() && was.most < buffer
	switch {
	case isRepeatable(s.Result):
		return was.most
	case s.Search == spec.Sweep || s.Search == spec.SweepKills:
		// Only a crash test sweeps a program, and each of its causes has failed twice.
		return was.most
	case (interrupted || !s.ranged) && s.Owed >= backlog && !exact:
		// A fault catches one buffer of a backlog or many, and three runs on one machine often agree by chance.
		return 100*was.most + 100
	case s.isFlaky(name) || !s.ranged || s.Runs < 2:
		return 10*was.most + 100
	case interrupted || !now.isSteady() || !was.isSteady():
		return 3*was.most + 10
	default:
		return was.most
	}
}

func (s sizeComparison) changes() (changes []change) {
	add := func(severity spec.Verdict, title string, lines ...string) {
		changes = append(changes, change{severity, title, nameOf(s.Result), lines})
	}
	for _, name := range slices.Sorted(maps.Keys(s.now)) {
		now := s.now[name]
		was, sized := s.was[name]
		says := fmt.Sprintf("%s has the size %s, and the baseline has %s", name, now.words(), was.words())
		switch {
		case !sized && isRepeatable(s.Result) && len(s.was) > 0 && s.ranged && !s.isFlaky(name):
			add(spec.Fail, "newly violated clause", name+" is violated in a crash state that the known violation hides")
		case !sized:
		case now.least > s.allowed(name):
			lines := append([]string{says}, violationLines(s.Result, clauseOf(name))...)
			if !isRepeatable(s.Result) {
				lines = append(lines, "If its size depends on timing, give a range in the baseline's size line, as in 1..4.")
			}
			add(spec.Fail, "violation grew", lines...)
		case s.shrank(name):
			add(spec.Pass, "violation shrank", says)
		}
	}
	return changes
}

// shrank holds only if a race cannot be why.
func (s sizeComparison) shrank(name string) bool {
	now, was := s.now[name], s.was[name]
	return now.most < was.least && (isRepeatable(s.Result) || now.isSteady() && was.isSteady() && s.allowed(name) == was.most)
}

// updated leaves a program's line alone for as long as it fits, so that a race does not
// change the baseline each time.
func (s sizeComparison) updated(lines []expectation) map[string]size {
	sizes := maps.Clone(s.now)
	for name, was := range s.was {
		line, listed := find(lines, expectation{clause: clauseOf(name)})
		switch now, violated := s.now[name]; {
		case !violated && listed && line.flaky:
			sizes[name] = was
		case !violated || now.least > s.allowed(name) || s.shrank(name):
		case was.isSteady() && !now.isSteady():
			sizes[name] = size{min(now.least, was.least), max(now.most, was.most)}
		default:
			sizes[name] = was
		}
	}
	return sizes
}
