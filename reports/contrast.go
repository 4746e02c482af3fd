package reports

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A side is the results of one subject, with its causes.
type side struct {
	results []spec.Result
	causes  []spec.Cause
}

func sidesOf(document spec.Results) (sides []side) {
	causes := map[string][]spec.Cause{}
	for _, c := range document.Causes {
		causes[c.Subject] = append(causes[c.Subject], c)
	}
	for _, own := range bySubject(document.Results) {
		sides = append(sides, side{own, causes[own[0].Subject]})
	}
	return sides
}

func (s side) name() string { return s.results[0].Subject }

func (s side) judged() map[string]spec.Result {
	judged := map[string]spec.Result{}
	for _, r := range s.results {
		if r.IsConclusive() {
			judged[r.Scenario] = r
		}
	}
	return judged
}

func contrast(subject, against side) spec.Contrast {
	c := spec.Contrast{Subject: subject.name(), Against: against.name(), OnlySubject: subject.beyond(against), OnlyAgainst: against.beyond(subject)}
	theirs := against.judged()
	for scenario := range subject.judged() {
		if _, both := theirs[scenario]; both {
			c.Cases++
		}
	}
	return c
}

// beyond goes by harm and not by verdict, since the two sides may promise different things.
func (s side) beyond(other side) []spec.Difference {
	ours, theirs, differences := s.judged(), other.judged(), []spec.Difference{}
	for _, cause := range s.causes {
		shows := func(r spec.Result) bool {
			return slices.ContainsFunc(r.Broken, func(c spec.Clause) bool {
				return c == cause.Effect || c.Harm() == cause.Effect.Harm() && c.Harm() != spec.OtherHarm
			})
		}
		d := spec.Difference{Effect: cause.Effect, Summary: cause.Summary}
		for _, scenario := range cause.Cases {
			switch r, judged := theirs[scenario]; {
			case !judged || !shows(ours[scenario]):
			case shows(r):
				d.Shared++
			default:
				d.Cases = append(d.Cases, scenario)
			}
		}
		if len(d.Cases) > 0 {
			differences = append(differences, d)
		}
	}
	slices.SortStableFunc(differences, func(a, b spec.Difference) int {
		return cmp.Or(cmp.Compare(a.Effect.Harm(), b.Effect.Harm()), len(b.Cases)-len(a.Cases))
	})
	return differences
}

// Since says what has changed since these results, for each subject that both runs have. If
// each has only one, its name does not matter.
func (s *Saved) Since(now spec.Results) (contrasts []spec.Contrast, err error) {
	earlier, later := map[string]side{}, sidesOf(withCauses(now))
	before := sidesOf(withCauses(s.Results))
	for _, was := range before {
		if earlier[was.name()] = was; len(before) == 1 && len(later) == 1 {
			earlier[later[0].name()] = was
		}
	}
	for _, own := range later {
		was, known := earlier[own.name()]
		if !known {
			continue
		}
		if c := contrast(own, was); c.Cases > 0 {
			c.Earlier = true
			contrasts = append(contrasts, c)
		}
	}
	if contrasts == nil {
		return nil, errors.New("no scenario was judged for a subject of the same name in both runs, so there is nothing to compare")
	}
	return contrasts, nil
}

// A shownContrast is one in printable words.
type shownContrast struct {
	Title string
	Lists []shownDifferences
}

type shownDifferences struct {
	Heading string
	Lines   []string
}

// mostDifferences bounds each list, in which the worst come first.
const mostDifferences = 12

func showContrast(c spec.Contrast) shownContrast {
	title, headings := fmt.Sprintf("%s beside %s", c.Subject, c.Against), []string{"Where only " + c.Subject + " goes wrong", "Where only " + c.Against + " goes wrong"}
	if c.Earlier {
		title, headings = c.Subject+" beside the earlier run", []string{"New", "Gone"}
		if c.Against != c.Subject {
			title += " of " + c.Against
		}
	}
	shown := shownContrast{Title: fmt.Sprintf("%s, in the %s that both were judged in", title, plural(c.Cases, "scenario"))}
	for i, differences := range [][]spec.Difference{c.OnlySubject, c.OnlyAgainst} {
		list := shownDifferences{Heading: clipped(headings[i])}
		for _, d := range differences[:min(len(differences), mostDifferences)] {
			line := d.Summary + " (" + casesLike(d.Cases)
			if d.Shared > 0 {
				line += fmt.Sprintf("; both do in %s more", grouped(d.Shared))
			}
			list.Lines = append(list.Lines, clipped(line+")"))
		}
		if more := len(differences) - mostDifferences; more > 0 {
			list.Lines = append(list.Lines, fmt.Sprintf("and %s more", grouped(more)))
		}
		if list.Lines != nil {
			shown.Lists = append(shown.Lists, list)
		}
	}
	if shown.Lists == nil {
		shown.Title += ": nothing differs"
	}
	shown.Title = clipped(shown.Title)
	return shown
}
