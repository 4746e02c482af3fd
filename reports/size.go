package reports

import (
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

// A size is how many records, files or calls a clause's breaks concerned, over a case's runs.
type size struct{ least, most int }

// unclaimed starts the name of a size that a sweep found only as a limit.
const unclaimed = "limit:"

var sizeForm = regexp.MustCompile(`^(\d{1,9})(?:\.\.(\d{1,9}))?$`)

func parseSize(text string) (s size, err error) {
	parts := sizeForm.FindStringSubmatch(text)
	for i, n := range []*int{&s.least, &s.most} {
		if parts != nil {
			*n, _ = strconv.Atoi(parts[i+1]) // One that is left out is 0.
		}
	}
	if parts == nil || parts[2] != "" && s.most < s.least {
		return s, errors.New("a size is a count such as 4, or a range such as 1..4")
	}
	s.most = max(s.most, s.least)
	return s, nil
}

func checkSizeName(name string) error {
	if !slices.Contains(spec.Clauses(), clauseOf(name)) {
		return suggest.Unknown("clause", name, spec.Clauses())
	}
	return nil
}

func clauseOf(name string) spec.Clause { return spec.Clause(strings.TrimPrefix(name, unclaimed)) }

func (s size) isSteady() bool { return s.least == s.most }

func (s size) words() string {
	if s.isSteady() {
		return grouped(s.most)
	}
	return grouped(s.least) + " to " + grouped(s.most)
}

func (s size) String() string {
	text := strconv.Itoa(s.least)
	if !s.isSteady() {
		text += fmt.Sprint("..", s.most)
	}
	return text
}

// isRepeatable holds if the same subject under the same conditions always gives this result.
func isRepeatable(r spec.Result) bool { return r.World == "sim" && r.Conditions["goroutines"] == "" }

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
			add(unclaimed+string(e.Clause), e.Least, e.Most)
		case isRepeatable(r) || slices.Contains(r.Broken, e.Clause):
			add(string(e.Clause), e.Least, e.Most)
		}
	}
	return sizes
}

// A sizing is a case's sizes beside those of the baseline.
type sizing struct {
	spec.Result
	known    []expectation
	now, was map[string]size
	// ranged says that the sizes are over all of the case's runs.
	ranged bool
}

func (b *Baseline) sizing(r spec.Result, ranged bool) sizing {
	s := sizing{Result: r, known: b.cases[nameOf(r)], now: sizesOf(r, ranged), was: map[string]size{}, ranged: ranged}
	for name, f := range b.sizes[nameOf(r)] {
		s.was[name], _ = parseSize(f.value) // It was checked when it was read.
	}
	return s
}

func (s sizing) isFlaky(name string) bool {
	like := expectation{clause: clauseOf(name)}
	was, _ := find(s.known, like)
	now, _ := find(observe(s.Result), like)
	return was.flaky || now.flaky
}

// allowed is the size that the smallest of the runs may have. A few runs say little of a race,
// so it leaves the more room the more is left to chance, and none if nothing seems to be.
func (s sizing) allowed(name string) int {
	const backlog, buffer = 1000, 100
	now, was := s.now[name], s.was[name]
	interrupted := slices.ContainsFunc(s.Extents, func(e spec.Extent) bool { return e.Interrupted })
	// A few records, the same in every run, are no buffer that a fault happened to catch.
	exact := s.ranged && s.Runs >= 2 && now.isSteady() && was.isSteady() && was.most < buffer
	switch {
	case isRepeatable(s.Result):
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

func (s sizing) changes() (changes []change) {
	add := func(weight spec.Verdict, title string, lines ...string) {
		changes = append(changes, change{weight, title, nameOf(s.Result), lines})
	}
	for _, name := range slices.Sorted(maps.Keys(s.now)) {
		now := s.now[name]
		was, sized := s.was[name]
		says := fmt.Sprintf("%s has the size %s, and the baseline has %s", name, now.words(), was.words())
		switch {
		case !sized && isRepeatable(s.Result) && len(s.was) > 0 && s.ranged && !s.isFlaky(name):
			add(spec.Fail, "newly broken clause", name+" breaks in a crash state that the known break hides")
		case !sized:
		case now.least > s.allowed(name) && isRepeatable(s.Result):
			add(spec.Fail, "break grew", append([]string{says}, details(s.Result, expectation{clause: clauseOf(name)})...)...)
		case now.least > s.allowed(name):
			add(spec.Fail, "break grew", slices.Concat([]string{says}, details(s.Result, expectation{clause: clauseOf(name)}),
				[]string{"If its size depends on timing, give a range in the baseline's size line, as in 1..4."})...)
		case s.shrank(name):
			add(spec.Pass, "break shrank", says)
		}
	}
	return changes
}

// shrank holds only if a race cannot be why.
func (s sizing) shrank(name string) bool {
	now, was := s.now[name], s.was[name]
	return now.most < was.least && (isRepeatable(s.Result) || now.isSteady() && was.isSteady() && s.allowed(name) == was.most)
}

// updated leaves a program's line alone for as long as it fits, so that a race does not
// change the baseline each time.
func (s sizing) updated(lines []expectation) map[string]size {
	sizes := maps.Clone(s.now)
	for name, was := range s.was {
		line, listed := find(lines, expectation{clause: clauseOf(name)})
		switch now, broke := s.now[name]; {
		case !broke && listed && line.flaky:
			sizes[name] = was
		case !broke || now.least > s.allowed(name) || s.shrank(name):
		case was.isSteady() && !now.isSteady():
			sizes[name] = size{min(now.least, was.least), max(now.most, was.most)}
		default:
			sizes[name] = was
		}
	}
	return sizes
}
